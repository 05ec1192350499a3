"""Ingest: find the inputs that are new, and parse and commit them a batch at a time."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from registra.collect.journal import JOURNALS
from registra.errors import UsageError
from registra.lake.store import Lake
from registra.lake.tables.records import FORGOTTEN, INPUTS
from registra.pipelines.corpus.readings import Readings, version
from registra.pipelines.incremental import STAGED, WORK
from registra.pipelines.job import Job
from registra.settings import Settings
from registra.sources.listing import Input, list_inputs
from registra.sources.pseudonyms import KEY_VARIABLE, key_check, key_file, pseudonym_key
from registra.sources.splits import read_options
from registra.stages.documents import Parsing
from registra.stages.isolation import page_apart

PLAIN = "plain"

log = logging.getLogger(__name__)


def ingest(job: Job, patterns: Sequence[str]) -> list[str]:
    """Returns what is wrong with each file that could not be read; the next run tries those again."""
    settings = job.settings
    # If the last run died while parsing, perhaps of a page, extract each page in a process of its own this time.
    parsing_note = job.lake.path(JOURNALS, f"parsing-{version(settings, None)}")
    died_parsing = job.lake.files.exists(parsing_note)
    finish_interrupted_batch(job)
    listed, readings = list_inputs(patterns, settings.ingest, skip=job.lake.uri), Readings(job.lake, settings)
    inputs = [file for file in listed if not readings.is_done(file)]
    if not inputs:
        job.lake.remove(parsing_note)
        return []
    from registra.pipelines.corpus.batch import commit_batch, stage_batch

    log.info("new files: %d, with %.1f MB", len(inputs), sum(file.size for file in inputs) / 1e6)
    read = read_options(inputs, settings.ingest, settings.reddit)
    if read.key or not settings.ingest.pseudonyms:
        _record_authors(job.lake, read.key)
    forgotten = frozenset(row["digest"] for row in job.lake.rows(FORGOTTEN))
    parsing = Parsing(read, settings.extraction, settings.language, forgotten)
    described = readings.describe(inputs, listed)
    unreadable = []
    waiting = deque(_batches(inputs, settings.batch.size_mb * 10**6))
    while waiting:
        files = waiting.popleft()
        rows = [described[file.uri] for file in files]
        predecessors = readings.predecessors(rows, listed)
        job.lake.write_file(parsing_note, b"")
        stage_batch(job, files, rows, predecessors, replace(parsing, page_of=page_apart) if died_parsing else parsing)
        job.lake.remove(parsing_note)
        died_parsing = False
        unread = commit_batch(job)
        unreadable += unread.faults
        if unread.need_key:
            parsing = replace(parsing, read=replace(read, key=pseudonym_key()))
            _record_authors(job.lake, parsing.read.key)
            waiting.appendleft([file for file in files if file.uri in unread.need_key])
    return unreadable


def finish_interrupted_batch(job: Job) -> None:
    if job.lake.files.exists(job.lake.path(WORK, STAGED)):
        from registra.pipelines.corpus.batch import commit_batch

        log.info("finishing the batch of an interrupted run")
        commit_batch(job)
    job.lake.remove(job.lake.path(WORK))


def new_inputs(lake: Lake, patterns: Sequence[str], settings: Settings) -> list[Input]:
    readings = Readings(lake, settings)
    return [file for file in list_inputs(patterns, settings.ingest, skip=lake.uri) if not readings.is_done(file)]


def stored_authors(lake: Lake) -> str | None:
    """PLAIN, or the check value of the key of the lake's pseudonyms; None while it has no authors."""
    return lake.get_property(INPUTS, "authors")


def refuse_other_authors(lake: Lake, key: bytes | None) -> str:
    """With two ways of writing names, one person would be two authors. Returns this way; no key means plain."""
    stored, wanted = stored_authors(lake), key_check(key) if key else PLAIN
    if stored in (None, wanted):
        return wanted
    if PLAIN in (stored, wanted):
        raise UsageError(
            f"{lake.uri} stores authors {'by name' if stored == PLAIN else 'as pseudonyms'}: use a new lake, "
            f"or --set ingest.pseudonyms={'false' if stored == PLAIN else 'true'}"
        )
    raise UsageError(
        f"the pseudonyms in {lake.uri} were made with another key, so its authors would get second names: "
        f"put that key in {KEY_VARIABLE} or in {key_file()}"
    )


def _record_authors(lake: Lake, key: bytes | None) -> None:
    lake.set_property(INPUTS, "authors", refuse_other_authors(lake, key))


def _batches(inputs: Sequence[Input], most_bytes: int) -> Iterator[list[Input]]:
    batch: list[Input] = []
    size = 0
    for file in inputs:
        if batch and size + file.size > most_bytes:
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += file.size
    yield batch
