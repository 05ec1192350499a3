"""Which unlabelled texts would teach a classifier most."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from registra.learning.model import Prediction
from registra.learning.task import Answer
from registra.text.plain import plain

# A shorter text is doubted for its length alone, by a reader as by the model.
FULL_CHARACTERS = 300
_RUN_WORDS = 10


def doubts(predictions: Sequence[Prediction], answer: Answer) -> np.ndarray:
    """From 0 to 1: how close the two best classes are or, where several can apply, how close one is to even odds."""
    if answer == Answer.NUMBER:
        return np.array([1 - (each.confidence or 0) for each in predictions])
    probabilities = np.array([[*each.probabilities.values(), 0] for each in predictions])
    if answer == Answer.SEVERAL_LABELS:
        return 1 - np.abs(2 * probabilities - 1).min(axis=1)
    *_, second, best = np.sort(probabilities).T
    return 1 - best + second


def by_worth(doubt: np.ndarray, features: np.ndarray, lengths: np.ndarray) -> Iterator[int]:
    """Each row once: next is the one that is most in doubt, unless it is short or like an earlier one."""
    worth = doubt * np.minimum(1, lengths / FULL_CHARACTERS)
    places = ((features - features.mean(axis=0)) / (features.std(axis=0) + 1e-9)).clip(-4, 4)
    # Further than usual earns nothing more, or the oddest texts would come first.
    usual = np.median(np.linalg.norm(places, axis=1)) + 1e-9
    novelty = np.ones(len(features))
    for _ in range(len(features)):
        yield (row := int((worth * novelty.clip(1e-6)).argmax()))
        novelty = np.minimum(novelty, np.linalg.norm(places - places[row], axis=1) / usual)
        worth[row] = -np.inf


class KnownTexts:
    """Holds a text that shares ten words in a row with one that was added, or all the words of a shorter one."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._runs = {run for text in texts for run in _runs(text)}

    def add(self, text: str) -> None:
        self._runs.update(_runs(text))

    def __contains__(self, text: str) -> bool:
        return not self._runs.isdisjoint(_runs(text))


def _runs(text: str) -> Iterator[int]:
    words = tuple(re.findall(r"\w+", plain(text).lower()))
    return (hash(words[start : start + _RUN_WORDS]) for start in range(max(1, len(words) - _RUN_WORDS + 1)))
