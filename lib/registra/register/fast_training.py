"""Training the fast model."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

from registra.register.calibration import Blend
from registra.register.embeddings import Embeddings
from registra.register.examples import Examples
from registra.register.fast import FastModel, Ngrams, Scorer, language_numbers
from registra.register.fast_network import fit_network, quantise
from registra.register.head import Launch
from registra.register.options import RegisterOptions
from registra.register.subwords import ngrams

log = logging.getLogger(__name__)

Model = TypeVar("Model")
_NGRAMS, _RIDGE, _STEP = 200_000, 0.7, 0.7


@dataclass(frozen=True)
class Fitted(Generic[Model]):
    model: Model
    evidence: np.ndarray
    """On the held-out texts, from before the model was trained on them too."""
    f1: float


def fit_fast(
    examples: Examples, embeddings: Embeddings, options: RegisterOptions, seed: int, launch: Launch
) -> Fitted[FastModel]:
    """Train without the held-out texts to learn how far to trust the model, then again on everything."""

    def fit(part: Examples) -> Scorer:
        log.info("training the fast model on %d texts", len(part.texts))
        tokens = embeddings.subwords(part.texts["text"].to_pylist())
        network = fit_network(part, tokens, embeddings.matrix, seed, launch)
        return Scorer(embeddings.subwords, network, fit_ngrams(part, tokens), part.languages)

    training, held_out = examples.split(options.held_out)
    evidence = fit(training).evidence(held_out.texts)
    blend, rule, f1 = held_out.settle(evidence, starting_blend(training, [0.6, 1]), examples.known())
    doubts = np.quantile(rule.doubt(blend(evidence)), np.linspace(0, 1, 21)).round(4).tolist()
    languages = list(options.languages) or sorted({*embeddings.languages, *examples.languages})
    return Fitted(FastModel(fit(examples), blend, rule, languages, doubts), evidence, f1)


def starting_blend(examples: Examples, weights: Sequence[float]) -> Blend:
    """The second part, the n-grams, scores around 0. The others are logits, and the prior fills their weights to 1."""
    prior = examples.targets.mean(axis=0).clip(1e-3, 1 - 1e-3)
    bias = (1 - sum(weights) + weights[1]) * np.log(prior / (1 - prior))
    return Blend([[weight] * len(prior) for weight in weights], bias.tolist())


def fit_ngrams(examples: Examples, tokens: Sequence[np.ndarray]) -> Ngrams:
    """Regress on how each text differs from its language's mean, so that no weight goes to the language itself."""
    keys, texts = np.unique(np.concatenate([ngrams(text)[0] for text in tokens]), return_counts=True)
    kept = np.sort(np.argsort(-texts, kind="stable")[: np.clip((texts > 1).sum(), 1, _NGRAMS)])
    rarity = (1 + np.log(len(tokens) / texts[kept])).astype(np.float32)
    untrained = Ngrams(keys[kept], rarity, np.empty(0), np.empty(0))
    columns, values = zip(*map(untrained.vector, tokens), strict=True)
    starts = np.cumsum([0, *map(len, columns)])
    tf_idf = csr_array((np.concatenate(values), np.concatenate(columns), starts), (len(tokens), len(kept)))

    residuals, numbers = examples.targets.copy(), language_numbers(examples.texts, examples.languages)
    for number in np.unique(numbers):
        residuals[numbers == number] -= residuals[numbers == number].mean(axis=0)
    # At unit variance, a rare class's scores are on the same scale as a common one's, near that of logits.
    residuals /= residuals.std(axis=0).clip(1e-2)
    ridge = Ridge(_RIDGE, fit_intercept=False, solver="sparse_cg", tol=0.02).fit(tf_idf, residuals)
    weights = ridge.coef_.reshape(-1, len(kept)).T
    steps = weights.std(axis=0).clip(1e-9) * _STEP
    known = np.array([[False] * len(steps), *examples.known().values()])
    return untrained._replace(weights=quantise(weights / steps), scale=(known * steps).astype(np.float32))
