"""What a model sees of a text: its subwords, their pairs, and a few figures that hold in any language."""

import math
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
DISTINCT_PAIRS = -2
"""The place, in a text's vector, of the number of its different pairs of subwords over its length."""
_OPENING, _ID_BITS = 48, 20


class Bag(NamedTuple):
    ids: np.ndarray
    """The distinct subwords."""
    shares: np.ndarray
    """Their weights, which sum to 1."""
    surface: np.ndarray

    def features(self, vectors: np.ndarray, signal: float | np.ndarray) -> np.ndarray:
        """The mean vector, over the length that it is expected to have: a short text's is long by chance alone."""
        mean = self.shares @ vectors.take(self.ids, axis=0).astype(np.float32, copy=False)
        return np.concatenate([mean / np.sqrt(signal + self.shares @ self.shares), self.surface], dtype=np.float32)


class Counts(NamedTuple):
    """How often a text has each n-gram."""

    keys: np.ndarray
    """In order: a negative number for each opening subword, then the subwords, then a large number for each pair."""
    counts: np.ndarray

    def bag(self) -> Bag:
        start, end = self.keys.searchsorted([0, 1 << _ID_BITS]).tolist()
        ids, counts = self.keys[start:end], self.counts[start:end]
        shares, length = np.sqrt(counts), float(counts.sum())
        surface = [
            math.log(length),
            len(ids) / length,
            np.count_nonzero(counts == 1) / len(ids),
            (len(self.keys) - end) / length,
            np.log1p(ids) @ counts / length,  # The vocabulary is in order of frequency.
        ]
        return Bag(ids.astype(np.int32), shares / shares.sum(), np.array(surface, np.float32))


class Ngrams(NamedTuple):
    """Ridge regression on tf-idf, which catches the phrases of the training languages."""

    keys: np.ndarray
    rarity: np.ndarray
    weights: np.ndarray
    scale: np.ndarray
    """By the model's number for a language, and class: what the int8 weights stand for. 0 where untrained."""

    def vector(self, text: Counts) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the text's n-grams, and their tf-idf."""
        places = self.keys.searchsorted(text.keys)
        found = np.flatnonzero(self.keys.take(places, mode="clip") == text.keys)
        rows = places.take(found)
        values = (1 + np.log(text.counts.take(found))) * self.rarity.take(rows)
        return rows, values / (math.sqrt(values @ values) or 1)

    def scores(self, text: Counts, language: int) -> np.ndarray:
        if not self.scale[language].any():
            return self.scale[language]
        rows, values = self.vector(text)
        return values @ self.weights.take(rows, axis=0).astype(np.float32) * self.scale[language]


class Subwords:
    def __init__(self, model: bytes) -> None:
        self.model = model
        self.processor = SentencePieceProcessor(model_proto=model)

    def __call__(self, texts: Sequence[str]) -> list[np.ndarray]:
        """A text with nothing to read is one unknown subword."""
        tidied = (_LOOSE_SPACE.sub("", opening(text)) for text in texts)
        return [np.array(self.processor.encode(text) or [0], np.int32) for text in tidied]


def opening(text: str) -> str:
    """The part of a text that models read."""
    return text.lstrip()[:MAX_CHARACTERS]


def can_read(batch: pa.Table, languages: Collection[str | None] | None) -> np.ndarray:
    """Which texts have a letter and are in one of the languages. None stands for all languages."""
    rows = zip(batch["text"].to_pylist(), batch["language"].to_pylist(), strict=True)
    known = None if languages is None else set(languages)
    return np.array(
        [any(map(str.isalpha, text or "")) and (known is None or language in known) for text, language in rows], bool
    )


def count(tokens: np.ndarray) -> Counts:
    pairs = (tokens[:-1].astype(np.int64) + 1) << _ID_BITS | tokens[1:]
    keys = np.sort(np.concatenate([-1 - tokens[:_OPENING], tokens, pairs]))
    ends = np.flatnonzero(np.append(keys[1:] != keys[:-1], True))
    return Counts(keys[ends], (ends - np.append(-1, ends[:-1])).astype(np.float32))


def bag(tokens: np.ndarray) -> Bag:
    return count(tokens).bag()
