"""The one model interface: texts in, probabilities or vectors out; save and load."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pyarrow as pa

from registra.errors import RegistraError
from registra.learning.task import UNDETERMINED, Answer
from registra.outputs import Location, check_folder, whole_folder
from registra.text.language import identify_languages

FORMAT_VERSION = 2
MANIFEST = "model.json"
OPTIONAL = ("score", "reason")
"""The fields of a `Prediction` that only some tasks fill."""


@dataclass(frozen=True)
class Prediction:
    """A text that the model cannot read is `undetermined`, with no confidence and no probabilities."""

    label: str
    labels: list[str]
    confidence: float | None
    probabilities: dict[str, float]
    score: float | None = None
    """The answer of a task whose answer is a number, or the text's place on a scale of labels."""
    reason: str | None = None
    """The rule that decided the label, if one did."""

    def fields(self) -> dict[str, Any]:
        """As commands print it and MLflow serves it. `score` and `reason` are left out where there is none."""
        return {name: value for name, value in vars(self).items() if name not in OPTIONAL or value is not None}


def probability_matrix(predictions: Sequence[Prediction], classes: Sequence[str]) -> np.ndarray:
    """One row per prediction and one column per class; a row of NaN for a text that was not read."""
    rows = [[each.probabilities.get(label, np.nan) for label in classes] for each in predictions]
    return np.reshape(rows, (-1, len(classes)))


class Model:
    """Stored as a folder: a JSON manifest beside weights in a format that runs no code."""

    kind: ClassVar[str]
    """The stored name of the class, which a task's `kinds` or an entry point leads back to."""
    task: str
    answer: Answer

    def write(self, folder: Path) -> Mapping[str, Any]:
        """Write the weights, if there are any, and return the rest of the state for the manifest."""
        return {}

    @classmethod
    def read(cls, folder: Path, manifest: Mapping[str, Any], device: str) -> Self:
        """The inverse of `write`. `device` is `cpu` or `cuda:N`."""
        return cls()

    def save(self, folder: str | Path) -> Path:
        with model_folder(folder) as draft:
            manifest = {"format_version": FORMAT_VERSION, "kind": self.kind, "task": self.task, **self.write(draft)}
            (draft / MANIFEST).write_text(json.dumps(manifest, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
        return Path(folder).expanduser()

    @classmethod
    def load(cls, folder: str | Path, device: str = "cpu") -> Self:
        return cls.read(Path(folder), read_manifest(Path(folder)), device)


class Classifier(Model, ABC):
    answer = Answer.ONE_LABEL
    classes: tuple[str, ...]
    """The columns of `probabilities`, in order."""
    reads: tuple[str, ...] = ("text", "language")
    """The columns of a batch that the model needs."""
    only_language: str | None = None
    """If it is made for one language, the segments in others are passed over and get no label."""

    @abstractmethod
    def probabilities(self, batch: pa.Table) -> np.ndarray:
        """One row per text and one column per class; a row of NaN for a text that the model cannot read."""

    def decide(self, probabilities: np.ndarray) -> list[list[str]]:
        """For each row, the labels that apply, the main one first; none means undetermined. Never given NaN."""
        if self.answer == Answer.SEVERAL_LABELS:
            return [[self.classes[at] for at in np.argsort(-row) if row[at] >= 0.5] for row in probabilities]
        return [[self.classes[best]] for best in probabilities.argmax(axis=1)]

    def classify(self, batch: pa.Table) -> list[Prediction]:
        predictions = [Prediction(UNDETERMINED, [], None, {}) for _ in range(batch.num_rows)]
        if not predictions:
            return predictions
        probabilities = np.asarray(self.probabilities(batch))
        if probabilities.shape != (expected := (batch.num_rows, len(self.classes))):
            raise RegistraError(
                f"{type(self).__name__}.probabilities gave the shape {probabilities.shape}, "
                f"where a row for each text and a column for each class make {expected}"
            )
        readable = np.flatnonzero(~np.isnan(probabilities).any(axis=1))
        # Rounded, so that a text gets the same numbers whatever batch it is in.
        rounded = probabilities[readable].astype(np.float64).round(4).tolist()
        for row, values, labels in zip(readable, rounded, self.decide(probabilities[readable]), strict=True):
            by_class = dict(zip(self.classes, values, strict=True))
            confidence = by_class[labels[0]] if labels else max(values)
            predictions[row] = Prediction(labels[0] if labels else UNDETERMINED, labels, confidence, by_class)
        return predictions

    def predict(self, texts: Sequence[str], languages: Sequence[str | None] | None = None) -> list[Prediction]:
        """Label texts. Their languages are identified unless given."""
        if isinstance(texts, str):
            raise TypeError("predict takes a list of texts; for one, call predict([text])")
        found = identify_languages(texts) if languages is None else languages
        columns = {"text": pa.array(texts, pa.string()), "language": pa.array(found, pa.string())}
        return self.classify(pa.table(columns))


class Features(Protocol):
    """Named numbers that describe a text."""

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def version(self) -> str:
        """Equal versions give equal numbers."""

    def columns(self, texts: Sequence[str]) -> dict[str, np.ndarray]: ...


class FeatureClassifier(Classifier):
    """Labels the texts in its task's language in two steps, and any others as it likes.

    A lake stores the output of `inputs` once, and applies each new `network` to it."""

    inputs: Features
    network: Classifier


class Encoder(Model, ABC):
    answer = Answer.VECTOR
    dimensions: int
    stored_step: float | None = None
    """A table may round its numbers to multiples of this."""

    @abstractmethod
    def encode(self, texts: Sequence[str], exact: bool = False) -> np.ndarray:
        """One float32 vector of unit length per text. `exact` rules out faster arithmetic of lower precision."""


def check_model_folder(output: Location, inputs: Iterable[Location | None] = ()) -> None:
    """Before training: refuse a folder unless it is new, empty or holds an earlier model."""
    check_folder(output, inputs, known=_holds_model)


def model_folder(output: Location) -> AbstractContextManager[Path]:
    """A folder to write a model in, which then replaces the one in `output`. Half a model never loads."""
    return whole_folder(output, last=MANIFEST, known=_holds_model)


def _holds_model(folder: Path) -> bool:
    try:
        return {"kind", "task"} <= read_manifest(folder).keys()
    except RegistraError:
        return False


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        stored_version = manifest["format_version"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise RegistraError(f"{folder} is not a Registra model: its {MANIFEST} is missing or damaged") from error
    if stored_version > FORMAT_VERSION:
        raise RegistraError(
            f"{folder} has model format {stored_version} and this release reads up to {FORMAT_VERSION}: "
            "upgrade Registra"
        )
    return manifest


def needs_torch(folder: Path) -> bool:
    """Only such a model uses a device. torch is slow to import, and an extra."""
    return any(folder.rglob("*.safetensors"))


def model_version(folder: Path) -> str:
    """A hash of the stored model, the same wherever the folder is copied."""
    digest = hashlib.sha256()
    for path in sorted(path for path in folder.rglob("*") if path.is_file() and not path.name.startswith(".")):
        with path.open("rb") as file:
            digest.update(path.relative_to(folder).as_posix().encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]
