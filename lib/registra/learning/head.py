"""A small model over the shared reading, for any labels or for a number. Scoring needs only NumPy."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from registra.learning.calibration import Blend
from registra.learning.model import Classifier, Prediction
from registra.learning.reading import Layers, Reading, ReadText, load_reading, stored_arrays
from registra.learning.subwords import SURFACE, Ngrams, can_read
from registra.learning.task import UNDETERMINED, Answer

_WEIGHTS = "weights.npz"


class Linear(NamedTuple):
    """Ridge regression on a text's vector and genres, which hold in any language."""

    slopes: np.ndarray
    intercepts: np.ndarray


@dataclass(frozen=True)
class Calibration:
    """For one group of languages. The blend calibrates each class against the rest."""

    blend: Blend
    sharpness: float | None = None
    """For one label a text: the probabilities are raised to this power, and made to sum to 1."""
    nearness: Blend | None = None
    """For a number: from `nearness_clues` to the probability that the estimate is near the truth."""

    def __call__(self, evidence: np.ndarray) -> np.ndarray:
        if self.sharpness is None:
            return self.blend(evidence)
        raised = self.blend(evidence).clip(1e-12) ** self.sharpness
        return raised / raised.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Choice:
    """From probabilities to labels."""

    cutoffs: Sequence[float] = ()
    """By class, the probability that speaks neither for it nor against it. A rare class has a lower one.

    With one label a text, `undetermined` has one too, the last, if some training texts fit no class."""
    least_lead: float = 0
    least_confidence: float = 0

    def leads(self, probabilities: np.ndarray) -> np.ndarray:
        """For one label a text: the probabilities with those of rare classes raised, summing to 1 again."""
        no_class = 1 - probabilities.sum(axis=1, keepdims=True)
        raised = np.hstack([probabilities, no_class])[:, : len(self.cutoffs)] / self.cutoffs
        return raised / raised.sum(axis=1, keepdims=True)

    def applies(self, probabilities: np.ndarray, answer: Answer) -> np.ndarray:
        if answer == Answer.SEVERAL_LABELS:
            return probabilities >= np.maximum(self.cutoffs, self.least_confidence)
        leads = self.leads(probabilities)
        is_best = np.arange(probabilities.shape[1]) == leads.argmax(axis=1, keepdims=True)
        is_clear = leads.max(axis=1, keepdims=True) >= self.least_lead
        return is_best & is_clear & (probabilities >= self.least_confidence)


class Scale(NamedTuple):
    """The numbers that a head was trained on. It works in deviations from their mean."""

    mean: float
    deviation: float
    lowest: float
    highest: float

    def numbers(self, deviations: np.ndarray) -> np.ndarray:
        return (self.mean + self.deviation * deviations).clip(self.lowest, self.highest)


@dataclass(eq=False)
class Head(Classifier):
    kind = "head"

    task: str
    answer: Answer = field()  # Without the default that other classifiers have.
    classes: tuple[str, ...]
    reading: Reading
    genres: Layers
    """A copy, so that the head answers the same when the shipped models change."""
    linear: Linear
    ngrams: Ngrams
    languages: Sequence[str | None]
    """Those that it reads. None stands for a text whose language is not known."""
    trained_on: Sequence[str | None]
    """Those with enough labels for the n-grams to count."""
    calibrations: Sequence[Calibration]
    """For the other languages, then for those trained on."""
    choice: Choice
    scale: Scale | None = None

    def probabilities(self, batch: pa.Table) -> np.ndarray:
        """With one label a text, what is missing from a row's sum is the probability that no class fits."""
        result = np.full((batch.num_rows, len(self.classes)), np.nan)
        for rows, calibration, evidence, _ in self._evidence(batch):
            result[rows] = calibration(evidence)[:, : len(self.classes)]
        return result

    def decide(self, probabilities: np.ndarray) -> list[list[str]]:
        chosen = map(np.flatnonzero, self.choice.applies(probabilities, self.answer))
        ranked = (columns[np.argsort(-row[columns])] for columns, row in zip(chosen, probabilities, strict=True))
        return [[self.classes[column] for column in columns] for columns in ranked]

    def classify(self, batch: pa.Table) -> list[Prediction]:
        if self.scale is None:
            return super().classify(batch)
        predictions = [Prediction(UNDETERMINED, [], None, {}) for _ in range(batch.num_rows)]
        for rows, calibration, evidence, vectors in self._evidence(batch):
            assert calibration.nearness
            deviations = calibration.blend.logits(evidence)[:, 0]
            confidences = calibration.nearness(nearness_clues(deviations, vectors))[:, 0].round(4).tolist()
            for row, number, confidence in zip(rows, self.scale.numbers(deviations), confidences, strict=True):
                if confidence >= self.choice.least_confidence:
                    predictions[row] = Prediction(f"{number:.7g}", [], confidence, {}, float(f"{number:.7g}"))
                else:
                    predictions[row] = Prediction(UNDETERMINED, [], confidence, {})
        return predictions

    def _evidence(self, batch: pa.Table) -> Iterator[tuple[np.ndarray, Calibration, np.ndarray, np.ndarray]]:
        """For each group of languages: its readable rows, its calibration, their evidence and their vectors."""
        readable = np.flatnonzero(can_read(batch, self.languages))
        languages, texts = batch["language"].to_pylist(), batch["text"].to_pylist()
        read = dict(zip(readable, self.reading([texts[row] for row in readable]), strict=True))
        for is_trained_on, calibration in enumerate(self.calibrations):
            if rows := [row for row in readable if (languages[row] in self.trained_on) == is_trained_on]:
                evidence = np.array([self._scores(read[row], is_trained_on) for row in rows])
                yield np.array(rows), calibration, evidence, np.array([read[row].vector for row in rows])

    def _scores(self, text: ReadText, is_trained_on: int) -> list[np.ndarray]:
        of_vector = with_genres(text.vector, self.genres) @ self.linear.slopes + self.linear.intercepts
        return [of_vector, self.ngrams.scores(text.counts, language=0)] if is_trained_on else [of_vector]

    def write(self, folder: Path) -> Mapping[str, Any]:
        np.savez_compressed(
            folder / _WEIGHTS, **self.genres._asdict(), **self.linear._asdict(), **self.ngrams._asdict()
        )
        return {
            "answer": self.answer,
            "classes": self.classes,
            "reading": self.reading.write(folder),
            "languages": self.languages,
            "trained_on": self.trained_on,
            "calibrations": [asdict(each) for each in self.calibrations],
            "choice": asdict(self.choice),
            "scale": self.scale and self.scale._asdict(),
        }

    @classmethod
    def read(cls, folder: Path, manifest: Mapping[str, Any], device: str) -> Self:
        with stored_arrays(folder / _WEIGHTS) as arrays:
            genres = Layers.of(arrays)
            linear = Linear(*(arrays[name] for name in Linear._fields))
            ngrams = Ngrams(*(arrays[name] for name in Ngrams._fields))
        calibrations = [
            Calibration(Blend(**each["blend"]), each["sharpness"], each["nearness"] and Blend(**each["nearness"]))
            for each in manifest["calibrations"]
        ]
        return cls(
            manifest["task"],
            Answer(manifest["answer"]),
            tuple(manifest["classes"]),
            load_reading(manifest["reading"], folder),
            genres,
            linear,
            ngrams,
            manifest["languages"],
            manifest["trained_on"],
            calibrations,
            Choice(**manifest["choice"]),
            manifest["scale"] and Scale(**manifest["scale"]),
        )


def with_genres(vector: np.ndarray, genres: Layers) -> np.ndarray:
    """A text's vector, then the root of each genre's probability, which keeps a faint genre from vanishing."""
    return np.concatenate([vector, np.sqrt(0.5 + 0.5 * np.tanh(genres.logits(vector) / 2))])


def nearness_clues(deviations: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The evidence on whether an estimate is near the truth: the estimate, how extreme it is, and the text's length."""
    return np.stack([deviations, np.abs(deviations), vectors[:, -SURFACE]], axis=1)[:, :, None]
