"""The boundary between Spark and Python: Arrow batches in, Arrow batches out."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import pyarrow as pa
from pyspark import cloudpickle
from pyspark.accumulators import Accumulator, AddingAccumulatorParam
from pyspark.sql import DataFrame, SparkSession

from registra.lake.frames import spark_schema
from registra.spark.progress import task_progress

# Whichever is reached first ends a batch, so a worker's memory does not depend on the size of its input.
BATCH_ROWS = 2000
BATCH_CHARACTERS = 4_000_000
SECONDS_BETWEEN_RESULTS = 5

Row = Mapping[str, Any]
Item = TypeVar("Item")
Result = TypeVar("Result")


def map_batches(frame: DataFrame, step: Callable[[pa.Table], Iterable[pa.Table]], schema: pa.Schema) -> DataFrame:
    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            rows = max(1, batch.num_rows * BATCH_CHARACTERS // max(1, batch.nbytes))
            for start in range(0, batch.num_rows, rows):
                for result in step(pa.Table.from_batches([batch.slice(start, rows)])):
                    yield from result.select(schema.names).cast(schema).to_batches()

    return frame.mapInArrow(run, spark_schema(schema))


def map_work(
    spark: SparkSession, work: Sequence[Any], step: Callable[[Any], Iterable[Row]], schema: pa.Schema
) -> DataFrame:
    """One task for each item of `work`, started in order; `step` streams its rows."""
    pickled = spark.sparkContext.broadcast([cloudpickle.dumps(item) for item in work])

    def run(numbers: pa.Table) -> Iterator[pa.Table]:
        for number in numbers["id"].to_pylist():
            yield from in_tables(step(cloudpickle.loads(pickled.value[number])), schema)

    return map_batches(spark.range(len(work), numPartitions=max(1, len(work))), run, schema)


def as_completed(
    spark: SparkSession, name: str, tasks: Sequence[Sequence[Item]], step: Callable[[Item], Result]
) -> Iterator[list[Result]]:
    """Apply `step` to each item of each task on the executors. Every few seconds, give the results that have come."""
    context, given = spark.sparkContext, 0
    results: Accumulator[list[Result]] = context.accumulator([], AddingAccumulatorParam([]))  # type: ignore[type-var, arg-type]

    def run() -> None:
        context.setJobGroup(name, name, interruptOnCancel=True)
        context.parallelize(tasks, len(tasks)).foreach(lambda items: results.add([step(item) for item in items]))

    with ThreadPoolExecutor(1) as thread, task_progress(name):
        job, has_ended = thread.submit(run), False
        try:
            while not has_ended:
                has_ended = bool(wait([job], SECONDS_BETWEEN_RESULTS).done)
                if new := results.value[given:]:
                    given += len(new)
                    yield new
        finally:
            context.cancelJobGroup(name)
    job.result()


def in_tables(rows: Iterable[Row], schema: pa.Schema) -> Iterator[pa.Table]:
    def characters(row: Row) -> int:
        return sum(map(len, (row.get("text") or "", row.get("comments") or "", *(row.get("metadata") or {}).values())))

    return (pa.Table.from_pylist(batch, schema) for batch in in_batches(rows, characters))


def in_batches(items: Iterable[Item], characters_of: Callable[[Item], int]) -> Iterator[list[Item]]:
    pending: list[Item] = []
    characters = 0
    for item in items:
        pending.append(item)
        characters += characters_of(item)
        if len(pending) >= BATCH_ROWS or characters >= BATCH_CHARACTERS:
            yield pending
            pending, characters = [], 0
    if pending:
        yield pending
