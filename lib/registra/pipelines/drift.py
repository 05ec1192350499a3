"""Whether new input resembles what earlier refreshes accepted: its reject rate, and its mix of languages and labels."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from registra.collect.options import DriftOptions
from registra.lake.categories import category
from registra.lake.models import corpus_tasks
from registra.lake.store import Lake

ACCEPTED, REJECTED = "accepted", "rejected"
# The setting that bounds each shift; `label_mix` does for every task.
_SETTINGS = {"rejects": "reject_rate", "language": "language_mix"}


@dataclass(frozen=True)
class Drift:
    name: str
    setting: str
    shift: float
    bound: float
    before: dict[str, float]
    now: dict[str, float]

    @property
    def problem(self) -> str | None:
        if self.shift <= self.bound:
            return None
        moved = max(sorted(self.before | self.now), key=lambda key: self.now.get(key, 0) - self.before.get(key, 0))
        return (
            f"drift in {self.name}: {moved} went from {self.before.get(moved, 0):.0%} to {self.now[moved]:.0%}, "
            f"a shift of {self.shift:.2f} in all, past {self.bound:g}; if the new input is sound, "
            f"run once with --set refresh.drift.{self.setting}=1"
        )


def measure_drift(lake: Lake, accepted_batch: int, options: DriftOptions) -> list[Drift]:
    """Later batches against those up to `accepted_batch`, in each respect for which both have enough rows."""
    records = f"SELECT batch, '{REJECTED}', rejects FROM inputs UNION ALL SELECT batch, '{ACCEPTED}', records - rejects"
    counted = {
        "rejects": f"{records} FROM inputs",
        # A text whose language cannot be told says something about the input; a text without a label does not.
        "language": "SELECT batch, coalesce(language, 'unknown'), 1 FROM corpus",
    }
    for task in corpus_tasks(lake):
        counted[task.name] = f'SELECT batch, {category(lake, task)}, 1 FROM corpus WHERE "{task.name}" IS NOT NULL'
    drifts = []
    for name, rows in counted.items():
        query = f"SELECT batch > ? AS new, value, sum(n)::BIGINT AS n FROM ({rows}) t(batch, value, n) GROUP BY ALL"
        counts: dict[bool, Counter[str]] = {False: Counter(), True: Counter()}
        for row in lake.sql(query, [accepted_batch]).to_pylist():
            counts[row["new"]][row["value"]] = row["n"]
        if min(side.total() for side in counts.values()) >= options.min_rows:
            before, now = _shares(counts[False]), _shares(counts[True])
            shift = now[REJECTED] - before[REJECTED] if name == "rejects" else _total_variation(before, now)
            setting = _SETTINGS.get(name, "label_mix")
            drifts.append(Drift(name, setting, min(round(shift, 4), 1), getattr(options, setting), before, now))
    return drifts


def _shares(counts: Counter[str]) -> dict[str, float]:
    return {value: round(count / counts.total(), 4) for value, count in counts.most_common()}


def _total_variation(before: Mapping[str, float], now: Mapping[str, float]) -> float:
    return sum(abs(now.get(value, 0) - before.get(value, 0)) for value in {*before, *now}) / 2
