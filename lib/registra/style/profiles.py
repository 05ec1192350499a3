"""The profile of a group of texts: where its style lies beside that of other groups, and its traits."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from registra.style.traits import TRAITS, Traits, differences

FULL_WEIGHT = 1000
"""A group with more texts than this weighs no more in the average group, or one giant would be the average."""
LEAST_TEXTS = 10
"""Fewer do not show how large their own noise is."""


@dataclass(frozen=True)
class Profile:
    texts: int
    vector: np.ndarray
    """The mean of their style vectors, from which `centred` takes that of the average group."""
    noise: float
    """What drawing only so many texts adds to the vector's squared length."""
    traits: Traits

    @classmethod
    def of_mean(cls, texts: int, mean: np.ndarray, traits: Traits) -> Self:
        """Vectors have unit length, so their variance is what the squared length of their mean lacks of 1."""
        return cls(texts, mean, max(0, 1 - float(mean @ mean)) / max(1, texts - 1), traits)

    @classmethod
    def of_row(cls, row: Mapping[str, Any]) -> Self:
        """From a row of `group_profiles`."""
        traits = {trait.name: row[trait.name] for trait in TRAITS}
        return cls(row["texts"], np.asarray(row["vector"], np.float32), row["noise"], traits)

    def part_of(self, whole: "Profile") -> Self:
        """A month may have too few texts to show their variance, so it takes that of its group."""
        return replace(self, noise=whole.noise * whole.texts / self.texts)

    def centred(self, average: "Profile") -> Self:
        return replace(self, vector=self.vector - average.vector)

    @property
    def distance(self) -> float | None:
        """The vector's length without the noise. None if most of it is noise, so that its direction says little."""
        signal = float(self.vector @ self.vector) - self.noise
        return math.sqrt(signal) if self.texts >= LEAST_TEXTS and signal > max(self.noise, 1e-10) else None


def pooled(profiles: Sequence[Profile], weights: Sequence[int] = ()) -> Profile:
    """The profile of all their texts together, unless `weights` count them otherwise."""
    weights = weights or [profile.texts for profile in profiles]
    shares = np.array(weights, np.float32) / sum(weights)

    def mean(trait: str) -> float | None:
        known = [(one.traits[trait], weight) for one, weight in zip(profiles, weights, strict=True)]
        total = sum(weight for value, weight in known if value is not None)
        return sum(value * weight for value, weight in known if value is not None) / total if total else None

    return Profile(
        sum(profile.texts for profile in profiles),
        shares @ np.stack([profile.vector for profile in profiles]),
        float(shares**2 @ [profile.noise for profile in profiles]),
        {trait.name: mean(trait.name) for trait in TRAITS},
    )


def average_group(groups: Sequence[Profile]) -> Profile:
    return pooled(groups, [min(group.texts, FULL_WEIGHT) for group in groups])


def likeness(one: Profile | None, other: Profile | None) -> float | None:
    """The cosine of two centred profiles, without the pull towards 0 that noise would give smaller groups."""
    if one and other and one.distance and other.distance:
        return float(np.clip(one.vector @ other.vector / (one.distance * other.distance), -1, 1))
    return None


def changes(earlier: Profile | None, later: Profile | None) -> list[str]:
    """How the later texts differ, in words."""
    if not (earlier and later):
        return []
    return differences(later.traits, earlier.traits, 1 / (1 / earlier.texts + 1 / later.texts))
