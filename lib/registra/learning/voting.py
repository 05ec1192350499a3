"""From the labels of a document's segments to one label for the document."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from registra.learning.model import Prediction

Vote = tuple[int, Prediction | None]
"""A segment's length, and its prediction unless the task passed over it."""


class DocumentLabel(NamedTuple):
    label: str | None = None
    confidence: float | None = None
    score: float | None = None


def document_label(votes: Sequence[Vote]) -> DocumentLabel:
    """The label of most of the text, with its mean probability and score. Nothing, if most of the text has none."""
    lengths: Counter[str] = Counter()
    for length, prediction in votes:
        lengths[prediction.label if prediction else ""] += length
    label = max(lengths, key=lambda each: (lengths[each], each), default="")
    if not label:
        return DocumentLabel()
    given = [(length, prediction) for length, prediction in votes if prediction]
    # `undetermined` has no probability of its own, so the confidence stands in.
    confidence = _mean([(length, each.probabilities.get(label, each.confidence)) for length, each in given])
    return DocumentLabel(label, confidence, _mean([(length, each.score) for length, each in given]))


def _mean(values: Sequence[tuple[int, float | None]]) -> float | None:
    """By length, over the segments that have a value."""
    known = [(length, value) for length, value in values if value is not None]
    total = sum(length for length, _ in known)
    return round(sum(length * value for length, value in known) / total, 4) if total else None
