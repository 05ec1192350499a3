"""Training the fast model."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from registra.learning.calibration import Blend
from registra.learning.ngram_training import choose_ngrams, regress, tf_idf, with_weights
from registra.learning.reading import levelled_languages
from registra.learning.subwords import Ngrams
from registra.register.embeddings import Embeddings
from registra.register.examples import Examples
from registra.register.fast import FastModel, Scorer, language_numbers
from registra.register.fast_network import fit_network
from registra.register.head import Launch
from registra.register.options import RegisterOptions

log = logging.getLogger(__name__)

Model = TypeVar("Model")
_NGRAMS = 200_000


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
        reading, network = fit_network(part, tokens, embeddings, seed, launch)
        return Scorer(reading, network, fit_ngrams(part, tokens), part.languages)

    training, held_out = examples.split(options.held_out)
    evidence = fit(training).evidence(held_out.texts)
    blend, rule, f1 = held_out.settle(evidence, starting_blend(training, [0.6, 1]), examples.known())
    doubts = np.quantile(rule.doubt(blend(evidence)), np.linspace(0, 1, 21)).round(4).tolist()
    languages = list(options.languages) or sorted({*levelled_languages(), *examples.languages})
    return Fitted(FastModel(fit(examples), blend, rule, languages, doubts), evidence, f1)


def starting_blend(examples: Examples, weights: Sequence[float]) -> Blend:
    """The second part, the n-grams, scores around 0. The others are logits, and the prior fills their weights to 1."""
    prior = examples.targets.mean(axis=0).clip(1e-3, 1 - 1e-3)
    bias = (1 - sum(weights) + weights[1]) * np.log(prior / (1 - prior))
    return Blend([[weight] * len(prior) for weight in weights], bias.tolist())


def fit_ngrams(examples: Examples, tokens: Sequence[np.ndarray]) -> Ngrams:
    """Regress on how each text differs from its language's mean, so that no weight goes to the language itself."""
    residuals, numbers = examples.targets.copy(), language_numbers(examples.texts, examples.languages)
    for number in np.unique(numbers):
        residuals[numbers == number] -= residuals[numbers == number].mean(axis=0)
    # At unit variance, a rare class's scores are on the same scale as a common one's, near that of logits.
    residuals /= residuals.std(axis=0).clip(1e-2)
    untrained = choose_ngrams(tokens, _NGRAMS, least_texts=2)
    known = np.array([[False] * len(examples.classes), *examples.known().values()])
    return with_weights(untrained, regress(tf_idf(untrained, tokens), residuals), known)
