"""A task's answers as a few categories, by which `status`, the drift check and the report count documents."""

import math

from registra.lake.store import Lake
from registra.learning.task import Answer, Task

_MOST_RANGES = 7


def category(lake: Lake, task: Task) -> str:
    """SQL on `corpus` for a document's main label or, if the answer is a number, the round range that it lies in."""
    column = f'"{task.name}"'
    if task.answer != Answer.NUMBER:
        return column
    spread = lake.sql(f"SELECT max({column}) - min({column}) FROM corpus")[0][0].as_py() or 1
    power = 10.0 ** math.floor(math.log10(spread / _MOST_RANGES))
    width = next(power * step for step in (1, 2, 5, 10) if spread / (power * step) < _MOST_RANGES)
    place = f"floor({column} / {width})"
    return f"printf('%g to %g', {place} * {width}, ({place} + 1) * {width})"
