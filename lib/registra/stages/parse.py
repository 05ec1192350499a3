"""Paths to parsed records. Executors open the files themselves, so raw HTML never crosses the JVM."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession

from registra.lake.tables.records import REJECTS
from registra.lake.tables.texts import DOCUMENTS
from registra.sources.listing import Input
from registra.sources.options import ReadOptions
from registra.sources.splits import Split
from registra.spark.shipping import ship
from registra.stages.batches import Row, map_work
from registra.stages.documents import Parsing, outcomes
from registra.stages.isolation import page_apart
from registra.stages.planning import bundle, divide, task_bytes

_ADDED_LATER = ("edition", "duplicate_of", "superseded_by", "batch", "changed_batch", "run_id")
_COLUMNS = [c for c in (*DOCUMENTS.columns, *REJECTS.pick("stage", "reason", "detail")) if c.name not in _ADDED_LATER]
PARSED = pa.schema([("outcome", pa.string()), *((column.name, column.type) for column in _COLUMNS)])


def plan_tasks(
    spark: SparkSession, inputs: Sequence[Input], most_bytes: int, scratch: str, options: ReadOptions
) -> list[list[Split]]:
    target = task_bytes(spark, inputs, most_bytes)
    splits = divide(spark, dict.fromkeys(inputs, target), scratch, options)
    return bundle(chain.from_iterable(splits.values()), lambda split: split.size, target)


def parse(
    spark: SparkSession, tasks: Sequence[list[Split]], datasets: Mapping[str, str], parsing: Parsing
) -> DataFrame:
    extractor = ship(spark, Path(parsing.extraction.model)) if parsing.extraction.model else None

    def read(task: list[tuple[Split, str]]) -> Iterator[Row]:
        context = TaskContext.get()
        # The last attempt's worker died, perhaps of a page.
        local = replace(parsing, page_of=page_apart) if context and context.attemptNumber() else parsing
        if extractor:
            local = replace(local, extraction=parsing.extraction.model_copy(update={"model": extractor.folder()}))
        for split, dataset in task:
            yield from outcomes(split, dataset, local)

    return map_work(spark, [[(split, datasets[split.input.uri]) for split in task] for task in tasks], read, PARSED)
