"""The crawl: waves of fetching on the executors, then the ingest of the WARC files that they leave in the lake.

A wave fetches all that is due into a journal, which is then committed. Redirects and long queues need more."""

import copy
import logging
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import pyarrow as pa
import pyarrow.dataset as ds
from deltalake import CommitProperties, Transaction, write_deltalake

from registra.collect.archives import ARCHIVES, erase_records
from registra.collect.attempts import Kind
from registra.collect.crawler import Crawler
from registra.collect.journal import JOURNALS, Journal
from registra.collect.plan import due_visits, listed_by
from registra.collect.robots import robots_url
from registra.errors import UsageError
from registra.lake.schema import Table
from registra.lake.store import PLAIN_STRINGS, Lake
from registra.lake.tables.collection import FETCHES, SEARCH_HITS
from registra.pipelines.collect.search import commit_answers, forgotten_urls
from registra.pipelines.corpus.ingest import ingest
from registra.pipelines.job import Job
from registra.settings import Settings
from registra.sources.options import IngestOptions
from registra.stages.crawl import CRAWL, FETCH_COLUMNS, Wave

DATASET = "web"
# The protocol has an index and its sitemaps; some sites nest one index more.
SITEMAP_LEVELS = 3
NESTED_TOO_DEEP = "sitemap_too_deep"
OUTAGE_FROM_VISITS = 20
SECONDS_BETWEEN_COUNTS = 20

log = logging.getLogger(__name__)


def fetch_pages(job: Job, seeds: Mapping[str, Kind], hits: bool = False) -> dict[str, int]:
    """Visit what is due of the seeds and, with `hits`, of the stored search hits. Counts how the visits ended."""
    lake = job.lake
    commit_answers(lake)
    commit_wave(job)
    first_wave, options = _next_wave(lake).number, job.settings.crawl
    crawler = Crawler(options, time.time() + options.max_hours * 3600, forgotten_urls(lake))

    sitemaps = level = [url for url, kind in seeds.items() if kind == "sitemap"]
    for _ in range(SITEMAP_LEVELS):
        if level:
            _fetch_in_waves(job, crawler, level, "sitemap", first_wave)
            seen = set(sitemaps)
            level = [url for url in listed_by(level, lake.dataset(FETCHES), index=True) if url not in seen]
            sitemaps = sitemaps + level
    unvisited = len(set(level))
    _fetch_in_waves(job, crawler, _pages(lake, seeds, sitemaps, hits), "page", first_wave)
    return _report(lake, first_wave) | ({NESTED_TOO_DEEP: unvisited} if unvisited else {})


def crawl_problems(outcomes: Mapping[str, int]) -> list[str]:
    """What makes a crawl a failure, although all that it did fetch is kept."""
    problems = []
    # One host can be down, but when all of many are, the fault is on this side.
    if set(outcomes) == {"robots_unavailable"} and outcomes["robots_unavailable"] >= OUTAGE_FROM_VISITS:
        problems.append("no host could be reached: check the network, and `detail` in `fetches`")
    if deep := outcomes.get(NESTED_TOO_DEEP):
        problems.append(f"{deep} sitemaps lie over {SITEMAP_LEVELS} levels deep: name the index that lists them")
    return problems


def count_due(lake: Lake, settings: Settings, seeds: Mapping[str, Kind], hits: bool) -> dict[str, int]:
    """What `fetch_pages` would visit, as far as the sitemaps and hits that are already stored tell."""
    sitemaps = level = [url for url, kind in seeds.items() if kind == "sitemap"]
    fetches = lake.dataset(FETCHES)
    for _ in range(SITEMAP_LEVELS - 1):
        level = listed_by(level, fetches, index=True)
        sitemaps = sitemaps + level
    due = due_visits(_pages(lake, seeds, sitemaps, hits), "page", fetches, _next_wave(lake).number, settings.crawl)
    return {"sitemaps": len(set(sitemaps)), "pages": due.num_rows}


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


def commit_wave(job: Job) -> None:
    """Move the journal, perhaps a killed run's, into WARC files and `fetches`. The commit names the next journal."""
    lake, wave = job.lake, _next_wave(job.lake)
    if wave.owners():
        before = lake.count(FETCHES)
        batches = (batch for table in wave.pack(job.spark, job.run_id) for batch in table.to_batches())
        rows = pa.RecordBatchReader.from_batches(FETCHES.schema, batches)
        mark = CommitProperties(app_transactions=[Transaction(CRAWL, wave.number)])
        write_deltalake(lake.create(FETCHES), rows, mode="append", commit_properties=mark)
        job.counts[FETCHES.name] += lake.count(FETCHES) - before
    lake.remove(lake.path(JOURNALS, CRAWL))


def redirect_targets(lake: Lake) -> set[str]:
    """The pages that a forgotten URL led to, and that are not yet forgotten themselves."""
    is_forgotten = forgotten_urls(lake)
    arrived = (ds.field("kind") == "page") & ds.field("outcome").isin(["fetched", "not_modified"])
    batches = lake.dataset(FETCHES).to_batches(["url", "requested_url", "redirects"], filter=arrived)
    visits = (row for batch in batches for row in batch.to_pylist() if row["redirects"])
    led_to = {row["url"] for row in visits if any(map(is_forgotten, [row["requested_url"], *row["redirects"]]))}
    return {url for url in led_to if not is_forgotten(url)}


def erase_collected(job: Job) -> None:
    """Remove what `forgotten` covers from the journals, the WARC files, `fetches` and `search_hits`."""
    lake, is_forgotten = job.lake, forgotten_urls(job.lake)
    commit_answers(lake)
    commit_wave(job)
    single, lists = ["url", "requested_url", "next_url"], ["redirects", "links", "sitemaps"]

    def names_one(row: dict) -> bool:
        urls = {*(row[name] for name in single), *(url for name in lists for url in row[name] or ())}
        return any(map(is_forgotten, urls - {None}))

    batches = lake.dataset(FETCHES).to_batches(["fetch_id", "archive", *single, *lists])
    rows = [row for batch in batches for row in batch.to_pylist() if names_one(row)]
    # Archives go first: the rows are what says where to look.
    stored = {row["url"] for row in rows if row["archive"]}
    for archive in {row["archive"] for row in rows} - {None}:
        if lake.files.exists(lake.path(archive)):
            job.counts["archived_pages"] += erase_records(lake.files, lake.path(archive), stored.__contains__)
    _delete(lake, FETCHES, "fetch_id", [row["fetch_id"] for row in rows])
    _delete(lake, SEARCH_HITS, "url", list(filter(is_forgotten, _hits(lake))))


def _pages(lake: Lake, seeds: Mapping[str, Kind], sitemaps: list[str], hits: bool) -> list[str]:
    given = [url for url, kind in seeds.items() if kind == "page"]
    listed = listed_by(sitemaps, lake.dataset(FETCHES)) if sitemaps else []
    is_forgotten = forgotten_urls(lake)
    return [url for url in (*given, *listed, *(_hits(lake) if hits else ())) if not is_forgotten(url)]


def _hits(lake: Lake) -> list[str]:
    return lake.dataset(SEARCH_HITS).to_table(["url"])["url"].unique().to_pylist()


def _fetch_in_waves(job: Job, crawler: Crawler, urls: list[str], kind: Kind, first_wave: int) -> None:
    lake, options = job.lake, job.settings.crawl
    while visits := due_visits(urls, kind, lake.dataset(FETCHES), first_wave, options):
        if job.spark.sparkContext.getConf().get("spark.speculation", "false").strip().lower() == "true":
            raise UsageError("a second copy of a task would break the delay on its hosts: set spark.speculation=false")
        log.info("fetch: %d URLs on %d hosts", visits.num_rows, len(visits["host"].unique()))
        wave = _next_wave(lake)
        needed = ds.field("requested_url").isin(list(set(map(robots_url, visits["url"].to_pylist()))))
        this_run = (ds.field("kind") == "robots") & (ds.field("wave") >= first_wave)
        robots = lake.dataset(FETCHES).to_table(FETCH_COLUMNS, this_run & needed)
        with job.step("fetch"), _counting(wave.journal("saved")):
            still_open = wave.fetch(job.spark, visits, robots, crawler)
            commit_wave(job)
        if not still_open or _next_wave(lake) == wave:
            return


def _report(lake: Lake, first_wave: int) -> dict[str, int]:
    ended = (ds.field("wave") >= first_wave) & (ds.field("kind") != "robots") & ds.field("next_url").is_null()
    outcomes = Counter(lake.dataset(FETCHES).to_table(["outcome"], ended)["outcome"].to_pylist())
    if not outcomes:
        log.info("no URL is due; --set crawl.revisit_days=0 asks again for those already visited")
    if refused := outcomes["private_address"]:
        log.warning("%d URLs have private addresses; --set crawl.allow_private_hosts=true allows them", refused)
    return dict(outcomes.most_common())


def _delete(lake: Lake, table: Table, column: str, values: list[str]) -> None:
    if values:
        merge = lake.create(table).merge(
            pa.table({column: values}), f"old.{column} = new.{column}", "new", "old", session_config=PLAIN_STRINGS
        )
        merge.when_matched_delete().execute()


def _next_wave(lake: Lake) -> Wave:
    return Wave(lake.files, lake.uri, lake.progress(FETCHES, CRAWL) + 1)


@contextmanager
def _counting(journal: Journal) -> Iterator[None]:
    """A wave is a few long tasks, so its progress is read from the journal."""
    ended = threading.Event()

    def count() -> None:
        while not ended.wait(SECONDS_BETWEEN_COUNTS):
            with suppress(OSError):  # A file was renamed while it was listed.
                log.info("fetch: %d attempts so far", journal.count())

    threading.Thread(target=count, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
