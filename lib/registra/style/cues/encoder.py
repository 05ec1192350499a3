"""The cue encoder, which scores with NumPy alone. A vector is a text's habits, then its wording."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from registra.learning.model import Encoder
from registra.learning.reading import load_reading, stored_arrays
from registra.style.cues.finding import Bag, Cues, unpacked
from registra.style.cues.wording import Wording

# The subwords of a sentence tell what it says, and only their rates over many sentences how it is written.
# So wording's share of a cosine grows from nothing to the most between these lengths, in characters.
_SHORT, _LONG, _MOST_WORDING = 150, 1000, 0.6
_FILE = "weights.npz"


class Habits(NamedTuple):
    """The learned part. A text's cues are summed to a unit vector, to which one hidden layer adds its correction."""

    table: np.ndarray
    """A vector for each cue, in int8 `steps`."""
    steps: np.ndarray
    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray

    def vector(self, cues: np.ndarray, weights: np.ndarray) -> np.ndarray:
        summed = _scaled(weights * self.steps.take(cues) @ self.table.take(cues, axis=0).astype(np.float32), 1)
        return summed + np.maximum(summed @ self.hidden + self.hidden_bias, 0) @ self.output


@dataclass(eq=False)
class CueEncoder(Encoder):
    """It reads texts as they are given; the commands normalise them first."""

    kind = "cue-encoder"
    task = "style"
    stored_step = 1 / 256

    cues: Cues
    habits: Habits
    wording: Wording

    def __post_init__(self) -> None:
        self.dimensions = self.habits.table.shape[1] + self.wording.words.shape[1]

    def encode(self, texts: Sequence[str], exact: bool = False) -> np.ndarray:
        """Text by text, so that none affects another's numbers."""
        if isinstance(texts, str):
            raise TypeError("encode takes a list of texts; for one, call encode([text])")
        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        for vector, text, bag in zip(vectors, texts, self.cues.bags(list(texts)), strict=True):
            self._fill(vector, bag, len(text))
        return vectors

    def _fill(self, vector: np.ndarray, bag: Bag, length: int) -> None:
        cues, weights = unpacked(bag)
        habits, share = self.habits.vector(cues, weights), 0.0
        if length > _SHORT:
            of_every_cue = np.zeros(len(self.cues.keys), np.float32)
            of_every_cue[cues] = weights
            if (deviations := self.wording.deviations(of_every_cue)).any():
                share = _MOST_WORDING * min(1, math.log(length / _SHORT, _LONG / _SHORT))
                vector[len(habits) :] = _scaled(deviations, share)
        vector[: len(habits)] = _scaled(habits, 1 - share)

    def write(self, folder: Path) -> Mapping[str, Any]:
        np.savez_compressed(folder / _FILE, keys=self.cues.keys, **self.habits._asdict(), **self.wording._asdict())
        return {"dimensions": self.dimensions, "reading": self.cues.reading.write(folder)}

    @classmethod
    def read(cls, folder: Path, manifest: Mapping[str, Any], device: str) -> Self:
        with stored_arrays(folder / _FILE) as arrays:
            keys, habits = arrays["keys"], Habits(*(arrays[name] for name in Habits._fields))
            wording = Wording(*(arrays[name] for name in Wording._fields))
        return cls(Cues(load_reading(manifest["reading"], folder), keys), habits, wording)


def _scaled(vector: np.ndarray, square: float) -> np.ndarray:
    return vector * math.sqrt(square / float(vector @ vector))
