"""What a model sees of a text: its subwords, their pairs, and a few figures that hold in any language."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sentencepiece import SentencePieceProcessor

# The training texts end here too, and the rest of a page adds little but comments.
MAX_CHARACTERS = 5000
SURFACE = 5
# FinCORE is published with spaces around its punctuation, and real pages have none.
_LOOSE_SPACE = re.compile(r" (?:(?=[.,!?:;)])|(?<=\( ))")
_OPENING, _ID_BITS = 48, 20


class Bag(NamedTuple):
    ids: np.ndarray
    """The distinct subwords."""
    shares: np.ndarray
    """Their weights, which sum to 1."""
    surface: np.ndarray

    def features(self, vectors: np.ndarray, signal: float | np.ndarray) -> np.ndarray:
        """The mean vector, over the length that it is expected to have: a short text's is long by chance alone."""
        mean = self.shares @ vectors[self.ids].astype(np.float32, copy=False)
        return np.concatenate([mean / np.sqrt(signal + self.shares @ self.shares), self.surface], dtype=np.float32)


class Ngrams(NamedTuple):
    """Ridge regression on tf-idf, which catches the phrases of the training languages."""

    keys: np.ndarray
    rarity: np.ndarray
    weights: np.ndarray
    scale: np.ndarray
    """By the model's number for a language, and class: what the int8 weights stand for. 0 where untrained."""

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


class Subwords:
    def __init__(self, model: bytes) -> None:
        self.model = model
        self.processor = SentencePieceProcessor(model_proto=model)

    def __call__(self, texts: Sequence[str]) -> list[np.ndarray]:
        """A text with nothing to read is one unknown subword."""
        openings = (_LOOSE_SPACE.sub("", text.lstrip()[:MAX_CHARACTERS]) for text in texts)
        return [np.array(self.processor.encode(opening) or [0], np.int32) for opening in openings]


def can_read(batch: pa.Table, languages: Collection[str | None] | None) -> np.ndarray:
    """Which texts have a letter and are in one of the languages. None stands for all languages."""
    rows = zip(batch["text"].to_pylist(), batch["language"].to_pylist(), strict=True)
    known = None if languages is None else set(languages)
    return np.array(
        [any(map(str.isalpha, text or "")) and (known is None or language in known) for text, language in rows], bool
    )


def bag(tokens: np.ndarray) -> Bag:
    ids, counts = np.unique(tokens, return_counts=True)
    shares, length = np.sqrt(counts, dtype=np.float32), len(tokens)
    surface = [
        np.log(length),
        len(ids) / length,
        (counts == 1).mean(),
        len(np.unique(_pairs(tokens), return_counts=True)[0]) / length,  # With counts NumPy sorts, which is quicker.
        np.log1p(ids) @ counts / length,  # The vocabulary is in order of frequency.
    ]
    return Bag(ids, shares / shares.sum(), np.array(surface, np.float32))


def ngrams(tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number for each distinct subword, pair of subwords and opening subword, in order, and its damped count."""
    keys, counts = np.unique(np.concatenate([tokens, _pairs(tokens), -1 - tokens[:_OPENING]]), return_counts=True)
    return keys, 1 + np.log(counts, dtype=np.float32)


def _pairs(tokens: np.ndarray) -> np.ndarray:
    return (tokens[:-1].astype(np.int64) + 1) << _ID_BITS | tokens[1:]
