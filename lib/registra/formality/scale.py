"""Formality as a score from 0 to 1 in any language, and the three labels as bands of it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from registra.learning.gauge import Gauge

LEVELS = {"casual": 0.25, "neutral": 0.58, "formal": 0.83}
"""The score of a typical text of each label."""

# The characters of a sentence and of a passage. The bands of a text in between are in between.
_LENGTHS = (100, 1000)
_RECORD = "scale.json"


class Bands(NamedTuple):
    casual_below: float
    formal_above: float
    blur: float
    """The scale of a score's logistic error."""


@dataclass(frozen=True, eq=False)
class Scale:
    gauge: Gauge
    lines: Mapping[str, Sequence[float]]
    """For each language that it reads, the slope and the offset that put its web pages where French ones are."""
    of_sentences: Bands
    of_passages: Bands

    def scores(self, texts: Sequence[str], languages: Sequence[str | None]) -> np.ndarray:
        return self.aligned(self.gauge(texts)[:, 0], languages)

    def aligned(self, measures: np.ndarray, languages: Sequence[str | None]) -> np.ndarray:
        lines = np.array([self.lines.get(language or "", (1, 0)) for language in languages]).reshape(-1, 2)
        return _within_bounds(measures * lines[:, 0] + lines[:, 1])

    def probabilities(self, scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Of each label in LEVELS: that the true score is in its band."""
        ends = zip(self.of_sentences, self.of_passages, strict=True)
        return band_probabilities(scores, *(np.interp(np.log1p(lengths), np.log(_LENGTHS), each) for each in ends))

    def save(self, folder: Path) -> None:
        self.gauge.save(folder)
        record = {"lines": self.lines, "of_sentences": self.of_sentences, "of_passages": self.of_passages}
        (folder / _RECORD).write_text(json.dumps(record) + "\n")

    @classmethod
    def load(cls, folder: Path) -> Self:
        record = json.loads((folder / _RECORD).read_bytes())
        return cls(Gauge.load(folder), record["lines"], Bands(*record["of_sentences"]), Bands(*record["of_passages"]))


def band_probabilities(scores: np.ndarray, casual_below: Any, formal_above: Any, blur: Any) -> np.ndarray:
    """The fields of `Bands` come as numbers, or as arrays with one for each score."""
    below = 0.5 + 0.5 * np.tanh(np.array([casual_below - scores, formal_above - scores]) / (2 * blur))
    return np.diff(below, axis=0, prepend=0, append=1).T


def _within_bounds(scores: np.ndarray, margin: float = 0.1) -> np.ndarray:
    """Unchanged but for the ends, which bend towards 0 and 1, so that extreme texts keep their order."""
    middle = scores.clip(margin, 1 - margin)
    return middle + margin * np.tanh((scores - middle) / margin)
