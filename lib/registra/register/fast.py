"""The fast model: a small network over a reading, beside a linear model of n-grams. Needs no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from registra.learning.calibration import Blend
from registra.learning.reading import Layers, Reading, load_reading, reading_of, stored_arrays
from registra.learning.subwords import Ngrams
from registra.register.decision import RegisterModel, Rule

_WEIGHTS = "weights.npz"


@dataclass(frozen=True)
class Scorer:
    reading: Reading
    network: Layers
    ngrams: Ngrams
    trained_on: Sequence[str]

    def evidence(self, batch: pa.Table) -> np.ndarray:
        """What the network and the n-grams say. Text by text, so that no text affects another's numbers."""
        numbers = language_numbers(batch, self.trained_on).tolist()
        texts = zip(self.reading(batch["text"].to_pylist()), numbers, strict=True)
        return np.array(
            [(self.network.logits(text.vector, n), self.ngrams.scores(text.counts, n)) for text, n in texts]
        )

    def write(self, folder: Path) -> Mapping[str, Any]:
        # The int8 weights use few of their levels, so they deflate to under half their size.
        np.savez_compressed(folder / _WEIGHTS, **self.network._asdict(), **self.ngrams._asdict())
        return {"reading": self.reading.write(folder), "trained_on": self.trained_on}

    @classmethod
    def read(cls, folder: Path, manifest: Mapping[str, Any]) -> Self:
        with stored_arrays(folder / _WEIGHTS) as arrays:
            # Model format 1 kept the reading among the weights.
            reading = load_reading(manifest["reading"], folder) if "reading" in manifest else reading_of(arrays)
            network = Layers.of(arrays)
            linear = Ngrams(*(arrays[name] for name in Ngrams._fields))
        return cls(reading, network, linear, manifest["trained_on"])


@dataclass(frozen=True)
class Blends:
    """From the evidence to probabilities: in one way where the text's language has labels, and in another elsewhere."""

    own: Blend
    other: Blend

    def __call__(self, evidence: np.ndarray) -> np.ndarray:
        return np.where(has_ngrams(evidence), self.own(evidence), self.other(evidence))

    def write(self) -> Mapping[str, Any]:
        return {"blend": asdict(self.own), "other_blend": asdict(self.other)}

    @classmethod
    def read(cls, manifest: Mapping[str, Any]) -> Self:
        own = manifest["blend"]  # Model format 1 had no other.
        return cls(Blend(**own), Blend(**manifest.get("other_blend", own)))


class FastModel(RegisterModel):
    kind = "register-fast"

    def __init__(
        self, scorer: Scorer, blends: Blends, rule: Rule, languages: Sequence[str] | None, doubts: Sequence[float]
    ) -> None:
        """`doubts` are evenly spaced quantiles of the doubt on held-out texts, from which a cascade takes its limit."""
        super().__init__(rule, languages)
        self.scorer, self.blends, self.doubts = scorer, blends, doubts

    def estimate(self, batch: pa.Table) -> np.ndarray:
        return self.blends(self.scorer.evidence(batch))

    def write(self, folder: Path) -> Mapping[str, Any]:
        state = {"rule": asdict(self.rule), "languages": self.languages, "doubts": self.doubts}
        return {**state, **self.scorer.write(folder), **self.blends.write()}

    @classmethod
    def read(cls, folder: Path, manifest: Mapping[str, Any], device: str) -> Self:
        blends, rule = Blends.read(manifest), Rule(**manifest["rule"])
        return cls(Scorer.read(folder, manifest), blends, rule, manifest["languages"], manifest["doubts"])


def has_ngrams(evidence: np.ndarray) -> np.ndarray:
    """By text and class. The n-grams score exactly 0 unless the language has labels for the class."""
    return evidence[:, 1] != 0


def language_numbers(texts: pa.Table, languages: Sequence[str]) -> np.ndarray:
    """0 stands for any language that was not trained on."""
    numbers = {language: number for number, language in enumerate(languages, 1)}
    return np.array([numbers.get(language, 0) for language in texts["language"].to_pylist()], np.int64)
