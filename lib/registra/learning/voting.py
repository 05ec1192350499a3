"""From the labels of a document's segments to one label for the document."""

from collections import Counter
from collections.abc import Sequence

from registra.learning.model import Prediction

Vote = tuple[int, Prediction | None]
"""A segment's length, and its prediction unless the task passed over it."""


def document_label(votes: Sequence[Vote]) -> tuple[str | None, float | None]:
    """The label of most of the text, and its mean probability by length. Nothing, if most of the text has none."""
    lengths: Counter[str] = Counter()
    for length, prediction in votes:
        lengths[prediction.label if prediction else ""] += length
    label = max(lengths, key=lambda each: (lengths[each], each), default="")
    # `undetermined` has no probability of its own, so the confidence stands in.
    scored = [
        (length, prediction.probabilities.get(label, prediction.confidence))
        for length, prediction in votes
        if prediction and prediction.confidence is not None
    ]
    if not (label and scored):
        return label or None, None
    return label, round(sum(length * share for length, share in scored) / sum(length for length, _ in scored), 4)
