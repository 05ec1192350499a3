"""Scores of a classifier that gives one label a text."""

import numpy as np
import pyarrow as pa

from registra.learning.model import Classifier

CONFIDENT = 0.9


def accuracy(model: Classifier, examples: pa.Table) -> float:
    return label_scores(model, examples)["accuracy"]


def label_scores(model: Classifier, examples: pa.Table) -> dict[str, float]:
    """Accuracy, that of the confident answers and their share, and `METRIC_LABEL` for each class.

    `undetermined` is right only where it is the given label."""
    from sklearn.metrics import precision_recall_fscore_support  # A second to import, and only training needs it.

    predictions = model.classify(examples)
    given = np.array(examples["label"].to_pylist())
    answers = np.array([prediction.label for prediction in predictions])
    confident = np.array([(prediction.confidence or 0) >= CONFIDENT for prediction in predictions])
    scores = {"accuracy": (answers == given).mean(), "confident_coverage": confident.mean()}
    if confident.any():
        scores["confident_accuracy"] = (answers == given)[confident].mean()
    by_class = precision_recall_fscore_support(given, answers, labels=model.classes, zero_division=0)
    for metric, values in zip(("precision", "recall", "f1"), by_class[:3], strict=True):
        scores |= {f"{metric}_{label}": value for label, value in zip(model.classes, values, strict=True)}
    return {name: float(value) for name, value in scores.items()}
