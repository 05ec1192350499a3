"""A wave of the crawl: which visits are due, fetching them on their hosts' owners, and packing what was saved."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from datetime import UTC, datetime, timedelta
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from registra.collect.addresses import HOST_PATTERN
from registra.collect.attempts import PASSING, Fetch, Target
from registra.collect.crawler import Crawler
from registra.collect.journal import Journal, write_whole
from registra.collect.options import CrawlOptions
from registra.lake.tables.collection import FETCHES
from registra.text.digest import digest
from registra.text.urls import canonical_url

# A URL that has failed in this many runs waits for its revisit like any other.
RUNS_FOR_A_FAILURE = 3
ARCHIVE_BYTES = 64 << 20

_FETCH_FIELDS = [field.name for field in fields(Fetch)]
_ROW_FIELDS = [name for name in _FETCH_FIELDS if name in FETCHES.names]
JOURNALED = pa.schema([*(FETCHES.schema.field(name) for name in _ROW_FIELDS), ("record", pa.binary())])


def due_visits(seeds: DataFrame, fetches: DataFrame, first_wave: int, options: CrawlOptions) -> DataFrame:
    """The next step of each visit that this run, whose waves start at `first_wave`, has yet to make.

    `seeds` has `requested_url` and `kind`. Redirects of robots.txt that lead to another host are visits too."""
    revisit_before = F.lit(datetime.now(UTC) - timedelta(days=options.revisit_days))
    order = F.struct("wave", "fetched_at")
    failed = F.col("outcome").isin(*PASSING, "robots_unavailable") & F.col("next_url").isNull()
    stored = F.col("outcome") == "fetched"
    visits = fetches.groupBy("requested_url", "kind").agg(
        F.max_by(F.struct("outcome", "next_url", "redirects", "fetched_at", "wave"), order).alias("last"),
        F.max_by(F.struct("url", "etag", "last_modified"), F.when(stored, order)).alias("known"),
        F.count_if(failed & (F.col("fetched_at") > revisit_before)).alias("failures"),
    )
    unfinished = F.col("last.next_url").isNotNull()
    robots = fetches.where((F.col("kind") == "robots") & (F.col("wave") >= first_wave)).select(*seeds.columns)
    worth_another_visit = (
        (F.col("last.fetched_at") <= revisit_before)
        | (F.col("kind") == "sitemap")
        | F.col("last.outcome").isin("deferred", *(["private_address"] if options.allow_private_hosts else []))
        | (F.col("last.outcome").isin(*PASSING, "robots_unavailable") & (F.col("failures") < RUNS_FOR_A_FAILURE))
    )
    due = F.col("last").isNull() | unfinished | ((F.col("last.wave") < first_wave) & worth_another_visit)
    steps = seeds.union(robots).distinct().join(visits, ["requested_url", "kind"], "left").where(due)
    steps = steps.select(
        F.coalesce("last.next_url", "requested_url").alias("url"),
        "requested_url",
        "kind",
        F.when(unfinished, F.col("last.redirects")).otherwise(F.array()).alias("redirects"),
        F.col("known.url").alias("known_url"),
        "known.etag",
        "known.last_modified",
    )
    pauses = fetches.groupBy("host").agg(F.max("not_before").alias("not_before"))
    return steps.withColumn("host", _host("url")).join(pauses, "host", "left")


def listed_by(sitemaps: DataFrame, fetches: DataFrame, column: str) -> DataFrame:
    """The `links` or the `sitemaps` in the latest version of each of these sitemaps, as `requested_url`."""
    read = fetches.where("kind = 'sitemap' AND outcome = 'fetched'").join(sitemaps, "requested_url", "left_semi")
    latest = read.groupBy("requested_url").agg(F.max_by(column, F.struct("wave", "fetched_at")).alias("listed"))
    return latest.select(F.explode("listed").alias("requested_url"))


def fetch_visits(
    visits: DataFrame,
    robots: DataFrame,
    owners: int,
    journal: Journal,
    crawler: Callable[[Callable[[list[Fetch]], None]], Crawler],
) -> int:
    """Fetch into one folder of the journal per owner, and say how many visits stay open.

    `robots` holds this run's rows of `fetches` for robots.txt."""
    targets = visits.select("host", F.struct(*(field.name for field in fields(Target))).alias("target"))
    rules = robots.select(_host("requested_url").alias("host"), F.struct(*_ROW_FIELDS).alias("robots"))

    def own(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        task = TaskContext.get()
        assert task is not None
        saved = replace(journal, folder=f"{journal.folder}/{task.partitionId()}")
        given, earlier = [], []
        for batch in batches:
            given += [Target(**row) for row in batch["target"].drop_null().to_pylist()]
            earlier += [Fetch(**row) for row in batch["robots"].drop_null().to_pylist()]
        earlier += [Fetch(**row) for table in saved.batches() for row in table.select(_ROW_FIELDS).to_pylist()]

        def save(rows: list[Fetch]) -> None:
            saved.save([{name: getattr(row, name) for name in _FETCH_FIELDS} for row in rows])

        still_open = crawler(save).crawl(given, earlier, interrupted=task.attemptNumber() > 0)
        yield pa.record_batch({"open": [still_open]})

    work = targets.unionByName(rules, allowMissingColumns=True).repartition(owners, "host")
    return sum(row.open for row in work.mapInArrow(own, "open long").collect())


def naming(rows: DataFrame, urls: Column, is_forgotten: Callable[[str], bool]) -> DataFrame:
    """The rows whose array of `urls` holds a forgotten one."""
    return rows.where(F.udf(lambda named: any(url and is_forgotten(url) for url in named), "boolean")(urls))


def pack(journal: Journal, lake: str, name: str) -> Iterator[dict[str, Any]]:
    """Join one owner's records into WARC files called `name`, in the lake, and give its rows of `fetches`."""
    records: list[bytes] = []
    size = number = 0
    for table in journal.batches():
        archive = f"{name}-{number:04d}.warc.gz"
        for row in table.to_pylist():
            if record := row.pop("record"):
                records.append(record)
                size += len(record)
                row |= {"archive": archive, "key": digest("url", canonical_url(row["url"]), "")}
            yield row
        if size >= ARCHIVE_BYTES:
            write_whole(journal.files, f"{lake}/{archive}", b"".join(records))
            records, size, number = [], 0, number + 1
    if records:
        write_whole(journal.files, f"{lake}/{archive}", b"".join(records))


def _host(url: str) -> Column:
    return F.regexp_extract(url, HOST_PATTERN, 1)
