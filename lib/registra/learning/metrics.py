"""One set of scores for each kind of answer. Each has a baseline: the score of always giving the commonest answer."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

import numpy as np
import pyarrow as pa

from registra.learning.answers import label_key
from registra.learning.model import Classifier, Prediction
from registra.learning.task import Answer

Scores = dict[str, float]
CONFIDENT = 0.9
_BINS = 10


def measure(model: Classifier, examples: pa.Table, answer: Answer | None = None) -> Scores:
    """By default, the scores of the kind of answer that the model gives."""
    predictions = model.classify(examples)
    spelling = {label_key(label): label for label in model.classes}

    def as_the_model_spells(labels: list[str]) -> list[str]:
        return [spelling.get(label_key(label), label) for label in labels]

    match answer or model.answer:
        case Answer.NUMBER:
            scores = number_scores(predictions, examples["score"].to_numpy())
        case Answer.SEVERAL_LABELS:
            label_sets = [as_the_model_spells(labels) for labels in examples["labels"].to_pylist()]
            scores = label_set_scores(predictions, label_sets, model.classes)
        case _:
            given = np.array(as_the_model_spells(examples["label"].to_pylist()))
            scores = label_scores(predictions, given, model.classes)
    return {name: float(value) for name, value in scores.items()}


def accuracy(model: Classifier, examples: pa.Table) -> float:
    return measure(model, examples)["accuracy"]


def label_scores(predictions: Sequence[Prediction], given: np.ndarray, classes: Sequence[str]) -> Scores:
    """`undetermined` is right only where it is the given label."""
    answers = np.array([each.label for each in predictions])
    confidence = np.array([each.confidence or 0 for each in predictions])
    answered, right = np.array([bool(each.labels) for each in predictions]), answers == given
    counts = Counter(given.tolist())
    scores = {
        "accuracy": right.mean(),
        "majority_baseline": max(counts.values()) / len(given),
        "balanced_accuracy": fmean(right[given == label].mean() for label in counts),
        "abstained": 1 - answered.mean(),
        "confident_coverage": (confidence >= CONFIDENT).mean(),
    }
    if answered.any():
        scores["answered_accuracy"] = right[answered].mean()
        scores["calibration_error"] = _calibration_error(right[answered], confidence[answered])
    if scores["confident_coverage"]:
        scores["confident_accuracy"] = right[confidence >= CONFIDENT].mean()
    return scores | _by_class(given[:, None] == np.array(classes), answers[:, None] == np.array(classes), classes)


def label_set_scores(predictions: Sequence[Prediction], labels: Sequence[list[str]], known: Sequence[str]) -> Scores:
    """`accuracy` is the share of texts with exactly the right labels, and the baseline is beside `f1`."""
    classes = sorted({*known, *(label for row in labels for label in row)})
    given, chosen = indicator(labels, classes), indicator((each.labels for each in predictions), classes)
    commonest = np.broadcast_to(np.arange(len(classes)) == given.sum(axis=0).argmax(), given.shape)
    right = given == chosen
    sides = [right[given[:, n] == side, n] for n in range(len(classes)) for side in (True, False)]
    return {
        **micro_scores(predictions, labels, classes),
        "majority_baseline": f1(given, commonest),
        "accuracy": right.all(axis=1).mean(),
        "balanced_accuracy": fmean(side.mean() for side in sides if len(side)),
        "abstained": fmean(not each.labels for each in predictions),
        **_by_class(given, chosen, classes),
    }


def micro_scores(predictions: Sequence[Prediction], labels: Sequence[list[str]], classes: Sequence[str]) -> Scores:
    """Over every pair of a text and one of these classes. An undetermined text misses all its labels."""
    given, chosen = indicator(labels, classes), indicator((each.labels for each in predictions), classes)
    estimated = np.array([[each.probabilities.get(label, 0.0) for label in classes] for each in predictions])
    scores = {"f1": f1(given, chosen)}
    if varied := [n for n in range(len(classes)) if 0 < given[:, n].sum() < len(given)]:
        scores["macro_auc"] = fmean(auc(given[:, n], estimated[:, n]) for n in varied)
    if (read := np.array([bool(each.probabilities) for each in predictions])).any():
        scores["calibration_error"] = _calibration_error(given[read].ravel(), estimated[read].ravel())
    return scores


def number_scores(predictions: Sequence[Prediction], given: np.ndarray) -> Scores:
    """A text without an estimate is taken to be estimated at the mean."""
    estimates = np.array([given.mean() if each.score is None else each.score for each in predictions])
    return {
        "mean_absolute_error": np.abs(estimates - given).mean(),
        "mean_baseline": np.abs(given.mean() - given).mean(),
        "r2": 1 - np.square(estimates - given).mean() / (given.var() or 1),
        "abstained": fmean(each.score is None for each in predictions),
    }


def indicator(labels: Iterable[Iterable[str]], classes: Sequence[str]) -> np.ndarray:
    """One row per text and one column per class: True where the class applies."""
    return np.array([[code in row for code in classes] for row in map(set, labels)], bool).reshape(-1, len(classes))


def f1(given: np.ndarray, chosen: np.ndarray) -> float:
    return float(2 * (given & chosen).sum() / max(1, given.sum() + chosen.sum()))


def auc(given: np.ndarray, estimated: np.ndarray) -> float:
    """The chance that a text with the label ranks above one without it. A tie counts half."""
    others = np.sort(estimated[~given])
    return fmean(np.searchsorted(others, estimated[given], side).mean() for side in ("left", "right")) / len(others)


def _by_class(given: np.ndarray, chosen: np.ndarray, classes: Sequence[str]) -> Scores:
    scores = {}
    for label, has, got in zip(classes, given.T, chosen.T, strict=True):
        scores[f"precision_{label}"] = (has & got).sum() / max(1, got.sum())
        scores[f"recall_{label}"] = (has & got).sum() / max(1, has.sum())
        scores[f"f1_{label}"] = f1(has, got)
    return scores


def _calibration_error(given: np.ndarray, estimated: np.ndarray) -> float:
    """The mean gap between probability and frequency, in bins of equal width."""
    gaps = np.bincount(np.minimum(estimated * _BINS, _BINS - 1).astype(int), estimated - given)
    return float(np.abs(gaps).sum() / len(given))
