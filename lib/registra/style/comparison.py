"""Which groups write alike, and how that has changed, from the rows of `group_profiles`."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate, combinations
from typing import Any

from registra.style.profiles import Profile, changes, likeness, pooled

MOST_PERIODS = 12
_LEAST_CHANGE = 0.05
# From a month such as 2024-03 to the name of its period, the finest first.
_PERIODS: tuple[Callable[[str], str], ...] = (
    lambda month: month,
    lambda month: f"{month[:4]} Q{(int(month[5:]) + 2) // 3}",
    lambda month: month[:4],
)


@dataclass(frozen=True)
class Group:
    name: str
    profile: Profile
    apart: list[str]
    periods: dict[str, Profile]
    earlier: Profile | None
    later: Profile | None
    """Its texts before the comparison's `turn`, and from then on."""

    @property
    def changes(self) -> list[str]:
        return changes(self.earlier, self.later)


@dataclass(frozen=True)
class Pair:
    """Two groups' likeness, which is None where either is too small or too near the average to tell."""

    one: str
    other: str
    likeness: float | None
    periods: dict[str, float | None]
    earlier: float | None
    later: float | None
    chance: float
    """A change that the noise of the four profiles would seldom exceed."""

    @property
    def change(self) -> float | None:
        return None if self.earlier is None or self.later is None else self.later - self.earlier

    @property
    def clearness(self) -> float:
        """Above 1, the change is more than chance."""
        return abs(self.change or 0) / max(self.chance, _LEAST_CHANGE)


@dataclass(frozen=True)
class Comparison:
    groups: list[Group]
    """The largest first."""
    periods: list[str]
    turn: str | None
    """The month that parts the dated texts most evenly into earlier and later ones."""

    def pairs(self) -> list[Pair]:
        return [self.pair(one, other) for one, other in combinations(self.groups, 2)]

    def pair(self, one: Group, other: Group) -> Pair:
        periods = {name: self._likeness(one.periods.get(name), other.periods.get(name)) for name in self.periods}
        halves = self._likeness(one.earlier, other.earlier), self._likeness(one.later, other.later)
        # Noise turns a profile by about the root of its share, and only a part of that is towards the other one.
        four = filter(None, (one.earlier, one.later, other.earlier, other.later))
        chance = math.sqrt(sum(half.noise / half.distance**2 for half in four if half.distance))
        return Pair(one.name, other.name, self._likeness(one.profile, other.profile), periods, *halves, chance)

    def closest(self, group: Group) -> tuple[str, float] | None:
        """The other group that is most like it, and their likeness."""
        others = {one.name: self._likeness(group.profile, one.profile) for one in self.groups if one is not group}
        return max(((name, at) for name, at in others.items() if at is not None), key=lambda one: one[1], default=None)

    def _likeness(self, one: Profile | None, other: Profile | None) -> float | None:
        """Two groups alone lie on opposite sides of their average, however they write."""
        return likeness(one, other) if len(self.groups) > 2 else None


def compare(rows: Iterable[Mapping[str, Any]], grouped_by: str, top: int) -> Comparison:
    """The `top` largest groups of one kind."""
    own = [row for row in rows if row["grouped_by"] == grouped_by]
    wholes = sorted((row for row in own if not row["month"]), key=lambda row: (-row["texts"], row["name"]))[:top]
    months: dict[str, dict[str, Profile]] = {row["name"]: {} for row in wholes}
    sizes: Counter[str] = Counter()
    for row in own:
        if row["month"] and row["name"] in months:
            months[row["name"]][row["month"]] = Profile.of_row(row)
            sizes[row["month"]] += row["texts"]
    period_of = next((named for named in _PERIODS if len({*map(named, sizes)}) <= MOST_PERIODS), _PERIODS[-1])
    turn = _turn(sizes)

    def group(row: Mapping[str, Any]) -> Group:
        dated = months[row["name"]]
        halves = _pooled_by(dated, lambda month: "later" if month >= turn else "earlier") if turn else {}
        periods = _pooled_by(dated, period_of)
        return Group(row["name"], Profile.of_row(row), row["apart"], periods, *map(halves.get, ("earlier", "later")))

    return Comparison([*map(group, wholes)], sorted({*map(period_of, sizes)}), turn)


def _turn(sizes: Counter[str]) -> str | None:
    months = sorted(sizes)
    before = dict(zip(months[1:], accumulate(sizes[month] for month in months), strict=False))
    return min(before, key=lambda month: abs(2 * before[month] - sizes.total()), default=None)


def _pooled_by(months: Mapping[str, Profile], period_of: Callable[[str], str]) -> dict[str, Profile]:
    periods = defaultdict(list)
    for month in sorted(months):
        periods[period_of(month)].append(months[month])
    return {period: pooled(profiles) for period, profiles in periods.items()}
