"""A wave of the crawl on the executors: each task owns some hosts, fetches into the journal, and packs what it saved.

Tasks get their work and leave their results as files, so no page passes through the JVM or the driver."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc
from fsspec import AbstractFileSystem

from registra.collect.addresses import host_of
from registra.collect.archives import ARCHIVES
from registra.collect.attempts import Fetch, Target
from registra.collect.crawler import Crawler
from registra.collect.journal import JOURNALS, Journal, write_whole
from registra.lake.tables.collection import FETCHES
from registra.stages.documents import page_key

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

CRAWL = "crawl"
ARCHIVE_BYTES = 64 << 20

FETCH_COLUMNS = [field.name for field in fields(Fetch) if field.name in FETCHES.names]
_SAVED = pa.schema([*map(FETCHES.schema.field, FETCH_COLUMNS), ("record", pa.binary())])


@dataclass(frozen=True)
class Wave:
    files: AbstractFileSystem
    lake: str
    number: int

    def journal(self, *parts: object) -> Journal:
        return Journal(self.files, "/".join(map(str, (self.lake, JOURNALS, CRAWL, self.number, *parts))))

    def fetch(self, spark: "SparkSession", visits: pa.Table, robots: pa.Table, crawler: Crawler) -> int:
        """Returns how many visits stay open. `robots` holds this run's rows of `fetches` for robots.txt."""
        # Dealt out by the length of their queues, so that the owners have about as much to do.
        queues = visits.group_by("host").aggregate([([], "count_all")]).sort_by([("count_all", "descending")])
        hosts = queues["host"].to_pylist()
        owners = min(len(hosts), spark.sparkContext.defaultParallelism)
        robots_hosts = pa.array(map(host_of, robots["requested_url"].to_pylist()), pa.string())
        for owner in range(owners):
            own = pa.array(hosts[owner::owners], pa.string())
            self.journal("visits", owner).save(visits.filter(pc.is_in(visits["host"], own)).drop_columns("host"))
            self.journal("robots", owner).save(robots.filter(pc.is_in(robots_hosts, own)))
        return sum(_on_executors(spark, range(owners), lambda owner: self._fetch(owner, crawler)))

    def owners(self) -> list[str]:
        """Those who have saved something."""
        return sorted({path.split("/")[-2] for path in self.journal("saved").paths()})

    def pack(self, spark: "SparkSession", run_id: str) -> Iterator[pa.Table]:
        """Join the saved records into the lake's WARC files, and give the rows of `fetches`. Safe to repeat."""
        _on_executors(spark, self.owners(), lambda owner: self._pack(owner, run_id))
        return self.journal("packed").batches()

    def _fetch(self, owner: int, crawler: Crawler) -> int:
        from pyspark import TaskContext

        saved = self.journal("saved", owner)

        def save(rows: list[Fetch]) -> None:
            saved.save(pa.table({name: [getattr(row, name) for row in rows] for name in _SAVED.names}, _SAVED))

        # Arrow imports pandas for its first table, which would stall every host for a second in mid-crawl.
        _SAVED.empty_table()
        targets = [Target(**row) for row in self.journal("visits", owner).rows()]
        journals = (self.journal("robots", owner), saved)
        earlier = [Fetch(**row) for journal in journals for row in journal.rows(FETCH_COLUMNS)]
        task = TaskContext.get()
        return crawler.crawl(targets, save, earlier, interrupted=bool(task and task.attemptNumber()))

    def _pack(self, owner: str, run_id: str) -> None:
        for number, saved in enumerate(_in_portions(self.journal("saved", owner).batches())):
            name = f"{self.number:06d}-{owner}-{number:04d}"
            archive, stored = f"{ARCHIVES}/{name}.warc.gz", saved["record"].is_valid().to_pylist()
            if any(stored):
                write_whole(self.files, f"{self.lake}/{archive}", b"".join(saved["record"].drop_null().to_pylist()))
            urls = [url if kept else None for url, kept in zip(saved["url"].to_pylist(), stored, strict=True)]
            added = {
                "archive": [url and archive for url in urls],
                "key": [url and page_key(url) for url in urls],
                "wave": [self.number] * len(urls),
                "run_id": [run_id] * len(urls),
            }
            rows = pa.table({column: saved[column] for column in FETCH_COLUMNS} | added, FETCHES.schema)
            self.journal("packed").save(rows, name)


def _in_portions(batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
    portion, size = [], 0
    for batch in batches:
        portion.append(batch)
        if (size := size + batch.nbytes) >= ARCHIVE_BYTES:
            yield pa.concat_tables(portion)
            portion, size = [], 0
    if portion:
        yield pa.concat_tables(portion)


def _on_executors(spark: "SparkSession", owners: Sequence[Any], work: Callable[[Any], Any]) -> list[Any]:
    # An RDD starts seconds sooner than a DataFrame, and there is nothing here to optimise.
    return spark.sparkContext.parallelize(owners, len(owners)).map(work).collect()
