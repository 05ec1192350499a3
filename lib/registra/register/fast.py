"""The fast model: a small network over pooled subword vectors beside a linear model of n-grams. Needs no torch."""

import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from registra.errors import RegistraError
from registra.register.calibration import Blend
from registra.register.decision import RegisterModel, Rule
from registra.register.subwords import Subwords, bag, ngrams

_WEIGHTS = "weights.npz"


class Network(NamedTuple):
    """The trained network with the embeddings and the standardisation folded in."""

    table: np.ndarray
    """One int8 vector per subword."""
    signal: np.ndarray
    """The mean square of a long text's mean embedding."""
    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray
    """One row for any other language, then one per training language."""

    def logits(self, tokens: np.ndarray, language: int) -> np.ndarray:
        features = bag(tokens).features(self.table, self.signal)
        return np.maximum(features @ self.hidden + self.hidden_bias, 0) @ self.output + self.output_bias[language]


class Ngrams(NamedTuple):
    """Ridge regression on tf-idf, which catches the phrases of the training languages."""

    keys: np.ndarray
    rarity: np.ndarray
    weights: np.ndarray
    scale: np.ndarray
    """By language as in `Network.output_bias`, and class: what the int8 weights stand for. 0 where untrained."""

    def vector(self, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the text's n-grams, and their tf-idf."""
        keys, counts = ngrams(tokens)
        rows = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        found = self.keys[rows] == keys
        values = counts[found] * self.rarity[rows[found]]
        return rows[found], values / (np.linalg.norm(values) or 1)

    def scores(self, tokens: np.ndarray, language: int) -> np.ndarray:
        rows, values = self.vector(tokens)
        return values @ self.weights[rows].astype(np.float32) * self.scale[language]


@dataclass(frozen=True)
class Scorer:
    subwords: Subwords
    network: Network
    ngrams: Ngrams
    trained_on: Sequence[str]

    def evidence(self, batch: pa.Table) -> np.ndarray:
        """What the network and the n-grams say. Text by text, so that no text affects another's numbers."""
        numbers = language_numbers(batch, self.trained_on).tolist()
        texts = zip(self.subwords(batch["text"].to_pylist()), numbers, strict=True)
        return np.array([(self.network.logits(*text), self.ngrams.scores(*text)) for text in texts])

    def write(self, folder: Path) -> Mapping[str, Any]:
        # The int8 weights use few of their levels, so they deflate to under half their size.
        arrays = self.network._asdict() | self.ngrams._asdict()
        np.savez_compressed(folder / _WEIGHTS, subwords=np.frombuffer(self.subwords.model, np.uint8), **arrays)
        return {"trained_on": self.trained_on}

    @classmethod
    def read(cls, folder: Path, manifest: Mapping[str, Any]) -> Self:
        try:
            with (folder / _WEIGHTS).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                network = Network(*(arrays[name] for name in Network._fields))
                linear = Ngrams(*(arrays[name] for name in Ngrams._fields))
                return cls(Subwords(arrays["subwords"].tobytes()), network, linear, manifest["trained_on"])
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error):
            raise RegistraError(f"{folder / _WEIGHTS} is missing or damaged: copy the model again") from None


class FastModel(RegisterModel):
    kind = "register-fast"

    def __init__(
        self, scorer: Scorer, blend: Blend, rule: Rule, languages: Sequence[str] | None, doubts: Sequence[float]
    ) -> None:
        """`doubts` are evenly spaced quantiles of the doubt on held-out texts, from which a cascade takes its limit."""
        super().__init__(rule, languages)
        self.scorer, self.blend, self.doubts = scorer, blend, doubts

    def estimate(self, batch: pa.Table) -> np.ndarray:
        return self.blend(self.scorer.evidence(batch))

    def write(self, folder: Path) -> Mapping[str, Any]:
        state = {"rule": asdict(self.rule), "languages": self.languages, "doubts": self.doubts}
        return {**state, **self.scorer.write(folder), "blend": asdict(self.blend)}

    @classmethod
    def read(cls, folder: Path, manifest: Mapping[str, Any], device: str) -> Self:
        blend, rule = Blend(**manifest["blend"]), Rule(**manifest["rule"])
        return cls(Scorer.read(folder, manifest), blend, rule, manifest["languages"], manifest["doubts"])


def language_numbers(texts: pa.Table, languages: Sequence[str]) -> np.ndarray:
    """0 stands for any language that was not trained on."""
    numbers = {language: number for number, language in enumerate(languages, 1)}
    return np.array([numbers.get(language, 0) for language in texts["language"].to_pylist()], np.int64)
