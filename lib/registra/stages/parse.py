"""Paths to parsed records. Executors open the files themselves, so raw HTML never crosses the JVM."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
from pyspark import TaskContext, cloudpickle
from pyspark.sql import DataFrame, SparkSession

from registra.lake.tables.records import REJECTS
from registra.lake.tables.texts import DOCUMENTS
from registra.sources.listing import Input
from registra.sources.options import ReadOptions
from registra.sources.records import UnreadableInput
from registra.sources.splits import Split, plan_splits
from registra.stages.batches import Row, map_work
from registra.stages.documents import Parsing, outcomes
from registra.stages.isolation import page_apart
from registra.stages.shipping import ship

# Enough tasks that the last one leaves the other cores idle only briefly, yet each worth its start.
TASKS_PER_CORE = 4
SMALLEST_TASK_BYTES = 1 << 20

_ADDED_LATER = ("edition", "duplicate_of", "superseded_by", "batch", "changed_batch", "run_id")
_COLUMNS = [c for c in (*DOCUMENTS.columns, *REJECTS.pick("stage", "reason", "detail")) if c.name not in _ADDED_LATER]
PARSED = pa.schema([("outcome", pa.string()), *((column.name, column.type) for column in _COLUMNS)])


def plan_tasks(
    spark: SparkSession, inputs: Sequence[Input], most_bytes: int, scratch: str, options: ReadOptions
) -> list[list[Split]]:
    """Large files divided and small ones bundled, so that tasks are of about one size. The largest come first."""
    share = sum(file.size for file in inputs) // (TASKS_PER_CORE * spark.sparkContext.defaultParallelism)
    target = min(most_bytes, max(share, SMALLEST_TASK_BYTES))

    def divide(file: Input) -> Iterator[Row]:
        try:
            splits = plan_splits(file, target, scratch, options)
        except UnreadableInput:  # Reading it whole will say why.
            splits = [Split(file, file.size)]
        return ({"split": cloudpickle.dumps(split)} for split in splits)

    splits = [Split(file, file.size) for file in inputs if file.size <= target]
    if large := [file for file in inputs if file.size > target]:
        planned = map_work(spark, large, divide, pa.schema([("split", pa.binary())])).collect()
        splits += [cloudpickle.loads(row.split) for row in planned]
    tasks: list[list[Split]] = []
    filled = target
    for split in sorted(splits, key=lambda split: -split.size):
        if not tasks or filled + split.size > target:
            tasks.append([])
            filled = 0
        tasks[-1].append(split)
        filled += split.size
    return tasks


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
