"""The block extractor: a small forest guesses at every block, and a larger one decides in the light of all guesses."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from registra.errors import RegistraError
from registra.extraction.features import FEATURES_VERSION, context, structure
from registra.extraction.forest import Forest
from registra.extraction.layout import Layout
from registra.extraction.names import Vocabulary
from registra.learning.model import Model


@dataclass
class BlockExtractor(Model):
    kind = "block-extractor"
    task = "extractor"

    vocabulary: Vocabulary
    first: Forest
    second: Forest

    def chances(self, layout: Layout) -> np.ndarray:
        """For each block, the probability that it is main text."""
        features = structure(layout, self.vocabulary)
        chances = self.first.chances(features.T)
        still_open = undecided(chances)
        rows = np.concatenate([features, context(layout, chances)]).T[still_open]
        chances[still_open] = self.second.chances(rows)
        return chances

    def write(self, folder: Path) -> Mapping[str, Any]:
        (folder / "first.onnx").write_bytes(self.first.graph)
        (folder / "second.onnx").write_bytes(self.second.graph)
        (folder / "vocabulary.json").write_text(json.dumps(self.vocabulary.scores, separators=(",", ":")) + "\n")
        return {"features_version": FEATURES_VERSION}

    @classmethod
    def read(cls, folder: Path, manifest: Mapping[str, Any], device: str) -> Self:
        if manifest.get("kind") != cls.kind or manifest.get("features_version") != FEATURES_VERSION:
            raise RegistraError(f"{folder} is no extractor of this release: make one with `registra train extractor`")
        try:
            vocabulary = Vocabulary(json.loads((folder / "vocabulary.json").read_bytes()))
            return cls(vocabulary, *(Forest((folder / f"{name}.onnx").read_bytes()) for name in ("first", "second")))
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise RegistraError(f"the extractor in {folder} is damaged: copy or train it again ({error})") from error


def undecided(chances: np.ndarray) -> np.ndarray:
    """Half of all blocks are plainly one thing or the other, and need no second look."""
    return (chances >= 0.05 * chances.max()) & (chances < 0.96)
