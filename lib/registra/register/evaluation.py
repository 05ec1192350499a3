"""How well a model gives the registers of labelled texts."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import numpy as np
import pyarrow as pa
from sklearn.metrics import roc_auc_score

from registra.learning.model import Classifier, Prediction
from registra.register.decision import f1, indicator
from registra.register.scheme import LABELS, MAIN

Scores = dict[str, float]
# A language with fewer texts is too noisy to weigh as much as the others, and is often a misidentified one.
_LEAST_TEXTS = 30
_BINS = 10


def dev_score(model: Classifier, corpus: pa.Table) -> float:
    """Micro F1 over the main registers, as the mean of the languages. Higher is better."""
    return evaluate(model, corpus)["mean"]["f1"]


def evaluate(model: Classifier, corpus: pa.Table) -> dict[str, Scores]:
    """Scores by language, their `mean`, and the F1 of each label over all texts as `labels`."""
    return score(model.classify(corpus), corpus)


def score(predictions: Sequence[Prediction], corpus: pa.Table) -> dict[str, Scores]:
    """An undetermined text counts as one whose registers were all missed."""
    read = np.array([bool(each.probabilities) for each in predictions])
    given, chosen = indicator(corpus["labels"].to_pylist()), indicator(each.labels for each in predictions)
    estimated = np.array([[each.probabilities.get(code, 0.0) for code in LABELS] for each in predictions])

    languages = corpus["language"].to_pylist()
    sizes = Counter(languages)
    groups = np.array([code if code and sizes[code] >= _LEAST_TEXTS else "other" for code in languages])
    by_language = {}
    for group in sorted(set(groups.tolist())):
        rows = groups == group
        by_language[group] = _scores(given[rows], chosen[rows], estimated[rows], read[rows])
    averaged = [scores for scores in by_language.values() if scores["texts"] >= _LEAST_TEXTS] or [by_language["other"]]
    names = dict.fromkeys(name for scores in averaged for name in scores if name != "texts")
    mean = {name: fmean(scores[name] for scores in averaged if name in scores) for name in names}
    labels = {code: f1(given[:, n], chosen[:, n]) for n, code in enumerate(LABELS) if given[:, n].any()}
    return {**by_language, "mean": mean, "labels": labels}


def _scores(given: np.ndarray, chosen: np.ndarray, estimated: np.ndarray, read: np.ndarray) -> Scores:
    main = slice(len(MAIN))
    scores = {
        "texts": len(given),
        "f1": f1(given[:, main], chosen[:, main]),
        "f1_all_labels": f1(given, chosen),
        "undetermined": float(1 - read.mean()),
    }
    if varied := [n for n in range(len(MAIN)) if 0 < given[:, n].sum() < len(given)]:
        scores["macro_auc"] = fmean(roc_auc_score(given[:, n], estimated[:, n]) for n in varied)
    if read.any():
        scores["calibration_error"] = _calibration_error(given[read, main].ravel(), estimated[read, main].ravel())
    return scores


def _calibration_error(given: np.ndarray, estimated: np.ndarray) -> float:
    """The mean gap between probability and frequency, in bins of equal width."""
    gaps = np.bincount(np.minimum(estimated * _BINS, _BINS - 1).astype(int), estimated - given)
    return float(np.abs(gaps).sum() / len(given))
