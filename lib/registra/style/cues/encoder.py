"""The cue encoder, which scores with NumPy alone. A vector is a text's habits, then its wording."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from registra.learning.model import Encoder
from registra.learning.reading import load_reading, stored_arrays
from registra.style.cues.finding import Cues, Found
from registra.style.cues.wording import Wording

# The subwords of a sentence tell what it says, and only their rates over many sentences how it is written.
# So wording's share of a cosine grows from nothing to the most between these lengths, in characters.
_SHORT, _LONG, _MOST_WORDING = 150, 1000, 0.6
# No smaller than any batch of labelling, whose reading is then at hand whole.
_BATCH = 2048
_FILE = "weights.npz"


class Habits(NamedTuple):
    """The learned part. A text's cues are summed to a unit vector, to which one hidden layer adds its correction."""

    table: np.ndarray
    """A vector for each cue, in int8 `steps`."""
    steps: np.ndarray
    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray

    def float_table(self) -> np.ndarray:
        return self.table * self.steps[:, None]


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
        self._table = self.habits.float_table()

    def encode(self, texts: Sequence[str], exact: bool = False) -> np.ndarray:
        if isinstance(texts, str):
            raise TypeError("encode takes a list of texts; for one, call encode([text])")
        vectors, texts = np.empty((len(texts), self.dimensions), np.float32), list(texts)
        for start in range(0, len(texts), _BATCH):
            vectors[start : start + _BATCH] = self._vectors(texts[start : start + _BATCH])
        return vectors

    def _vectors(self, texts: Sequence[str]) -> np.ndarray:
        """In float64, so that how a product over the batch rounds does not show in the result."""
        found, network = Found.of(self.cues.bags(texts)), self.habits
        summed = _unit(found.sums(self._table))
        habits = summed + np.maximum(summed @ network.hidden + network.hidden_bias, 0) @ network.output
        lengths = np.array([len(text) for text in texts]).clip(_SHORT, _LONG)
        wording = self.wording.deviations(found.only((lengths > _SHORT).take(found.texts)))
        shares = _MOST_WORDING * np.log(lengths / _SHORT) / np.log(_LONG / _SHORT) * wording.any(axis=1)
        return np.hstack([_unit(habits) * np.sqrt(1 - shares)[:, None], _unit(wording) * np.sqrt(shares)[:, None]])

    def write(self, folder: Path) -> Mapping[str, Any]:
        np.savez_compressed(folder / _FILE, keys=self.cues.keys, **self.habits._asdict(), **asdict(self.wording))
        return {"dimensions": self.dimensions, "reading": self.cues.reading.write(folder)}

    @classmethod
    def read(cls, folder: Path, manifest: Mapping[str, Any], device: str) -> Self:
        with stored_arrays(folder / _FILE) as arrays:
            keys, habits = arrays["keys"], Habits(*(arrays[name] for name in Habits._fields))
            wording = Wording(arrays["words"], arrays["rates"])
        return cls(Cues(load_reading(manifest["reading"], folder), keys), habits, wording)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)
