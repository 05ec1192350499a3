"""The boundary between Spark and Python: Arrow batches in, Arrow batches out."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import DataFrame, SparkSession

from registra.lake.frames import spark_schema

# Whichever is reached first ends a batch, so a worker's memory does not depend on the size of its input.
BATCH_ROWS = 2000
BATCH_CHARACTERS = 4_000_000

Row = Mapping[str, Any]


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


def in_tables(rows: Iterable[Row], schema: pa.Schema) -> Iterator[pa.Table]:
    pending: list[Row] = []
    characters = 0
    for row in rows:
        pending.append(row)
        characters += len(row.get("text") or "") + len(row.get("comments") or "")
        characters += sum(map(len, (row.get("metadata") or {}).values()))
        if len(pending) >= BATCH_ROWS or characters >= BATCH_CHARACTERS:
            yield pa.Table.from_pylist(pending, schema)
            pending, characters = [], 0
    if pending:
        yield pa.Table.from_pylist(pending, schema)
