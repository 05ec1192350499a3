"""Signatures that let copies be found without their text. Lakes store them, so a change needs a re-reading."""

import re
from hashlib import blake2b, shake_128
from zlib import crc32

import numpy as np

# Texts with Jaccard similarity J share a band with probability 1 - (1 - J**8)**14: 0.9996 at 0.9, 0.05 at 0.5.
BANDS = 14
VALUE_BYTES = 2
BAND_BYTES = 8 * VALUE_BYTES
SHINGLE_WORDS = 5
# Below this many words, two texts are copies only if they are equal and so are their authors.
NEAR_COPY_WORDS = 30
# Below this many, anyone could have written it: with no author, it is nobody's copy.
STOCK_PHRASE_WORDS = 8

_MULTIPLIERS = np.frombuffer(shake_128(b"registra").digest(4 * BANDS * 8), "<u4")[:, None] | np.uint32(1)
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_CHUNK = 4096
# About how many characters make a word where no spaces tell: in Chinese and Japanese, and in Thai and its neighbours.
_IDEOGRAPHS_PER_WORD, _LETTERS_PER_WORD = 2, 5


def words_of(text: str) -> list[bytes]:
    """Lower-case words, where each character of a script without spaces counts as one."""
    encoded = text.lower().encode()
    # Those scripts take three bytes a character; this spares other texts the search.
    if len(encoded) > 1.3 * len(text):
        encoded = _UNSPACED.sub(r" \g<0> ", text.lower()).encode()
    return encoded.replace(b"\xc2\xa0", b" ").split()


def signature(words: list[bytes], author: str | None = None) -> bytes | None:
    """112 MinHash values over word 5-grams; for a short text, one band that only its exact copies share."""
    if len(words) < STOCK_PHRASE_WORDS and not author:
        return None
    if _is_short(words):
        return blake2b(b" ".join([(author or "").encode(), *words]), digest_size=BAND_BYTES).digest()
    hashes = np.fromiter(map(crc32, words), np.uint32, len(words))
    shingles = np.zeros(len(words) - SHINGLE_WORDS + 1, np.uint32)
    for offset in range(SHINGLE_WORDS):
        shingles = (shingles ^ hashes[offset : offset + len(shingles)]) * np.uint32(0x9E3779B1)
        shingles ^= shingles >> 15
    minima = [(_MULTIPLIERS * shingles[at : at + _CHUNK]).min(axis=1) for at in range(0, len(shingles), _CHUNK)]
    # A minimum's high bits are mostly zero; its low ones tell it from others.
    return np.minimum.reduce(minima).astype("<u2").tobytes()


def similarity(one: bytes | None, other: bytes | None) -> float:
    """The share of equal values, which estimates Jaccard similarity; 0 unless both texts are long."""
    if not one or not other or min(len(one), len(other)) == BAND_BYTES:
        return 0.0
    return float((np.frombuffer(one, "<u2") == np.frombuffer(other, "<u2")).mean())


def _is_short(words: list[bytes]) -> bool:
    """One sentence of Chinese has thirty characters, and a single one of them can turn praise into blame."""
    if not NEAR_COPY_WORDS <= len(words) < NEAR_COPY_WORDS * _LETTERS_PER_WORD:
        return len(words) < NEAR_COPY_WORDS
    characters = _UNSPACED.findall(b"".join(words).decode())
    ideographs = sum(character >= "\u3040" for character in characters)
    unspaced = ideographs / _IDEOGRAPHS_PER_WORD + (len(characters) - ideographs) / _LETTERS_PER_WORD
    return len(words) - len(characters) + unspaced < NEAR_COPY_WORDS
