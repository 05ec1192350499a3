"""Wording: how much more or less a text uses its language's commonest subwords than the web does.

This is Burrows's Delta as a cosine, the usual measure of stylometry."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from registra.style.cues.finding import Bag, Cues, Found

WORDS = 128
# The mean root of a Poisson count is close to its mean over the root of that mean plus this.
_POISSON = 0.6


@dataclass(frozen=True, eq=False)
class Wording:
    """One row per language, and one column per dimension."""

    words: np.ndarray
    """The numbers of cues."""
    rates: np.ndarray
    """Each one's share among its row's on the web."""

    @classmethod
    def fit(cls, cues: Cues, commonest: Sequence[np.ndarray], bags: Sequence[Sequence[Bag]]) -> Self:
        """For each language, the keys of its WORDS commonest subwords, and its texts."""
        words, rates = cues.numbers(_aligned(commonest)), []
        for own, found in zip(words, map(Found.of, bags), strict=True):
            counts = np.bincount(found.cues, found.weights**2, len(cues.keys))[own]
            rates.append(counts / counts.sum())
        return cls(words, np.array(rates, np.float32))

    def deviations(self, found: Found) -> np.ndarray:
        """One row per text, of zeros if it has none of the words. Its language is the one whose words it uses most."""
        is_word, votes, columns = self._by_cue
        found = found.only(is_word.take(found.cues, mode="clip"))
        languages = found.sums(votes).argmax(axis=1)
        roots = np.zeros((found.size, WORDS + 1))
        roots[found.texts, columns[found.cues, languages[found.texts]]] = found.weights
        roots = roots[:, :WORDS]
        counts = self.rates[languages] * (np.square(roots).sum(axis=1, keepdims=True) + 1)
        usual = counts / np.sqrt(counts + _POISSON)
        return roots - usual * ((roots * usual).sum(axis=1) / np.square(usual).sum(axis=1))[:, None]

    @cached_property
    def _by_cue(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whether any language has the cue; and for each language, its vote and its column, or one past the last."""
        shape, place = (self.words.max() + 2, len(self.words)), (self.words, np.arange(len(self.words))[:, None])
        votes, columns = np.zeros(shape, np.float32), np.full(shape, WORDS, np.uint8)
        votes[place], columns[place] = np.sqrt(self.rates), np.arange(WORDS)
        return votes.max(axis=1) > 0, votes, columns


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
