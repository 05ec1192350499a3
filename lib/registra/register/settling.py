"""What held-out texts settle: how far to trust a model's parts, and from which probability a label applies."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from registra.learning.calibration import Blend, calibrate
from registra.learning.metrics import f1
from registra.register.decision import Rule
from registra.register.examples import Examples
from registra.register.fast import Blends, has_ngrams, language_numbers

_THRESHOLDS = np.arange(0.2, 0.701, 0.01)
# A label is trusted below even odds if it is right more often than wrong by this many standard errors.
_STANDARD_ERRORS = 1.5
# In a language without `MT` labels, even the surest guesses at it are mostly wrong. So there its
# evidence keeps this share of its weight, from these odds, which still ranks the texts but
# never makes it a label.
_MT_SHARE, _MT_BIAS = 0.25, -3.5


class Settled(NamedTuple):
    blends: Blends
    rule: Rule
    probabilities: np.ndarray
    f1: float
    """Micro F1 over the main registers of the held-out texts."""


def settle(
    evidence_of: Callable[[pa.Table], np.ndarray], weights: Sequence[float], training: Examples, held_out: Examples
) -> Settled:
    """`weights` are where the blends start, one for each part of the evidence."""
    texts, start = held_out.texts, _starting_blend(training, weights)
    is_own = language_numbers(texts, training.trained_on) > 0
    # Every text is also read as if nothing were known of its language, which is how other languages are read.
    as_other = evidence_of(texts.drop_columns("language").append_column("language", pa.nulls(len(texts), pa.string())))
    evidence = as_other.copy()
    if is_own.any():
        evidence[is_own] = evidence_of(texts.filter(is_own))
    targets = np.where(held_out.has_labels[:, None], held_out.given, held_out.targets)
    counted = held_out.counted(training.known())
    blends = Blends(
        own=calibrate(evidence, targets, counted & has_ngrams(evidence), start),
        other=_wary_of_mt(calibrate(as_other, targets, counted, start), held_out.classes),
    )
    probabilities = blends(evidence)
    rule = choose_rule(held_out.classes, probabilities * counted, held_out.given & counted)
    chosen = rule.applies(probabilities * counted)
    return Settled(
        blends, rule, probabilities, f1((held_out.given & counted)[:, : rule.mains], chosen[:, : rule.mains])
    )


def choose_rule(classes: Sequence[str], probabilities: np.ndarray, given: np.ndarray) -> Rule:
    """The thresholds with the best micro F1: one for the main registers, then one for the sub-registers.

    A label that those would not clearly make more often right than wrong needs even odds, and so does `MT`."""
    rule = Rule(list(classes))
    probabilities = rule.under_parents(probabilities)
    for name, columns in (("main_threshold", slice(rule.mains)), ("sub_threshold", slice(rule.mains, None))):
        tried = [replace(rule, **{name: round(threshold, 2)}) for threshold in _THRESHOLDS.tolist()]
        scores = np.array([f1(given[:, columns], each.applies(probabilities)[:, columns]) for each in tried])
        # The curve is flat at its top, so the middle of the top is steadier than the peak.
        top = np.flatnonzero(scores >= scores.max() - 0.005)
        rule = tried[top[len(top) // 2]]
    chosen = rule.applies(probabilities)
    right, wrong = (chosen & given).sum(axis=0), (chosen & ~given).sum(axis=0)
    is_trusted = (right - wrong > _STANDARD_ERRORS * np.sqrt(right + wrong)) & (np.array(classes) != "MT")
    return replace(rule, doubted=[code for code, trusted in zip(classes, is_trusted, strict=True) if not trusted])


def _wary_of_mt(blend: Blend, classes: Sequence[str]) -> Blend:
    is_mt = np.array(classes) == "MT"
    return Blend(
        (np.where(is_mt, _MT_SHARE, 1) * blend.weights).tolist(), np.where(is_mt, _MT_BIAS, blend.bias).tolist()
    )


def _starting_blend(examples: Examples, weights: Sequence[float]) -> Blend:
    """The second part, the n-grams, scores around 0. The others are logits, and the prior fills their weights to 1."""
    prior = examples.targets.mean(axis=0).clip(1e-3, 1 - 1e-3)
    bias = (1 - sum(weights) + weights[1]) * np.log(prior / (1 - prior))
    return Blend([[weight] * len(prior) for weight in weights], bias.tolist())
