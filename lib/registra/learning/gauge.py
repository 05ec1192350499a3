"""A gauge: linear measures of how a text is written, from the shared reading and the text's characters."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from registra.learning import characters
from registra.learning.head import with_genres
from registra.learning.reading import Layers, Reading, load_reading, stored_arrays
from registra.learning.subwords import SURFACE, opening

# Labelled texts are at most this long, so a longer one is measured on a sample of this size.
SAMPLE_CHARACTERS = 1200
_WINDOWS = 4
_SENTENCE_CHARACTERS = 150
# What is worked out for this many texts is kept for the next gauge.
_BATCH = 1024
_FILE = "gauge.npz"


class Traits(NamedTuple):
    """What a gauge reads. None of it keeps growing with a text's length."""

    table: np.ndarray
    genres: np.ndarray
    shares: np.ndarray
    figures: np.ndarray
    """How rare its subwords are, its length on two scales, and how little it repeats itself."""
    runs: np.ndarray

    def numbers(self) -> np.ndarray:
        return np.concatenate([self.table, self.genres, self.shares, self.figures], dtype=np.float32)


def sample(text: str) -> str:
    """The text on one line; of a long one, windows spread over the part that the reading covers."""
    return _windows(opening(text))


@lru_cache(_BATCH)
def _windows(text: str) -> str:
    if len(text) > SAMPLE_CHARACTERS:
        width = SAMPLE_CHARACTERS // _WINDOWS - 1
        starts = (number * (len(text) - width) // (_WINDOWS - 1) for number in range(_WINDOWS))
        text = " ".join(text[start : start + width] for start in starts)
    return " ".join(text.split())


def traits_of(texts: Sequence[str], reading: Reading, genres: Layers) -> list[Traits]:
    found = []
    for text, read in zip(texts, reading(texts), strict=True):
        shares, figures, runs = _of_characters(sample(text))
        of_genres = with_genres(read.vector, genres)[len(read.vector) :]
        found.append(Traits(read.vector[:-SURFACE], of_genres, shares, np.append(read.vector[-1], figures), runs))
    return found


@lru_cache(_BATCH)
def _of_characters(text: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    runs, length = characters.runs(text), len(text) + 1
    figures = np.array([np.log(length), np.log(min(length, _SENTENCE_CHARACTERS)), len(runs) / length])
    return characters.shares(text), figures, runs


class Weights(NamedTuple):
    """One column for each measure."""

    slopes: np.ndarray
    intercepts: np.ndarray
    rarity: np.ndarray
    """For each hash of a run, in tenths: how much it counts in the text's vector of runs, which has unit length."""
    of_runs: np.ndarray
    """In int8 `steps`."""
    steps: np.ndarray

    def measure(self, text: Traits) -> np.ndarray:
        values = self.rarity.take(text.runs).astype(np.float32)
        of_runs = values @ self.of_runs.take(text.runs, axis=0).astype(np.float32) / np.sqrt(values @ values)
        return text.numbers() @ self.slopes + self.intercepts + of_runs * self.steps


@dataclass(frozen=True, eq=False)
class Gauge:
    reading: Reading
    genres: Layers
    """A copy, so that the gauge answers the same when the register model changes."""
    weights: Weights

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """One row per text and one column per measure. Text by text, so that none affects another's numbers."""
        rows = [self.weights.measure(text) for text in traits_of(texts, self.reading, self.genres)]
        return np.array(rows, np.float32).reshape(len(texts), len(self.weights.steps))

    def pulls(self, text: str, words: Sequence[str]) -> np.ndarray:
        """What each of its words adds to a text's measures, through its runs of characters and its subwords.

        The rest comes from the text as a whole: its length, its punctuation and its genre."""
        weights, [whole, *parts] = self.weights, traits_of([text, *words], self.reading, self.genres)
        norm = np.linalg.norm(weights.rarity[whole.runs].astype(np.float32))
        of_table = weights.slopes[: len(whole.table)]
        # A text's vector is about the sum of its words', over the root of their number.
        rows = [
            weights.rarity[word.runs].astype(np.float32) @ weights.of_runs[word.runs] * weights.steps / norm
            + word.table @ of_table / np.sqrt(len(words))
            for word in parts
        ]
        return np.reshape(rows, (len(words), len(weights.steps)))

    @cached_property
    def version(self) -> str:
        arrays = b"".join(array.tobytes() for array in (*self.genres, *self.weights))
        return hashlib.sha256(self.reading.digest.encode() + arrays).hexdigest()[:12]

    def save(self, folder: Path) -> None:
        arrays = {**self.genres._asdict(), **self.weights._asdict()}
        np.savez_compressed(folder / _FILE, reading=self.reading.write(folder), **arrays)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with stored_arrays(folder / _FILE) as arrays:
            digest, genres = str(arrays["reading"]), Layers.of(arrays)
            weights = Weights(*(arrays[name] for name in Weights._fields))
        return cls(load_reading(digest, folder), genres, weights)
