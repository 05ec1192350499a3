"""The name and the colour that each label has throughout the page."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from registra.learning.task import UNDETERMINED, Answer, Task

# Paul Tol's muted scheme, which colour-blind readers can tell apart.
COLOURS = ("#332288", "#88CCEE", "#44AA99", "#DDCC77", "#CC6677", "#117733", "#AA4499", "#999933", "#882255")
_SCALE = ("#E08A3C", "#7FB3C4", "#4B3F94")
_MOST_COLOURS = 7


def in_order(labels: Iterable[str], task: Task) -> list[str]:
    """As the task declares them or, for ranges of a number, rising; `undetermined` comes last."""
    if task.answer == Answer.NUMBER:
        return sorted(labels, key=lambda span: float(span.partition(" ")[0]))
    known = (*task.labels, UNDETERMINED)
    return sorted(labels, key=lambda label: (known.index(label) if label in known else -1, label))


@dataclass(frozen=True)
class Key:
    name: str
    colour: str


OTHER, UNSURE, ABSENT = Key("other", "#8D96A0"), Key(UNDETERMINED, "#C3C8CE"), Key("unknown", "#D9DDE1")


class Legend:
    """For one column. Its commonest values have a colour each, and the rest share one."""

    def __init__(self, counts: Mapping[str | None, int], task: Task | None = None) -> None:
        values = sorted((value for value in counts if value and value != UNDETERMINED), key=lambda v: (-counts[v], v))
        shown = values[:_MOST_COLOURS]
        palette: Sequence[str] = COLOURS
        if task and task.answer == Answer.NUMBER:
            shown = in_order(values, task)
        elif task and set(values) <= set(task.labels):  # Then a label has the same colour in every report.
            shown, palette = list(task.labels), _SCALE if task.is_scale else COLOURS
        names = task.labels if task else {}
        self._keys = {
            value: Key(names.get(value, value), colour) for value, colour in zip(shown, palette, strict=False)
        }
        self._keys[UNDETERMINED] = UNSURE
        self.totals = self.parts(counts)

    def key(self, value: str | None) -> Key:
        return self._keys.get(value, OTHER) if value else ABSENT

    def parts(self, counts: Mapping[str | None, int]) -> dict[Key, int]:
        """The counts by key, in the legend's order."""
        merged: Counter[Key] = Counter()
        for value, count in counts.items():
            merged[self.key(value)] += count
        return {key: merged[key] for key in (*self._keys.values(), OTHER, ABSENT) if merged[key]}
