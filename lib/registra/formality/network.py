"""A trained network over named feature columns. It scores with ONNX Runtime, without torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnxruntime
import pyarrow as pa

from registra.errors import RegistraError
from registra.formality.inputs import SCALE_SCORE
from registra.formality.scale import LEVELS
from registra.learning.model import Classifier, Prediction, probability_matrix

WEIGHTS = "network.onnx"


def feature_matrix(table: pa.Table, columns: tuple[str, ...]) -> np.ndarray:
    """The columns side by side, with NaN for null."""
    return np.stack([table[name].to_numpy() for name in columns], axis=1, dtype=np.float32)


@dataclass(frozen=True)
class Network(Classifier):
    kind = "formality-network"
    task = "formality"

    graph: bytes = field(repr=False)
    """An ONNX graph from `features` to probabilities."""
    classes: tuple[str, ...]
    reads: tuple[str, ...] = field()
    undetermined_below: float

    def probabilities(self, batch: pa.Table) -> np.ndarray:
        features = feature_matrix(batch, self.reads)
        (probabilities,) = _session(self.graph).run(None, {"features": features})
        probabilities[np.isnan(features).any(axis=1)] = np.nan
        return probabilities

    def decide(self, probabilities: np.ndarray) -> list[list[str]]:
        sure = probabilities.max(axis=1) >= self.undetermined_below
        return [labels if keep else [] for labels, keep in zip(super().decide(probabilities), sure, strict=True)]

    def classify(self, batch: pa.Table) -> list[Prediction]:
        """With the three usual labels, the score is their expected level, or the mean of that and the scale's score."""
        predictions = super().classify(batch)
        if set(self.classes) != LEVELS.keys():
            return predictions
        scores = probability_matrix(predictions, list(LEVELS)) @ list(LEVELS.values())
        if SCALE_SCORE in self.reads:
            scores = (scores + batch[SCALE_SCORE].to_numpy()) / 2
        return [
            replace(each, score=score) if each.probabilities else each
            for each, score in zip(predictions, scores.round(4).tolist(), strict=True)
        ]

    def write(self, folder: Path) -> Mapping[str, Any]:
        (folder / WEIGHTS).write_bytes(self.graph)
        return {"classes": self.classes, "undetermined_below": self.undetermined_below, "features": self.reads}

    @classmethod
    def read(cls, folder: Path, manifest: Mapping[str, Any], device: str) -> Self:
        try:
            graph = (folder / WEIGHTS).read_bytes()
            _session(graph)
        except Exception as error:  # ONNX Runtime's errors have no base class of their own.
            raise RegistraError(f"{folder / WEIGHTS} is missing or damaged: copy the model again") from error
        return cls(graph, tuple(manifest["classes"]), tuple(manifest["features"]), manifest["undetermined_below"])


# Kept outside the network, which has to pickle.
@lru_cache(maxsize=4)
def _session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
