"""Training the fast model."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Generic, TypeVar

import numpy as np

from registra.learning.ngram_training import choose_ngrams, regress, tf_idf, with_weights
from registra.learning.subwords import Ngrams, count
from registra.register.embeddings import Embeddings, frequency_languages
from registra.register.examples import Examples
from registra.register.fast import FastModel, Scorer
from registra.register.fast_network import fit_network
from registra.register.head import Launch
from registra.register.options import RegisterOptions
from registra.register.settling import settle

log = logging.getLogger(__name__)

Model = TypeVar("Model")
_NGRAMS = 200_000


@dataclass(frozen=True)
class Fitted(Generic[Model]):
    model: Model
    trial: Scorer
    """The fast model's scorer from before it was trained on the held-out texts too."""
    f1: float


def fit_fast(
    examples: Examples, embeddings: Embeddings, options: RegisterOptions, seed: int, launch: Launch
) -> Fitted[FastModel]:
    """Train without the held-out texts to learn how far to trust the model, then again on everything."""

    def fit(part: Examples) -> Scorer:
        log.info("training the fast model on %d texts", len(part.texts))
        tokens = embeddings.subwords(part.texts["text"].to_pylist())
        reading, network = fit_network(part, tokens, embeddings, options.subword_units, seed, launch)
        return Scorer(reading, network, fit_ngrams(part, tokens), part.trained_on)

    training, held_out = examples.split(options.held_out)
    trial = fit(training)
    blends, rule, probabilities, f1 = settle(trial.evidence, [0.6, 1], training, held_out)
    doubts = np.quantile(rule.doubt(probabilities), np.linspace(0, 1, 21)).round(4).tolist()
    languages = list(options.languages) or sorted({*frequency_languages(), *examples.languages})
    return Fitted(FastModel(fit(examples), blends, rule, languages, doubts), trial, f1)


def fit_ngrams(examples: Examples, tokens: Sequence[np.ndarray]) -> Ngrams:
    """Regress on how each text differs from its language's mean, so that no weight goes to the language itself."""
    is_used = examples.language_numbers > 0 if examples.trained_on else np.ones(len(tokens), bool)
    residuals, numbers = examples.targets[is_used], examples.language_numbers[is_used]
    counted = [count(text) for text in compress(tokens, is_used)]
    for number in np.unique(numbers):
        residuals[numbers == number] -= residuals[numbers == number].mean(axis=0)
    # At unit variance, a rare class's scores are on the same scale as a common one's, near that of logits.
    residuals /= residuals.std(axis=0).clip(1e-2)
    untrained = choose_ngrams(counted, _NGRAMS, least_texts=2)
    known = np.array([[False] * len(examples.classes), *examples.known().values()])
    return with_weights(untrained, regress(tf_idf(untrained, counted), residuals), known)
