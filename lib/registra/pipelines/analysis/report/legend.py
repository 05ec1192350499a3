"""The name and the colour that each label has throughout the page."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from registra.learning.task import UNDETERMINED
from registra.register.scheme import MAIN, REGISTERS

# Paul Tol's muted scheme, which colour-blind readers can tell apart.
COLOURS = ("#332288", "#88CCEE", "#44AA99", "#DDCC77", "#CC6677", "#117733", "#AA4499", "#999933", "#882255")
_FORMALITY = {"casual": "#E08A3C", "neutral": "#7FB3C4", "formal": "#4B3F94"}
_REGISTERS = dict(zip(("NA", "IN", "ID", "IP", "OP", "HI", "SP", "MT", "LY"), COLOURS, strict=True))
_REGISTER_NAMES = {register.code: register.name for register in REGISTERS if register.code in MAIN}
_MOST_COLOURS = 7


def place_of(label: str) -> tuple[int, str]:
    """Sorts formality as a scale, registers as in their scheme, and `undetermined` last."""
    known = (*_FORMALITY, *MAIN, UNDETERMINED)
    return known.index(label) if label in known else -1, label


@dataclass(frozen=True)
class Key:
    name: str
    colour: str


OTHER, UNSURE, ABSENT = Key("other", "#8D96A0"), Key(UNDETERMINED, "#C3C8CE"), Key("unknown", "#D9DDE1")


class Legend:
    """For one column. Its commonest values have a colour each, and the rest share one."""

    def __init__(self, column: str, counts: Mapping[str | None, int]) -> None:
        values = sorted((value for value in counts if value and value != UNDETERMINED), key=lambda v: (-counts[v], v))
        fixed = {"formality": _FORMALITY, "register": _REGISTERS}.get(column, {})
        colours = fixed if set(values) <= set(fixed) else dict(zip(values[:_MOST_COLOURS], COLOURS, strict=False))
        names = _REGISTER_NAMES if column == "register" else {}
        self._keys = {
            value: Key(f"{names[value]} ({value})" if value in names else value, colour)
            for value, colour in colours.items()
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
