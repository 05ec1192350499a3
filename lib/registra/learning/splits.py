"""The one splitter of labelled texts. It is stratified, ignores the order of rows, and keeps copies together."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from registra.text.plain import checksum, plain


def lot(text: str, seed: int) -> str:
    """What texts are shuffled by. Copies draw the same lot."""
    return checksum(f"{seed} {plain(text)}")


def deal(texts: Sequence[str], strata: Sequence[str], turns: Sequence[str], seed: int) -> list[str]:
    """The split of each text. A stratum is dealt out in `turns`, so a small one still reaches the first of them."""
    return [turns[rank % len(turns)] for rank, _ in _ranks(texts, strata, seed)]


def places(texts: Sequence[str], strata: Sequence[str], seed: int) -> np.ndarray:
    """A place between 0 and 1 for each text, evenly spaced in its stratum: any range is a stratified sample."""
    return np.array([(rank + 0.5) / size for rank, size in _ranks(texts, strata, seed)])


def _ranks(texts: Sequence[str], strata: Sequence[str], seed: int) -> list[tuple[int, int]]:
    """Each text's rank in its shuffled stratum, and the size of that stratum. Copies count as one text."""
    lots = [lot(text, seed) for text in texts]
    sizes: Counter[str] = Counter()
    ranked = {}
    for drawn, stratum in sorted(zip(lots, strata, strict=True)):
        if drawn not in ranked:
            ranked[drawn] = sizes[stratum], stratum
            sizes[stratum] += 1
    return [(rank, sizes[stratum]) for rank, stratum in map(ranked.__getitem__, lots)]
