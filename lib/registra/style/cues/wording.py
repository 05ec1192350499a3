"""Wording: how much more or less a text uses its language's commonest subwords than the web does.

This is Burrows's Delta as a cosine, the usual measure of stylometry."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from registra.style.cues.finding import Bag, Cues, unpacked

WORDS = 128
# The mean root of a Poisson count is close to its mean over the root of that mean plus this.
_POISSON = 0.6


class Wording(NamedTuple):
    """One row per language, and one column per dimension."""

    words: np.ndarray
    """The numbers of cues."""
    rates: np.ndarray
    """Each one's share among its row's on the web."""

    @classmethod
    def fit(cls, cues: Cues, commonest: Sequence[np.ndarray], bags: Sequence[Sequence[Bag]]) -> Self:
        """For each language, the keys of its WORDS commonest subwords, and its texts."""
        words, rates = cues.numbers(_aligned(commonest)), []
        for own, texts in zip(words, bags, strict=True):
            found, weights = unpacked(np.concatenate(texts))
            counts = np.bincount(found, weights**2, len(cues.keys))[own]
            rates.append(counts / counts.sum())
        return cls(words, np.array(rates, np.float32))

    def deviations(self, weights: np.ndarray) -> np.ndarray:
        """From the weight of every cue in a text. Its language is the one whose subwords it uses most."""
        by_language = weights.take(self.words)
        language = np.einsum("ij,ij->i", by_language, np.sqrt(self.rates)).argmax()
        found = by_language[language]
        counts = self.rates[language] * (found @ found + 1)
        usual = counts / np.sqrt(counts + _POISSON)
        return found - usual * (found @ usual / (usual @ usual))


def _aligned(commonest: Sequence[np.ndarray]) -> np.ndarray:
    """A subword takes the same column wherever it can, so that mistaking a language for its neighbour costs little."""
    users = defaultdict(list)
    for language, keys in enumerate(commonest):
        for key in keys.tolist():
            users[key].append(language)
    columns = np.zeros((len(commonest), WORDS), np.int32)
    for key in sorted(users, key=lambda key: -len(users[key])):
        waiting = np.array(users[key])
        while len(waiting):
            is_free = columns[waiting] == 0
            column = is_free.sum(axis=0).argmax()
            columns[waiting[is_free[:, column]], column] = key
            waiting = waiting[~is_free[:, column]]
    return columns
