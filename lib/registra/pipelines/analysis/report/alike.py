"""Which of the largest groups write alike, laid out for the page."""

from dataclasses import dataclass

import numpy as np

from registra.style.comparison import Comparison, Pair

GROUPS_SHOWN, PAIRS_SHOWN = 16, 7


@dataclass(frozen=True)
class Alike:
    comparison: Comparison
    matrix: dict[str, list[float | None]]
    """The likeness of each two groups that can be placed, in an order that keeps similar ones together."""
    closest: list[Pair]
    """The most alike first."""
    moved: list[Pair]
    """Those whose likeness changed most clearly, the clearest first."""


def lay_out(comparison: Comparison) -> Alike:
    pairs = [pair for pair in comparison.pairs() if pair.likeness is not None]
    names = sorted({name for pair in pairs for name in (pair.one, pair.other)})
    square = np.eye(len(names))
    for pair in pairs:
        one, other = names.index(pair.one), names.index(pair.other)
        square[one, other] = square[other, one] = pair.likeness
    order = _around_the_circle(square) if names else []
    matrix = {names[row]: [None if row == column else square[row, column] for column in order] for row in order}
    moved = sorted((pair for pair in pairs if pair.change is not None), key=lambda pair: -pair.clearness)
    return Alike(comparison, matrix, sorted(pairs, key=lambda pair: -(pair.likeness or 0)), moved[:PAIRS_SHOWN])


def _around_the_circle(square: np.ndarray) -> list[int]:
    """By their angle on the two main axes, starting after the widest gap."""
    strengths, axes = np.linalg.eigh(square)
    angles = np.arctan2(*(axes[:, -2:] * np.sqrt(np.abs(strengths[-2:]))).T)
    order = angles.argsort()
    gaps = np.diff(angles[order], append=angles.min() + 2 * np.pi)
    return np.roll(order, -1 - gaps.argmax()).tolist()
