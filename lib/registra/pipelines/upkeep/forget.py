"""`forget`: take URLs, domains and authors out of a lake, and keep them out.

It works from the whole `forgotten` table and deletes from `documents` last, so running it again finishes it."""

import json
import logging
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from registra.errors import RegistraError
from registra.lake import upkeep
from registra.lake.frames import collect_arrow
from registra.lake.store import Mark
from registra.lake.tables.records import FORGOTTEN, MODELS, REJECTS
from registra.lake.tables.style import GROUP_PROFILES, STYLE_AUTHORS, STYLE_PROFILES, TRIPLETS
from registra.lake.tables.texts import DOCUMENTS
from registra.pipelines.collect.crawl import commit_wave, erase_collected, redirect_targets
from registra.pipelines.corpus.batch import next_batch
from registra.pipelines.corpus.documents import commit_changes, delete_derived
from registra.pipelines.corpus.ingest import finish_interrupted_batch
from registra.pipelines.corpus.labelling import refresh_corpus
from registra.pipelines.incremental import INGEST, WORK, checkpoint
from registra.pipelines.job import Job
from registra.pipelines.style.profiles.tables import update_profiles
from registra.pipelines.style.triplets import mark_stale
from registra.pipelines.upkeep.check import UNFINISHED_FORGET
from registra.pipelines.upkeep.forget_requests import (
    asked_digests,
    covered_by,
    covered_documents,
    stored_with_pseudonyms,
)
from registra.sources.pseudonyms import PSEUDONYM
from registra.stages import standing
from registra.stages.batches import map_batches
from registra.text.digest import digest
from registra.text.forgetting import page_digests
from registra.text.plain import text_key

log = logging.getLogger(__name__)


def forget(job: Job, urls: Sequence[str], domains: Sequence[str], authors: Sequence[str]) -> dict[str, Any]:
    lake = job.lake
    asked = set(asked_digests(lake, urls, domains, authors))
    finish_interrupted_batch(job)
    hidden = stored_with_pseudonyms(job, urls)
    # Once the texts are gone, nothing else could tell a second try which models learned from them.
    note, answer = lake.path(*UNFINISHED_FORGET), lake.path("_forgets", f"{digest(*sorted(asked))}.json")
    saved = [path for path in (note, answer) if lake.files.exists(path)]
    earlier = json.loads(lake.files.cat_file(saved[0])) if saved else [[], []]
    lake.write_file(note, json.dumps(earlier).encode())
    _keep_out(job, asked | hidden)
    commit_wave(job)
    while led_to := redirect_targets(lake):
        _keep_out(job, {entry for url in led_to for entry in page_digests(url)})
    known = {row["digest"] for row in lake.rows(FORGOTTEN)}

    with job.step("find"):
        found = covered_documents(job.frames.read(DOCUMENTS), known, authors).cache()
        covered = collect_arrow(found)
        models, unchecked = (sorted({*a, *b}) for a, b in zip(earlier, _trained_on(job, covered, found), strict=True))
        lake.write_file(note, json.dumps([models, unchecked]).encode())
    if not covered:
        log.warning("no document matches; any that would is kept out from now on")
    if models:
        log.warning("trained on texts that are now forgotten, so train them again: %s", ", ".join(models))

    before = {name: delta.count() for name, delta in lake.tables().items()}
    with job.step("delete"):
        erase_collected(job)
        if lake.count(REJECTS):
            _delete_rejects(job, known)
        if covered:
            _delete_documents(job, found)
        found.unpersist()
        _elect_survivors(job)
    deleted = {name: count - lake.count(name) for name, count in before.items() if count > lake.count(name)}
    refresh_corpus(job)
    if lake.count(STYLE_PROFILES) or lake.count(GROUP_PROFILES):
        update_profiles(job)
    upkeep.vacuum(lake, keep_hours=0)
    lake.write_file(answer, json.dumps([models, unchecked]).encode())
    lake.remove(note)
    return {"deleted": deleted, "models_trained_on_it": models, "models_unchecked": unchecked}


def _keep_out(job: Job, digests: set[str]) -> None:
    if new := sorted(digests - {row["digest"] for row in job.lake.rows(FORGOTTEN)}):
        job.lake.append_rows(FORGOTTEN, [{"digest": entry, "run_id": job.run_id} for entry in new])


def _delete_rejects(job: Job, digests: set[str]) -> None:
    rejects = job.frames.read(REJECTS)
    # An older release gave a reject no author, but may have left their pseudonym in its address.
    in_url = F.when(F.col("author").isNull(), F.regexp_extract("url", PSEUDONYM.pattern, 0))
    by_url = covered_by(rejects.select("url", in_url.alias("author")).distinct(), digests).select("url")
    for keys in (by_url, covered_by(rejects.select("author").distinct(), digests)):
        if not keys.isEmpty():
            job.frames.delete(REJECTS, keys)


def _trained_on(job: Job, documents: pa.Table, found: DataFrame) -> tuple[list[str], list[str]]:
    """The models that learned from these documents, and those of which MLflow cannot tell."""
    ids, authors = set(documents["doc_id"].to_pylist()), set(documents["author"].to_pylist())
    versions = {row["model_version"] for row in job.lake.rows(STYLE_AUTHORS) if row["author"] in authors}
    tracked = [row for row in job.lake.rows(MODELS) if ids and row["mlflow_run_id"] and row["task"] != "style"]
    unchecked = {model["model_version"] for model in tracked}
    keys = cache(partial(_text_keys, job, found))
    try:
        for model in tracked:
            if texts := job.tracker.read_table(model["mlflow_run_id"], "trained_on"):
                unchecked.remove(model["model_version"])
                # The first column has the id of a document, or of one of its segments.
                named = any(str(name).partition("-")[0] in ids for name in texts.column(0).to_pylist())
                if named or ("text_key" in texts.column_names and keys().intersection(texts["text_key"].to_pylist())):
                    versions.add(model["model_version"])
    except (RegistraError, ModuleNotFoundError) as error:  # No reason to keep the texts.
        log.warning("%s", error)
    return sorted(versions), sorted(unchecked)


def _text_keys(job: Job, found: DataFrame) -> set[str]:
    """By these, a text is found in a labelled file that has ids of its own, or none."""

    def step(batch: pa.Table) -> Iterator[pa.Table]:
        yield pa.table({"key": [text_key(text or "") for text in batch["text"].to_pylist()]}, schema)

    schema = pa.schema({"key": pa.string()})
    texts = job.frames.read(DOCUMENTS).join(found, "doc_id", "left_semi").select("text")
    return set(collect_arrow(map_batches(texts, step, schema))["key"].to_pylist())


def _delete_documents(job: Job, found: DataFrame) -> None:
    if recipe := job.lake.get_property(TRIPLETS, "recipe"):
        mark_stale(job.lake, recipe)
    if job.lake.count(STYLE_AUTHORS):
        remaining = job.frames.read(DOCUMENTS).join(found, "doc_id", "left_anti")
        job.frames.delete(STYLE_AUTHORS, found.select("author").join(remaining, "author", "left_anti"))
    delete_derived(job, found.select("doc_id"))
    job.frames.delete(DOCUMENTS, found.select("doc_id"))


def _elect_survivors(job: Job) -> None:
    stored = job.frames.read(DOCUMENTS)
    none = stored.limit(0)
    changes = standing.changes(none, stored, none, job.settings.duplicates, partial(checkpoint, job))
    if not changes.isEmpty():
        rows = none.drop("duplicate_of", "superseded_by").unionByName(changes, allowMissingColumns=True)
        commit_changes(job, rows, Mark(INGEST, next_batch(job.lake)))
    job.lake.remove(job.lake.path(WORK))
