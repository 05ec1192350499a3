"""From probabilities to registers: what every multi-label model shares."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from registra.learning.model import Classifier
from registra.learning.subwords import can_read
from registra.learning.task import Answer
from registra.register.scheme import PARENT
from registra.text.minhash import words_of

# A scrap, with fewer different words than this in its opening characters, has no register.
_LEAST_WORDS, _OPENING = 5, 500
_FIRST_LOOK = 80


@dataclass(frozen=True)
class Rule:
    """The classes of a model, main registers first, and the probabilities from which they apply."""

    classes: Sequence[str]
    main_threshold: float = 0.5
    sub_threshold: float = 0.5
    doubted: Sequence[str] = ()
    """The classes that never apply below even odds."""

    @property
    def mains(self) -> int:
        return sum(code not in PARENT for code in self.classes)

    @property
    def parents(self) -> list[int]:
        """The column of each class's parent; a main register is its own."""
        return [self.classes.index(PARENT.get(code, code)) for code in self.classes]

    def under_parents(self, probabilities: np.ndarray) -> np.ndarray:
        """A sub-register implies its parent, so it cannot be the likelier of the two."""
        return np.minimum(probabilities, probabilities[:, self.parents])

    def applies(self, probabilities: np.ndarray) -> np.ndarray:
        """The likeliest main register applies at any probability, and a sub-register only with its parent."""
        thresholds = [self.sub_threshold if code in PARENT else self.main_threshold for code in self.classes]
        allowed = (probabilities >= 0.5) | ~np.isin(self.classes, self.doubted)
        chosen = probabilities >= thresholds
        chosen[np.arange(len(chosen)), (probabilities * allowed)[:, : self.mains].argmax(axis=1)] = True
        chosen &= allowed
        return chosen & chosen[:, self.parents]

    def doubt(self, probabilities: np.ndarray) -> np.ndarray:
        """How many of a text's main registers are expected to be decided wrongly."""
        return np.where(self.applies(probabilities), 1 - probabilities, probabilities)[:, : self.mains].sum(axis=1)


class RegisterModel(Classifier):
    task = "register"
    answer = Answer.SEVERAL_LABELS

    def __init__(self, rule: Rule, languages: Sequence[str] | None) -> None:
        """`languages` are those that the model reads; None stands for all."""
        self.rule, self.classes, self.languages = rule, tuple(rule.classes), languages

    def decide(self, probabilities: np.ndarray) -> list[list[str]]:
        """Main registers by falling probability, then sub-registers likewise."""
        is_sub = np.arange(len(self.classes)) >= self.rule.mains
        orders = np.argsort(2 * is_sub - probabilities, axis=1, kind="stable").tolist()
        chosen = self.rule.applies(probabilities).tolist()
        return [[self.classes[n] for n in order if row[n]] for order, row in zip(orders, chosen, strict=True)]

    def probabilities(self, batch: pa.Table) -> np.ndarray:
        result = np.full((batch.num_rows, len(self.classes)), np.nan, np.float32)
        if (readable := self.can_read(batch)).any():
            result[readable] = self.rule.under_parents(self.estimate(batch.filter(readable)))
        return result

    def can_read(self, batch: pa.Table) -> np.ndarray:
        has_words = [not _is_scrap(text or "") for text in batch["text"].to_pylist()]
        return can_read(batch, self.languages) & np.array(has_words, bool)

    @abstractmethod
    def estimate(self, batch: pa.Table) -> np.ndarray:
        """The probabilities of one or more readable texts."""


def _is_scrap(text: str) -> bool:
    return all(len(set(words_of(text[:end]))) < _LEAST_WORDS for end in (_FIRST_LOOK, _OPENING))
