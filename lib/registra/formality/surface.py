"""Statistics of a text's characters: case, punctuation, word and sentence length."""

import math
import string

import numpy as np

# Shares of the text's UTF-8 bytes. 0xC3 starts every accented Latin letter, and 0xF0 nearly every emoji.
_SHARES = {
    "capitals": string.ascii_uppercase.encode(),
    "digits": string.digits.encode(),
    "accents": b"\xc3",
    "emoji": b"\xf0",
    "spaces": b" ",
    "full_stops": b".",
    "commas": b",",
    "semicolons": b";",
    "colons": b":",
    "exclamation_marks": b"!",
    "question_marks": b"?",
    "apostrophes": b"'",
    "brackets": b"()[]",
    "symbols": b"#$%&*+/<=>@\\^_{|}~",
}
_MEMBERS = np.array([[byte in members for members in _SHARES.values()] for byte in range(256)], np.float64)
# Above this, length says nothing about how far to trust a text, and must not give away where it came from.
_FULL_LENGTH = 900

NAMES = (*(f"share_of_{name}" for name in _SHARES), "shortness")


def measure(text: str) -> np.ndarray:
    """One value per entry of NAMES."""
    counts = np.bincount(np.frombuffer(text.encode(errors="replace"), np.uint8), minlength=256)
    shortness = max(0, math.log(_FULL_LENGTH / (len(text) + 1)))
    return np.append(np.sqrt(counts @ _MEMBERS / max(1, counts.sum())), shortness)
