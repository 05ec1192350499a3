"""Fitting a gauge by ridge regression, with a penalty of its own for each group of traits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from registra.learning.characters import RUN_BITS
from registra.learning.gauge import Gauge, Weights, traits_of
from registra.learning.ngram_training import quantise
from registra.learning.reading import genre_layers, shipped_reading

# The step between two int8 weights, in standard deviations of those that training moved.
_STEP = 0.5
_TOLERANCE, _MOST_ITERATIONS = 0.003, 150


class Freedom(NamedTuple):
    """The spread that each group of traits is scaled to. A wider one is penalised less."""

    table: float
    genres: float
    shares: float
    figures: float
    runs: float


class Measure(NamedTuple):
    slopes: np.ndarray
    intercept: float
    of_runs: np.ndarray


class Texts:
    """The traits of all the texts that a gauge is fitted on or tried on, worked out once."""

    def __init__(self, texts: Sequence[str]) -> None:
        traits = traits_of(texts, shipped_reading(), genre_layers())
        self.numbers = np.array([text.numbers() for text in traits])
        self.widths = [len(group) for group in traits[0][:-1]]
        hashes, sizes = np.concatenate([text.runs for text in traits]), [len(text.runs) for text in traits]
        occurrences = np.bincount(hashes, minlength=1 << RUN_BITS).clip(1)
        self.rarity = (10 * (1 + np.log(len(texts) / occurrences))).round().astype(np.uint8)
        values, starts = self.rarity[hashes].astype(np.float32), np.cumsum([0, *sizes])
        values /= np.repeat(np.sqrt(np.add.reduceat(values**2, starts[:-1])), sizes)
        self.runs = sparse.csr_array((values, hashes.astype(np.int32), starts), (len(texts), 1 << RUN_BITS))

    def __len__(self) -> int:
        return len(self.numbers)

    def fit(self, rows: sparse.csr_array, targets: np.ndarray, weights: np.ndarray, freedom: Freedom) -> Measure:
        """Each of `rows` is a sum of texts, such as one text, or one less another. Its measure is to be its target."""
        roots = np.sqrt(weights).astype(np.float32)
        used = self.numbers[np.unique(rows.indices)]
        rows = sparse.csr_array(sparse.diags_array(roots) @ rows, dtype=np.float32)
        centre, factors = used.mean(axis=0), self._factors(used, freedom)
        dense = rows @ np.column_stack([(self.numbers - centre) * factors, np.ones(len(self), np.float32)])
        runs = rows @ self.runs * np.float32(freedom.runs)

        # There are fewer rows than runs, so the dual problem is the small one.
        def kernel(dual: np.ndarray) -> np.ndarray:
            return dual + dense @ (dense.T @ dual) + runs @ (runs.T @ dual)

        operator = LinearOperator((len(targets), len(targets)), kernel, dtype=np.float32)
        dual, _ = cg(operator, (targets * roots).astype(np.float32), rtol=_TOLERANCE, maxiter=_MOST_ITERATIONS)
        primal = dense.T @ dual
        slopes = primal[:-1] * factors
        return Measure(slopes, float(primal[-1] - centre @ slopes), runs.T @ dual * np.float32(freedom.runs))

    def each(self, chosen: np.ndarray) -> sparse.csr_array:
        """For `fit`: a row for each of these texts."""
        return sparse.eye_array(len(self), dtype=np.float32, format="csr")[chosen]

    def measured(self, measure: Measure) -> np.ndarray:
        return self.numbers @ measure.slopes + measure.intercept + self.runs @ measure.of_runs

    def gauge(self, measures: Sequence[Measure]) -> Gauge:
        slopes, intercepts, of_runs = (np.array(part, np.float32).T for part in zip(*measures, strict=True))
        steps = np.array([_STEP * column[column != 0].std() for column in of_runs.T], np.float32)
        weights = Weights(slopes.copy(), intercepts, self.rarity, quantise(of_runs / steps), steps)
        return Gauge(shipped_reading(), genre_layers(), weights)

    def _factors(self, numbers: np.ndarray, freedom: Freedom) -> np.ndarray:
        """A group keeps its inner proportions, but for the figures, which have different units."""
        *groups, figures = np.split(numbers.std(axis=0), np.cumsum(self.widths)[:-1])
        factors = [np.full(len(each), wide / np.linalg.norm(each)) for each, wide in zip(groups, freedom, strict=False)]
        return np.concatenate(
            [*factors, freedom.figures / np.sqrt(len(figures)) / figures.clip(0.05)], dtype=np.float32
        )
