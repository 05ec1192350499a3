"""Cutting a text into pieces of about equal size without losing a character."""

import re

# From the best place to cut to the worst: after a paragraph, a sentence, a word.
_BOUNDARIES = (
    re.compile(r"\n\s*"),
    re.compile(r"[.!?…](?:[ \u00a0\u202f]?[»”’\"')\]])?\s+|[。！？।؟]\s*"),
    re.compile(r"\s+"),
)


def segment(text: str, size: int) -> list[str]:
    """Pieces that join to `text`. None exceeds 1.5 times `size`, and none is a stub left over at the end."""
    pieces = []
    start = 0
    while (left := len(text) - start) > size * 1.5:
        share = left // max(2, round(left / size))
        end = _cut(text, start + share // 2, start + share, start + min(share * 3 // 2, size * 3 // 2))
        pieces.append(text[start:end])
        start = end
    return [*pieces, text[start:]] if text else []


def _cut(text: str, earliest: int, ideal: int, latest: int) -> int:
    for boundary in _BOUNDARIES:
        if ends := [match.end() for match in boundary.finditer(text, earliest, latest)]:
            return min(ends, key=lambda end: abs(end - ideal))
    return ideal
