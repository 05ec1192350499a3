"""Batches built by token count, so that memory is steady and little work goes to padding."""

from collections.abc import Sequence

import numpy as np


def token_batches(lengths: Sequence[int] | np.ndarray, budget: int, seed: int | None = None) -> list[np.ndarray]:
    """Split row numbers into batches of like length that hold at most `budget` tokens once padded.

    The longest batch comes first, so that too large a budget fails at once. With a seed, for training, rows of equal
    length are mixed and so are the batches. A row longer than the budget is a batch of its own.
    """
    sizes = np.maximum(np.asarray(lengths, np.int64), 1)
    random = None if seed is None else np.random.default_rng(seed)
    order = np.arange(len(sizes)) if random is None else random.permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    batches, start = [], 0
    while start < len(order):
        batches.append(order[start : start + max(1, budget // sizes[order[start]])])
        start += len(batches[-1])
    return batches if random is None else [batches[position] for position in random.permutation(len(batches))]


def pad(rows: Sequence[Sequence[int] | np.ndarray], value: int = 0, step: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Token ids as one int64 matrix, padded on the right to a multiple of `step`, and the mask of real tokens."""
    lengths = np.array([len(row) for row in rows])
    longest = max(1, lengths.max())
    mask = np.arange(longest + -longest % step) < lengths[:, None]
    ids = np.full(mask.shape, value, np.int64)
    ids[mask] = np.concatenate(rows)
    return ids, mask
