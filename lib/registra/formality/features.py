"""The features of Lecorvé et al., as relative frequencies, for batches of French texts."""

from collections.abc import Iterator, Sequence

import numpy as np

from registra.formality.features_table import FEATURE_VERSION, FEATURES
from registra.formality.lexicon import Lexicon
from registra.formality.tokens.batch import Index, Tokens, Vocabulary

_BLOCK_CHARACTERS = 600_000
"""Texts are taken in blocks whose arrays fit in the processor's cache."""
_REMEMBERED = 500_000
"""The vocabulary starts afresh past this many chunks and words, which bounds its memory near 100 MB."""


class Featurizer:
    """It remembers the words that it has met, so keep one per process, and do not share it between threads."""

    names = tuple(feature.name for feature in FEATURES)

    def __init__(self, lexicon: Lexicon | None = None) -> None:
        self.lexicon = lexicon or Lexicon.shipped()
        self._vocabulary = Vocabulary(Index(self.lexicon))

    def __reduce__(self) -> tuple[type, tuple[Lexicon]]:
        return Featurizer, (self.lexicon,)

    @property
    def version(self) -> str:
        return f"{FEATURE_VERSION}-{self.lexicon.version}"

    def transform(self, texts: Sequence[str]) -> np.ndarray:
        """One row per text and one column per name: occurrences per word. A text without words gives zeros."""
        counts, words = self.count(texts)
        return (counts / np.maximum(words, 1)[:, None]).astype(np.float32)

    def count(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The occurrences of each feature in each text, and each text's number of words."""
        if isinstance(texts, str):
            raise TypeError("expected a list of texts; for one, pass [text]")
        counts, words = np.zeros((len(texts), len(FEATURES))), np.zeros(len(texts), np.int64)
        for block in _blocks(texts):
            tokens = self._tokenise(texts[block])
            words[block] = tokens.per_text(tokens.is_word())
            for column, feature in enumerate(FEATURES):
                counts[block, column] = tokens.per_text(feature.find(tokens))
        return counts, words

    def explain(self, text: str) -> dict[str, list[str]]:
        """For each feature that the text fires, the words that fired it, in order and in lower case."""
        tokens = self._tokenise([text])
        found: dict[str, list[str]] = {}
        for feature in FEATURES:
            for start in np.flatnonzero(feature.find(tokens)).tolist():
                span = feature.span if isinstance(feature.span, int) else tokens.phrase_lengths(feature.span)[start]
                found.setdefault(feature.name, []).append(tokens.quote(start, max(span, 1)))
        return found

    def _tokenise(self, texts: Sequence[str]) -> Tokens:
        if len(self._vocabulary) + len(self._vocabulary.words) > _REMEMBERED:
            self._vocabulary = Vocabulary(self._vocabulary.index)
        return Tokens(texts, self._vocabulary)


def _blocks(texts: Sequence[str]) -> Iterator[slice]:
    start = size = 0
    for end, text in enumerate(texts, start=1):
        size += len(text) + 1
        if size >= _BLOCK_CHARACTERS or end == len(texts):
            yield slice(start, end)
            start, size = end, 0
