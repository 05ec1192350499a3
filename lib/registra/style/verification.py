"""Authorship verification: is an anchor closer to its author's other text than to someone else's?"""

from collections.abc import Callable, Sequence

import numpy as np

from registra.learning.metrics import auc

Encode = Callable[[Sequence[str]], np.ndarray]
Triplet = tuple[str, str, str]
"""An anchor, a match and a mismatch."""


def verify(encode: Encode, triplets: Sequence[Triplet]) -> dict[str, float]:
    """The triplet accuracy, and the AUC of the cosine as a score for `same author`."""
    anchor, match, mismatch = encode_columns(encode, triplets)
    same, other = (anchor * match).sum(axis=1), (anchor * mismatch).sum(axis=1)
    area = auc(np.repeat([True, False], len(triplets)), np.concatenate([same, other]))
    return {"accuracy": float(credit(same - other).mean()), "auc": area, "items": len(triplets)}


def encode_columns(encode: Encode, rows: Sequence[Sequence[str]]) -> np.ndarray:
    """Vectors by column, then row."""
    vectors = encode([text for row in rows for text in row]).astype(np.float64)
    return vectors.reshape(len(rows), -1, vectors.shape[1]).swapaxes(0, 1)


def credit(margins: np.ndarray) -> np.ndarray:
    """1 for a positive margin, 0 for a negative one, and a half for a tie."""
    return (np.sign(margins) + 1) / 2
