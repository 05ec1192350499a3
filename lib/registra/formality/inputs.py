"""Everything that the network reads about a text, as one fixed-width row."""

import hashlib
import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from registra.errors import RegistraError
from registra.formality import ngrams, surface
from registra.formality.features import Featurizer
from registra.formality.features_table import FEATURE_VERSION
from registra.formality.lexicon import Lexicon
from registra.text.plain import plain

ADDED = (*surface.NAMES, *ngrams.NAMES)
"""The inputs that the paper does not have."""
DEFINITION = f"{FEATURE_VERSION}.1"
"""Raise its second part with any change to how the added inputs are computed."""

_RECORD, _NGRAMS = "inputs.json", "ngrams.npz"


@dataclass(frozen=True, eq=False)
class Inputs:
    """The paper's features, surface statistics and n-gram scores, with the lexicon and weights behind them."""

    featurizer: Featurizer
    scorer: ngrams.NgramScorer

    names: ClassVar[tuple[str, ...]] = (*Featurizer.names, *ADDED)

    @cached_property
    def version(self) -> str:
        """Equal versions give equal rows."""
        weights = hashlib.sha256(self.scorer.weights.tobytes()).hexdigest()[:12]
        return f"{DEFINITION}-{self.featurizer.lexicon.version}-{weights}"

    def transform(self, texts: Sequence[str]) -> np.ndarray:
        """One float32 row per text and one column per name."""
        added = [np.append(surface.measure(text), self.scorer.score(text)) for text in map(plain, texts)]
        return np.hstack([self.featurizer.transform(texts), np.reshape(added, (-1, len(ADDED)))], dtype=np.float32)

    def columns(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        return dict(zip(self.names, np.ascontiguousarray(self.transform(texts).T), strict=True))

    def save(self, folder: Path) -> None:
        self.featurizer.lexicon.save(folder)
        np.savez_compressed(folder / _NGRAMS, weights=self.scorer.weights)
        (folder / _RECORD).write_text(json.dumps({"definition": DEFINITION}) + "\n")

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            definition = json.loads((folder / _RECORD).read_bytes())["definition"]
            with (folder / _NGRAMS).open("rb") as file:
                weights = np.load(file)["weights"]
        except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile) as error:
            raise RegistraError(f"{folder}: {_RECORD} or {_NGRAMS} is missing or damaged: copy it again") from error
        if definition != DEFINITION:
            raise RegistraError(
                f"{folder} was trained on features of version {definition} and this release computes {DEFINITION}: "
                "train it again, or use the release that made it"
            )
        return cls(Featurizer(Lexicon.load(folder)), ngrams.NgramScorer(weights))
