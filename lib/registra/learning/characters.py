"""What a text's characters show, in any script: their kinds, which kind follows which, and their short runs."""

import unicodedata
from functools import cache

import numpy as np

_BY_CHARACTER = {
    "full stop": ".。।։።۔။។",
    "comma": ",，、،፣၊",
    "exclamation mark": "!！¡",
    "question mark": "?？¿؟",
    "semicolon": ";；؛",
    "colon": ":：",
    "apostrophe": "'’",
    "quotation mark": '"“”„«»‘「」',
    "bar": "|/\\•·›»>",
    "ellipsis": "…",
}
# By Unicode's general category, or else by its first letter.
_BY_CATEGORY = {
    "capital": ("Lu", "Lt"),
    "letter": ("L", "M"),
    "digit": ("N",),
    "space": ("Z", "Cc", "Cf"),
    "dash": ("Pd",),
    "bracket": ("Ps", "Pe"),
    "emoji": ("So", "Cn"),
    "symbol": ("P", "S", "C"),
}
KINDS = (*_BY_CATEGORY, *_BY_CHARACTER)
RUN_BITS = 18
"""Runs of characters are hashed to numbers of this many bits."""
_LONGEST_RUN = 4
_GOLDEN = np.uint32(0x9E3779B1)
# Unicode's first two planes. Nearly all that comes after them is rare Chinese characters, as is the last of these.
_CODE_POINTS = 0x20001


def kinds_of(text: str) -> np.ndarray:
    """Each character's place in KINDS."""
    return _table().take(_code_points(text), mode="clip")


def shares(text: str) -> np.ndarray:
    """The root of the share of each kind, then of each pair of kinds. The start and the end count as symbols."""
    kinds, size = kinds_of(f"^{text}^"), len(KINDS)
    pairs = np.bincount(kinds[:-1] * size + kinds[1:], minlength=size * size)
    counts = np.concatenate([np.bincount(kinds[1:-1], minlength=size), pairs])
    return np.sqrt(counts / (len(text) + 1), dtype=np.float32)


def runs(text: str) -> np.ndarray:
    """The distinct hashes of its runs of two to four characters, in order."""
    points = hashes = _code_points(f" {text} ")
    found = []
    for length in range(2, _LONGEST_RUN + 1):
        hashes = hashes[:-1] * _GOLDEN + points[length - 1 :]
        found.append(hashes)
    hashes = np.concatenate(found)
    ordered = np.sort(((hashes ^ (hashes >> 15)) * _GOLDEN) >> (32 - RUN_BITS))
    return ordered[np.append(True, ordered[1:] != ordered[:-1])]


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)


@cache
def _table() -> np.ndarray:
    places = {category: KINDS.index(kind) for kind, categories in _BY_CATEGORY.items() for category in categories}
    categories = list(map(unicodedata.category, map(chr, range(_CODE_POINTS))))
    place_of = {category: places.get(category, places.get(category[0])) for category in set(categories)}
    table = np.array([place_of[category] for category in categories], np.int16)
    for kind, characters in _BY_CHARACTER.items():
        table[list(map(ord, characters))] = KINDS.index(kind)
    return table
