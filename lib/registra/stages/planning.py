"""Dividing input files into tasks of about one size."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from pyspark.sql import SparkSession

from registra.sources.listing import Input
from registra.sources.options import ReadOptions
from registra.sources.records import UnreadableInput
from registra.sources.splits import Split, plan_splits

# Enough tasks that the last one leaves the other cores idle only briefly, yet each worth its start.
TASKS_PER_CORE = 4
SMALLEST_TASK_BYTES = 1 << 20

Work = TypeVar("Work")


def task_bytes(spark: SparkSession, inputs: Sequence[Input], most_bytes: int) -> int:
    share = sum(file.size for file in inputs) // (TASKS_PER_CORE * spark.sparkContext.defaultParallelism)
    return min(most_bytes, max(share, SMALLEST_TASK_BYTES))


def divide(
    spark: SparkSession, targets: Mapping[Input, int], scratch: str, options: ReadOptions
) -> dict[Input, list[Split]]:
    """Each file in pieces of about its target's bytes. The executors look for the cuts."""

    def pieces(file: Input, target: int) -> list[Split]:
        try:
            return plan_splits(file, target, scratch, options)
        except UnreadableInput:  # Reading it whole will say why.
            return [Split(file, file.size)]

    large = {file: target for file, target in targets.items() if file.size > target}
    planned = spark.sparkContext.parallelize(list(large.items()), max(1, len(large))).map(lambda each: pieces(*each))
    whole = {file: [Split(file, file.size)] for file in targets}
    return whole | dict(zip(large, planned.collect() if large else [], strict=True))


def bundle(work: Iterable[Work], size_of: Callable[[Work], int], target: int) -> list[list[Work]]:
    """Small pieces share a task. The largest come first."""
    tasks: list[list[Work]] = []
    filled = target
    for piece in sorted(work, key=size_of, reverse=True):
        if not tasks or filled + size_of(piece) > target:
            tasks.append([])
            filled = 0
        tasks[-1].append(piece)
        filled += size_of(piece)
    return tasks
