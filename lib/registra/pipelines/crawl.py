"""The crawl: waves of fetching on the executors, then the ingest of the WARC files that they leave in the lake.

A wave fetches all that is due into a journal, which is then committed. Only redirects between hosts need another."""

import copy
import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import pyarrow.dataset as ds
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from registra.collect.archives import ARCHIVES, erase_records
from registra.collect.crawler import Crawler
from registra.collect.journal import JOURNALS, Journal
from registra.errors import UsageError
from registra.lake.progress import SECONDS_BETWEEN_LINES
from registra.lake.store import Lake, Mark
from registra.lake.tables.collection import FETCHES, SEARCH_HITS
from registra.lake.tables.records import FORGOTTEN
from registra.pipelines.ingest import ingest
from registra.pipelines.job import Job
from registra.pipelines.search import commit_answers
from registra.settings import Settings
from registra.sources.options import IngestOptions
from registra.stages.batches import map_work
from registra.stages.crawl import JOURNALED, due_visits, fetch_visits, listed_by, naming, pack
from registra.stages.documents import forget_digests

CRAWL = "crawl"
DATASET = "web"
# The protocol has an index and its sitemaps; some sites nest one index more.
SITEMAP_LEVELS = 3

log = logging.getLogger(__name__)


def fetch_pages(job: Job, seeds: Mapping[str, str], hits: bool = False) -> dict[str, int]:
    """Visit what is due of the seeds (URL to kind) and, with `hits`, of the search hits. Counts how visits ended."""
    commit_answers(job.lake)
    if hits and not seeds and not job.lake.delta(SEARCH_HITS):
        raise UsageError(f"{job.lake.uri} has no search hits: name a URL list or a sitemap, or run `registra search`")
    if job.spark.sparkContext.getConf().get("spark.speculation", "false").strip().lower() == "true":
        raise UsageError("a second copy of a task would break the delay between requests: set spark.speculation=false")
    commit_wave(job)
    first_wave = _next_wave(job.lake)

    pages = _seed_frame(job, seeds, "page")
    if hits:
        pages = pages.union(job.frames.read(SEARCH_HITS).select("url"))
    if "sitemap" in seeds.values():
        pages = pages.union(_pages_of_sitemaps(job, _seed_frame(job, seeds, "sitemap"), first_wave))
    _fetch_in_waves(job, pages.withColumn("kind", F.lit("page")), first_wave)
    return _report(job.lake, first_wave)


def ingest_archives(job: Job) -> list[str]:
    """The lake's WARC files go through the same ingest as any other. Returns what is wrong with unreadable ones."""
    on_archives = copy.copy(job)
    on_archives.settings = archive_settings(job.settings)
    return ingest(on_archives, archives(job.lake))


def archive_settings(settings: Settings) -> Settings:
    """The settings that describe the user's own files, such as their format, must not apply to these."""
    own = IngestOptions(dataset=settings.ingest.dataset or DATASET, max_record_bytes=settings.ingest.max_record_bytes)
    return settings.model_copy(update={"ingest": own})


def archives(lake: Lake) -> list[str]:
    lake.files.invalidate_cache()
    names = (path.rpartition("/")[2] for path in lake.files.find(lake.path(ARCHIVES)))
    return [lake.path(ARCHIVES, name) for name in sorted(names) if name.endswith(".warc.gz")]


def commit_wave(job: Job) -> int:
    """Move the journal, perhaps a killed run's, into WARC files and `fetches`. Returns the number of rows."""
    lake, wave, journal = job.lake, _next_wave(job.lake), _journal(job.lake)
    added = 0
    if owners := sorted({path.split("/")[-2] for path in journal.paths()}):
        uri = lake.uri

        def rows_of(owner: str) -> Iterator[dict]:
            return pack(replace(journal, folder=f"{journal.folder}/{owner}"), uri, f"{ARCHIVES}/{wave:06d}-{owner}")

        with job.step("archives"):
            rows = map_work(job.spark, owners, rows_of, FETCHES.schema)
            lineage = {"wave": F.lit(wave), "run_id": F.lit(job.run_id)}
            added = job.frames.append(FETCHES, rows.withColumns(lineage), Mark(CRAWL, wave))
        job.counts[FETCHES.name] += added
    lake.remove(lake.path(JOURNALS, CRAWL))
    return added


def erase_collected(job: Job) -> None:
    """Remove what `forgotten` covers from the journals, the WARC files, `fetches` and `search_hits`."""
    lake, is_forgotten = job.lake, _forgotten(job.lake)
    commit_answers(lake)
    commit_wave(job)
    if lake.delta(FETCHES):
        fetches = job.frames.read(FETCHES)
        lists = (F.coalesce(name, F.array()) for name in ("redirects", "links", "sitemaps"))
        rows = naming(fetches, F.concat(F.array("url", "requested_url", "next_url"), *lists), is_forgotten)
        rows = rows.select("fetch_id", "archive").localCheckpoint()
        # Archives go first: the rows are what says where to look.
        for (name,) in rows.select("archive").dropna().distinct().collect():
            if lake.files.exists(lake.path(name)):
                job.counts["archived_pages"] += erase_records(lake.files, lake.path(name), is_forgotten)
        job.frames.delete(FETCHES, rows.select("fetch_id"))
    if lake.delta(SEARCH_HITS):
        job.frames.delete(SEARCH_HITS, naming(job.frames.read(SEARCH_HITS), F.array("url"), is_forgotten).select("url"))


def _pages_of_sitemaps(job: Job, sitemaps: DataFrame, first_wave: int) -> DataFrame:
    level = sitemaps
    for _ in range(SITEMAP_LEVELS):
        sitemaps = sitemaps.union(level)
        _fetch_in_waves(job, level.withColumn("kind", F.lit("sitemap")), first_wave)
        level = listed_by(level, job.frames.read(FETCHES), "sitemaps").localCheckpoint()
        if level.isEmpty():
            break
    return listed_by(sitemaps, job.frames.read(FETCHES), "links")


def _fetch_in_waves(job: Job, seeds: DataFrame, first_wave: int) -> None:
    options = job.settings.crawl
    deadline = job.started_at.timestamp() + options.max_hours * 3600
    crawler = partial(Crawler, options, deadline=deadline, is_forgotten=_forgotten(job.lake))
    while True:
        fetches, journal = job.frames.read(FETCHES), _journal(job.lake)
        visits = due_visits(seeds, fetches, first_wave, options)
        robots = fetches.where((F.col("kind") == "robots") & (F.col("wave") >= first_wave))
        with job.step("fetch"), _counting(journal):
            still_open = fetch_visits(visits, robots, job.spark.sparkContext.defaultParallelism, journal, crawler)
        if not commit_wave(job) or not still_open:
            return


def _report(lake: Lake, first_wave: int) -> dict[str, int]:
    ended = (ds.field("wave") >= first_wave) & (ds.field("kind") != "robots") & ds.field("next_url").is_null()
    outcomes: Counter[str] = Counter()
    for batch in lake.dataset(FETCHES).to_batches(["outcome"], ended):
        outcomes.update(batch["outcome"].to_pylist())
    if not outcomes:
        log.info("no URL is due; --set crawl.revisit_days=0 asks again for those already visited")
    if refused := outcomes["private_address"]:
        log.warning("%d URLs have private addresses; --set crawl.allow_private_hosts=true allows them", refused)
    return dict(outcomes.most_common())


def _seed_frame(job: Job, seeds: Mapping[str, str], kind: str) -> DataFrame:
    return job.spark.createDataFrame([(url,) for url in seeds if seeds[url] == kind], "requested_url string")


def _forgotten(lake: Lake) -> Callable[[str], bool]:
    digests = frozenset(row["digest"] for row in lake.rows(FORGOTTEN))
    if not digests:
        return lambda url: False
    return lambda url: not digests.isdisjoint(forget_digests(url, None))


def _next_wave(lake: Lake) -> int:
    return lake.progress(FETCHES, CRAWL) + 1


def _journal(lake: Lake) -> Journal:
    return Journal(lake.files, lake.path(JOURNALS, CRAWL, str(_next_wave(lake))), JOURNALED)


@contextmanager
def _counting(journal: Journal) -> Iterator[None]:
    """A wave is a few long tasks, so its progress is read from the journal."""
    ended = threading.Event()

    def count() -> None:
        while not ended.wait(SECONDS_BETWEEN_LINES):
            with suppress(OSError):  # A file was renamed while it was listed.
                log.info("fetch: %d attempts so far", journal.count())

    threading.Thread(target=count, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
