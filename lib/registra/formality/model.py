"""The formality classifier: the network for French, and the scale for other languages."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from registra.formality.inputs import Inputs
from registra.formality.network import Network
from registra.formality.scale import LEVELS
from registra.learning.model import FeatureClassifier, Prediction, probability_matrix
from registra.learning.subwords import can_read
from registra.learning.task import UNDETERMINED

LANGUAGE = "fr"


@dataclass
class FormalityModel(FeatureClassifier):
    kind = "formality"
    task = "formality"

    inputs: Inputs
    network: Network

    def __post_init__(self) -> None:
        self.classes = self.network.classes
        # The scale knows the three usual labels, and none of a user's own.
        self.scale = self.inputs.scale if set(self.classes) == LEVELS.keys() else None
        self.only_language = None if self.scale else LANGUAGE

    def probabilities(self, batch: pa.Table) -> np.ndarray:
        return probability_matrix(self.classify(batch), self.classes).astype(np.float32)

    def classify(self, batch: pa.Table) -> list[Prediction]:
        texts, languages = batch["text"].to_pylist(), batch["language"].to_pylist()
        found = self._by_scale(batch)
        if french := [row for row, text in enumerate(texts) if languages[row] == LANGUAGE and text and text.strip()]:
            features = pa.table(self.inputs.columns([texts[row] for row in french]))
            found |= dict(zip(french, self.network.classify(features), strict=True))
        return [found.get(row) or Prediction(UNDETERMINED, [], None, {}) for row in range(batch.num_rows)]

    def _by_scale(self, batch: pa.Table) -> dict[int, Prediction]:
        """By row. A text that is too short to identify is read too."""
        if self.scale is None:
            return {}
        rows = np.flatnonzero(can_read(batch, {None, *self.scale.lines} - {LANGUAGE}))
        texts, languages = (batch[name].take(rows).to_pylist() for name in ("text", "language"))
        scores = self.scale.scores(texts, languages)
        probabilities = self.scale.probabilities(scores, np.array([len(text) for text in texts])).round(4).tolist()
        found = {}
        for row, score, values in zip(rows.tolist(), scores.round(4).tolist(), probabilities, strict=True):
            by_label = dict(zip(LEVELS, values, strict=True))
            label = max(by_label, key=by_label.__getitem__)
            found[row] = Prediction(label, [label], by_label[label], {c: by_label[c] for c in self.classes}, score)
        return found

    def write(self, folder: Path) -> Mapping[str, Any]:
        self.inputs.save(folder)
        return self.network.write(folder)

    @classmethod
    def read(cls, folder: Path, manifest: Mapping[str, Any], device: str) -> Self:
        return cls(Inputs.load(folder), Network.read(folder, manifest, device))
