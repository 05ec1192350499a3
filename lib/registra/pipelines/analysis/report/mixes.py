"""The mix of languages and of each task's labels: overall, by source and over time."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import accumulate
from typing import Any

from registra.lake.categories import category
from registra.lake.models import corpus_tasks
from registra.lake.store import Lake
from registra.lake.tables.texts import DAY, IS_DATED

SOURCES = {"dataset": "data set", "domain": "site", "community": "community"}
SOURCES_SHOWN = 8
MOST_PERIODS = 48
# A few wrong dates, such as 1970, must not squeeze all the others into one column.
_STRAY_SHARE = 0.005
_THIN_TEXTS = 20
_UNITS = {"day": 1, "week": 7, "month": 30, "quarter": 91, "year": 365, "decade": 3652}
_DAYS = f"SELECT {DAY} AS day, count(*) FROM corpus WHERE {IS_DATED} GROUP BY 1 ORDER BY 1"


@dataclass
class Mix:
    size: int = 0
    counts: dict[str, Counter[str | None]] = field(default_factory=lambda: defaultdict(Counter))

    def is_thin(self, column: str) -> bool:
        """Whether its shares rest on a few exceptions, such as the texts of an English forum that look French."""
        return self.counts[column].total() < min(_THIN_TEXTS, self.size / 2)


@dataclass(frozen=True)
class Timeline:
    unit: str
    periods: dict[str, Mix]
    """By name, in order, and with the empty ones."""
    left_out: int
    """Dated documents that lie far outside the periods."""


def overall(lake: Lake) -> Mix:
    return _grouped(lake, "true")[True]


def by_source(lake: Lake, column: str) -> dict[str | None, Mix]:
    """The largest sources, then all the others under None."""
    query = f"SELECT {column}, count(*) FROM corpus WHERE {column} IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?"
    names, sizes = lake.sql(query, [SOURCES_SHOWN + 1]).to_pydict().values()
    if len(names) > SOURCES_SHOWN:
        names = [name for name, size in zip(names[:-1], sizes, strict=False) if size > 1]
    if not names:
        return {}
    mixes = _grouped(lake, f"if(list_contains(?, {column}), {column}, NULL)", f"{column} IS NOT NULL", [names])
    return {name: mixes[name] for name in (*names, None) if name in mixes}


def over_time(lake: Lake) -> Timeline | None:
    """By when a text was written, or else by when it was fetched."""
    days, counts = lake.sql(_DAYS).to_pydict().values()
    if not days:
        return None
    first, last = _past_strays(days, counts), _past_strays(days[::-1], counts[::-1])
    unit = next((unit for unit, size in _UNITS.items() if (last - first).days / size < MOST_PERIODS), "decade")
    calendar = "SELECT DISTINCT date_trunc(?, day)::DATE FROM range(?::DATE, ?::DATE, INTERVAL 1 DAY) t(day)"
    starts = sorted(lake.sql(calendar, [unit, first, last + timedelta(1)])[0].to_pylist())
    start = f"date_trunc('{unit}', {DAY})::DATE"
    mixes = _grouped(lake, start, f"{start} BETWEEN ? AND ?", [starts[0], starts[-1]])
    periods = {_period_name(day, unit): mixes[day] for day in starts}
    return Timeline(unit, periods, sum(counts) - sum(mix.size for mix in periods.values()))


def _past_strays(days: Sequence[date], counts: Sequence[int]) -> date:
    strays = sum(counts) * _STRAY_SHARE
    return next(day for day, passed in zip(days, accumulate(counts), strict=True) if passed > strays)


def _grouped(lake: Lake, group: str, condition: str = "true", values: Sequence[Any] = ()) -> dict[Any, Mix]:
    columns = {"language": "language"} | {task.name: category(lake, task) for task in corpus_tasks(lake)}
    query = f"SELECT {group}, count(*), {', '.join(columns.values())} FROM corpus WHERE {condition} GROUP BY ALL"
    mixes: dict[Any, Mix] = defaultdict(Mix)
    for part, size, *labels in zip(*(column.to_pylist() for column in lake.sql(query, values).columns), strict=True):
        mixes[part].size += size
        for name, label in zip(columns, labels, strict=True):
            # Labels are shares of the texts that have one, or a task that labels few would not show.
            if label or name == "language":
                mixes[part].counts[name][label] += size
    return mixes


def _period_name(start: date, unit: str) -> str:
    names = {
        "month": f"{start:%b %Y}",
        "quarter": f"Q{(start.month + 2) // 3} {start.year}",
        "year": str(start.year),
        "decade": f"{start.year}s",
    }
    return names.get(unit, f"{start.day} {start:%b %Y}")
