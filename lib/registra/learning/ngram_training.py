"""Training the linear model of n-grams that catches the phrases of the training languages."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

from registra.learning.subwords import Counts, Ngrams

# The step between two int8 weights is in standard deviations.
_RIDGE, _STEP = 0.7, 0.7


def choose_ngrams(counted: Sequence[Counts], most: int, least_texts: int = 1) -> Ngrams:
    """Those that occur in the most texts, with no weights yet."""
    keys, texts = np.unique(np.concatenate([text.keys for text in counted]), return_counts=True)
    kept = np.sort(np.argsort(-texts, kind="stable")[: np.clip((texts >= least_texts).sum(), 1, most)])
    rarity = (1 + np.log(len(counted) / texts[kept])).astype(np.float32)
    return Ngrams(keys[kept], rarity, np.empty(0), np.empty(0))


def tf_idf(chosen: Ngrams, counted: Sequence[Counts]) -> csr_array:
    columns, values = zip(*map(chosen.vector, counted), strict=True)
    starts = np.cumsum([0, *map(len, columns)])
    return csr_array((np.concatenate(values), np.concatenate(columns), starts), (len(counted), len(chosen.keys)))


def regress(rows: csr_array, targets: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """One row per n-gram and one column per target."""
    ridge = Ridge(_RIDGE, fit_intercept=False, solver="sparse_cg", tol=0.02).fit(rows, targets, weights)
    return ridge.coef_.reshape(-1, rows.shape[1]).T


def with_weights(chosen: Ngrams, weights: np.ndarray, known: np.ndarray) -> Ngrams:
    """`known` says, by language and class, where the weights count."""
    steps = weights.std(axis=0).clip(1e-9) * _STEP
    return chosen._replace(weights=quantise(weights / steps), scale=(known * steps).astype(np.float32))


def quantise(values: np.ndarray) -> np.ndarray:
    return values.round().clip(-127, 127).astype(np.int8, order="C")
