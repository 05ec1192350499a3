"""Everything that the network reads about a text, as one fixed-width row."""

import hashlib
import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from registra.errors import RegistraError
from registra.formality import FORMALITY, ngrams, surface
from registra.formality.features import Featurizer
from registra.formality.features_table import FEATURE_VERSION
from registra.formality.lexicon import Lexicon
from registra.formality.scale import Scale
from registra.text.plain import plain

SCALE_SCORE = "scale_score"
ADDED = (*surface.NAMES, *ngrams.NAMES, SCALE_SCORE)
"""The inputs that the paper does not have."""
FRENCH_NAMES = (*Featurizer.names, *surface.NAMES, *ngrams.NAMES)
"""The inputs that every model has."""
DEFINITION = f"{FEATURE_VERSION}.1"
"""Raise its second part with any change to how the added inputs are computed."""

_RECORD, _NGRAMS = "inputs.json", "ngrams.npz"


@dataclass(frozen=True, eq=False)
class Inputs:
    """The paper's features, surface statistics, n-gram scores and the scale's score, with what is behind them."""

    featurizer: Featurizer
    scorer: ngrams.NgramScorer
    scale: Scale | None = None
    """None in a model that was trained without ratings, and so reads French alone."""

    @property
    def names(self) -> tuple[str, ...]:
        return (*FRENCH_NAMES, SCALE_SCORE) if self.scale else FRENCH_NAMES

    @cached_property
    def version(self) -> str:
        """Equal versions give equal rows."""
        weights = hashlib.sha256(self.scorer.weights.tobytes()).hexdigest()[:12]
        scale = [self.scale.gauge.version] if self.scale else []
        return "-".join([DEFINITION, self.featurizer.lexicon.version, weights, *scale])

    def transform(self, texts: Sequence[str]) -> np.ndarray:
        """One float32 row per text and one column per name."""
        plainly = [plain(text) for text in texts]
        added = [np.append(surface.measure(text), self.scorer.score(text)) for text in plainly]
        parts = [self.featurizer.transform(texts), np.reshape(added, (-1, len(surface.NAMES) + len(ngrams.NAMES)))]
        if self.scale:
            parts.append(self.scale.scores(plainly, [FORMALITY.language] * len(texts))[:, None])
        return np.hstack(parts, dtype=np.float32)

    def columns(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        return dict(zip(self.names, np.ascontiguousarray(self.transform(texts).T), strict=True))

    def save(self, folder: Path) -> None:
        self.featurizer.lexicon.save(folder)
        np.savez_compressed(folder / _NGRAMS, weights=self.scorer.weights)
        if self.scale:
            self.scale.save(folder)
        (folder / _RECORD).write_text(json.dumps({"definition": DEFINITION, "has_scale": bool(self.scale)}) + "\n")

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            record = json.loads((folder / _RECORD).read_bytes())
            definition, scale = record["definition"], Scale.load(folder) if record.get("has_scale") else None
            with (folder / _NGRAMS).open("rb") as file:
                weights = np.load(file)["weights"]
        except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile) as error:
            raise RegistraError(f"{folder}: a file of the model is missing or damaged: copy it again") from error
        if definition != DEFINITION:
            raise RegistraError(
                f"{folder} was trained on features of version {definition} and this release computes {DEFINITION}: "
                "train it again, or use the release that made it"
            )
        return cls(Featurizer(Lexicon.load(folder)), ngrams.NgramScorer(weights), scale)
