"""Finding the cues in texts. A stored encoder names cues by their keys, so how a key is made cannot change.

A shape is one to three runs of characters in a row, with all letters alike but for their case: `. a`, `AA!!!`."""

import string
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from registra.learning.characters import KINDS, kinds_of
from registra.learning.reading import Reading
from registra.learning.subwords import MAX_CHARACTERS
from registra.style.normalise import MENTION, URL

FIRST_SUBWORD = 1 << 18
"""The key of a shape is below this, and that of a subword is its id plus this."""
Bag = np.ndarray
"""The distinct cues of a text, each with its count in the same int32: `Found` unpacks them."""

_COUNT_BITS = 12
# Of a long text, as much as the reading takes, but with its true ending.
_OPENING, _ENDING = MAX_CHARACTERS - 100, 100
_START, _END, _PLACEHOLDER = "\x02", "\x03", "\x1a"
# Any other character stands for its kind.
_MARKS = f"{_START}{_END}{_PLACEHOLDER}\n\xa0{string.punctuation}’‘“”„«»–—"
_CODE_POINTS = 0x20001
_LETTER, _CAPITAL = KINDS.index("letter"), KINDS.index("capital")
_LONGEST_WORD = 14
_GOLDEN = np.uint32(0x9E3779B1)
# With this many texts, a text's number and a cue's fit one int32, which sorts fast.
_CHUNK = 128


class Cues:
    """The cues that an encoder knows. All others, and so the words that carry a topic, are passed over."""

    def __init__(self, reading: Reading, keys: np.ndarray) -> None:
        self.reading, self.keys = reading, keys
        self._numbers = np.full(_key_count(reading), -1, np.int32)
        self._numbers[keys] = np.arange(len(keys))

    def numbers(self, keys: np.ndarray) -> np.ndarray:
        """Each one's place in `keys`; -1 for a cue that is not there."""
        return self._numbers.take(keys)

    def bags(self, texts: Sequence[str]) -> list[Bag]:
        subwords = [read.tokens for read in self.reading(texts)]
        chunks = (slice(start, start + _CHUNK) for start in range(0, len(texts), _CHUNK))
        return [bag for chunk in chunks for bag in self._bags(texts[chunk], subwords[chunk])]

    def _bags(self, texts: Sequence[str], subwords: Sequence[np.ndarray]) -> list[Bag]:
        size = len(self.keys)
        of_subwords = np.repeat(np.arange(len(texts), dtype=np.int32), [len(ids) for ids in subwords])
        places = []
        for owners, keys in (*_shapes(texts), (of_subwords, np.concatenate(subwords) + FIRST_SUBWORD)):
            numbers = self.numbers(keys)
            places.append((owners * size + numbers)[numbers >= 0])
        found, counts = np.unique(np.concatenate(places), return_counts=True)
        packed = (found % size << _COUNT_BITS | counts.clip(max=(1 << _COUNT_BITS) - 1)).astype(np.int32)
        return [packed[start:end] for start, end in pairwise(found.searchsorted(np.arange(len(texts) + 1) * size))]


def commonest_cues(reading: Reading, texts: Sequence[str], shapes: int, subwords: int) -> np.ndarray:
    """The keys of so many shapes, then so many subwords, from the one that most texts have. Each is in two at least."""
    every = Cues(reading, np.arange(_key_count(reading)))
    keys, counts = np.unique(Found.of(every.bags(texts)).cues, return_counts=True)
    keys = keys[np.argsort(-counts, kind="stable")[: (counts > 1).sum()]]
    return np.concatenate([keys[keys < FIRST_SUBWORD][:shapes], keys[keys >= FIRST_SUBWORD][:subwords]])


class Found(NamedTuple):
    """The cues of several texts, laid end to end."""

    cues: np.ndarray
    weights: np.ndarray
    """The root of each one's count."""
    texts: np.ndarray
    """The number of each one's text."""
    size: int
    """How many texts there are."""

    @classmethod
    def of(cls, bags: Sequence[Bag]) -> Self:
        packed, texts = np.concatenate(bags), np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])
        weights = np.sqrt(packed & (1 << _COUNT_BITS) - 1, dtype=np.float32)
        return cls(packed >> _COUNT_BITS, weights, texts, len(bags))

    def only(self, kept: np.ndarray) -> Self:
        places = np.flatnonzero(kept)
        return type(self)(self.cues.take(places), self.weights.take(places), self.texts.take(places), self.size)

    def sums(self, table: np.ndarray) -> np.ndarray:
        """For each text, the weighted sum of its cues' rows. Text by text, so that none affects another's numbers."""
        sums = np.zeros((self.size, table.shape[1]), np.float32)
        for text, (start, end) in enumerate(pairwise(self.texts.searchsorted(np.arange(self.size + 1)).tolist())):
            if start < end:
                np.dot(self.weights[start:end], table.take(self.cues[start:end], axis=0), sums[text])
        return sums.astype(np.float64)


def _key_count(reading: Reading) -> int:
    return FIRST_SUBWORD + int(reading.subwords.processor.vocab_size())


def _shapes(texts: Sequence[str]) -> list[tuple[np.ndarray, np.ndarray]]:
    """In parts: texts' numbers, and the keys of their shapes. The lengths of words and of the text count as shapes."""
    marked = [_marked(text) for text in texts]
    lengths = np.array([len(text) for text in marked])
    points = np.frombuffer("".join(marked).encode("utf-32-le", "replace"), np.uint32)
    symbols = _symbols().take(points, mode="clip")
    starts = np.flatnonzero(np.append(True, symbols[1:] != symbols[:-1]))
    kinds, sizes = symbols.take(starts), np.diff(starts, append=len(symbols))
    numbers = np.arange(len(texts), dtype=np.int32)
    owners = np.repeat(numbers, np.diff(starts.searchsorted(lengths.cumsum()), prepend=0))

    is_word = kinds == _LETTER
    runs = (kinds * 3 + np.minimum(sizes, 3 - (is_word | (kinds == _CAPITAL)))).astype(np.uint32)
    pairs = runs[:-1] << 8 | runs[1:]
    triples = pairs[:-1] << 8 | runs[2:]
    in_one, in_one_too = owners[:-1] == owners[1:], owners[:-2] == owners[2:]
    shapes = [
        (owners, runs),
        (owners[1:][in_one], pairs[in_one]),
        (owners[2:][in_one_too], triples[in_one_too]),
        (owners[is_word], 1 << 24 | sizes[is_word].clip(max=_LONGEST_WORD)),
        (numbers, 2 << 24 | np.log2(lengths.clip(16, 511)).astype(int)),
    ]
    return [(whose, (codes.astype(np.uint32, copy=False) * _GOLDEN) >> 14) for whose, codes in shapes]


def _marked(text: str) -> str:
    text = text.strip()
    part = text[:_OPENING] + text[max(_OPENING, len(text) - _ENDING) :]
    if "[" in part:
        part = part.replace(URL, _PLACEHOLDER).replace(MENTION, _PLACEHOLDER)
    return _START + part + _END


@cache
def _symbols() -> np.ndarray:
    table = kinds_of("".join(map(chr, range(_CODE_POINTS)))).astype(np.uint8)
    table[list(map(ord, _MARKS))] = np.arange(len(_MARKS)) + len(KINDS)
    return table
