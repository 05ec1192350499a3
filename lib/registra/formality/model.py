"""The formality classifier: French texts to inputs, inputs to probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from registra.formality.inputs import Inputs
from registra.formality.network import Network
from registra.learning.model import FeatureClassifier

LANGUAGE = "fr"


@dataclass
class FormalityModel(FeatureClassifier):
    kind = "formality"
    task = "formality"

    inputs: Inputs
    network: Network

    def __post_init__(self) -> None:
        self.classes = self.network.classes

    def probabilities(self, batch: pa.Table) -> np.ndarray:
        texts, languages = batch["text"].to_pylist(), batch["language"].to_pylist()
        french = [row for row, text in enumerate(texts) if languages[row] == LANGUAGE and text and not text.isspace()]
        probabilities = np.full((batch.num_rows, len(self.classes)), np.nan, np.float32)
        probabilities[french] = self.network.probabilities(pa.table(self.inputs.columns([texts[r] for r in french])))
        return probabilities

    def decide(self, probabilities: np.ndarray) -> list[list[str]]:
        return self.network.decide(probabilities)

    def write(self, folder: Path) -> Mapping[str, Any]:
        self.inputs.save(folder)
        return self.network.write(folder)

    @classmethod
    def read(cls, folder: Path, manifest: Mapping[str, Any], device: str) -> Self:
        return cls(Inputs.load(folder), Network.read(folder, manifest, device))
