"""Kinds of junk that counting finds, in any language."""

import re

import numpy as np

from registra.learning.characters import KINDS, kinds_of
from registra.learning.gauge import sample
from registra.learning.reading import ReadText
from registra.learning.subwords import DISTINCT_PAIRS

# A shorter text is too little to go on: "10/10" and "x = 1;" are fair answers in a forum.
_LEAST_CHARACTERS = 60
_LEAST_SUBWORDS, _LEAST_DISTINCT_PAIRS = 24, 0.22
_BLOB = re.compile(r"(?<![^ ,'\"])[A-Za-z0-9+/=_-]{60,}")
# UTF-8 that was read as a Western code page, and the mark of a byte that could not be read at all.
_MISREAD = re.compile("[Â-ÅÎ-ÑØÙà-é][\x80-\xbfŒœŠšŸŽžƒˆ˜–—‘’‚“”„†‡•…‰‹›€™]|\ufffd")
_SYNTAX = re.compile(r"[{}=_]|[)\]\"'\w];|</?[a-z]|\w\(|\w\[[a-z\"']|\": |\)\.\w|&&|->|::")
_LINK = re.compile(r"\]?\(?https?://\S+|@\w+")
_LETTERS = [KINDS.index("capital"), KINDS.index("letter")]
_NOT_COUNTED = [KINDS.index("space"), KINDS.index("emoji")]


def broken_rule(text: str, read: ReadText) -> str | None:
    """The first of `QUALITY.reasons` that counting shows."""
    if len(text := sample(text)) < _LEAST_CHARACTERS:
        return None
    if len(read.tokens) >= _LEAST_SUBWORDS and read.vector[DISTINCT_PAIRS] < _LEAST_DISTINCT_PAIRS:
        return "repetition"
    if text.count(" ") < len(text) / 12 and sum(map(len, _BLOB.findall(text))) > len(text) / 2:
        return "encoded"
    if not text.isascii() and len(_MISREAD.findall(text)) > len(text) / 10:
        return "garbled"
    if _is_code(text):
        return "code"
    kinds = np.bincount(kinds_of(text), minlength=len(KINDS))
    return "few_letters" if kinds[_LETTERS].sum() < 0.3 * (len(text) - kinds[_NOT_COUNTED].sum()) else None


def without_links(text: str) -> str:
    """Addresses and mentions look like junk, and people write them all the time."""
    return _LINK.sub("", text) if "://" in text or "@" in text else text


def _is_code(text: str) -> bool:
    if sum(map(text.count, "{=<(;")) < max(4, len(text) / 100):  # Spares most prose the search.
        return False
    marks = _SYNTAX.findall(without_links(text))
    return len(marks) > max(5, len(text) / 30) and len({mark[-1] for mark in marks}) > 2
