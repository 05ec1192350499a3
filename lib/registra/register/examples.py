"""What a register model learns from: texts with their labels, a teacher's probabilities, or both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from registra.errors import RegistraError
from registra.learning.calibration import Blend, calibrate
from registra.learning.metrics import f1, indicator
from registra.learning.splits import places
from registra.register.corpora import require_examples
from registra.register.decision import Rule, choose_thresholds
from registra.register.scheme import LABELS, MAIN

_LEAST_TEXTS, _ENOUGH_TO_CALIBRATE = 20, 100
_TEACHER_SHARE = 0.5


@dataclass(frozen=True)
class Examples:
    texts: pa.Table
    """In the readers' schema. `labels` is null where only a teacher has spoken."""
    classes: tuple[str, ...]
    targets: np.ndarray
    """One probability per text and class."""
    thresholds: tuple[float, float] = (0.5, 0.5)
    """Those by which the teacher decides main registers and sub-registers."""

    @classmethod
    def labelled(cls, corpus: pa.Table, labels: Sequence[str] = ()) -> Self:
        """Learns `labels`, or else the nine main registers and the sub-registers that occur."""
        way_out = "add some, or name the registers to learn, as in --set registers.labels=NA,OP,IN"
        require_examples(corpus, labels or MAIN, way_out)
        given = corpus["labels"].to_pylist()
        classes = tuple(labels or (code for code in LABELS if any(code in row for row in given)))
        return cls(corpus, classes, indicator(given, classes).astype(np.float32))

    @classmethod
    def taught(cls, texts: pa.Table, rule: Rule, probabilities: np.ndarray) -> Self:
        """A teacher's probabilities soften the labels that texts have. NaN stands for a text that it cannot read."""
        has_labels, is_read = np.array(texts["labels"].is_valid()), ~np.isnan(probabilities).any(axis=1)
        given = indicator([labels or () for labels in texts["labels"].to_pylist()], rule.classes)
        share = np.where(has_labels, _TEACHER_SHARE * is_read, 1)[:, None]
        targets = share * np.nan_to_num(probabilities) + (1 - share) * given
        thresholds = (rule.main_threshold, rule.sub_threshold)
        return cls(texts, tuple(rule.classes), targets.astype(np.float32), thresholds).only(has_labels | is_read)

    def only(self, rows: np.ndarray) -> Self:
        return replace(self, texts=self.texts.filter(rows), targets=self.targets[rows])

    def split(self, share: float) -> tuple[Self, Self]:
        """The texts to fit on and those held out, which depend neither on order nor on the seed.

        Copies of a text stay together, and people's labels are held out in preference to a teacher's."""
        if len(self.texts) < _LEAST_TEXTS:
            raise RegistraError(f"training needs at least {_LEAST_TEXTS} texts, and there are {len(self.texts)}")
        has_labels = np.array(self.texts["labels"].is_valid())
        eligible = has_labels if share * has_labels.sum() >= _ENOUGH_TO_CALIBRATE else np.ones(len(has_labels), bool)
        place = places(self.texts["text"].to_pylist(), [""] * len(self.texts), seed=0)
        held = np.isin(place, place[eligible & (place <= np.quantile(place[eligible], share, method="lower"))])
        if held.mean() > 0.75:
            raise RegistraError("nearly all the training texts are copies of one text: remove the copies")
        return self.only(~held), self.only(held & eligible)

    @cached_property
    def languages(self) -> list[str]:
        return sorted(self.texts["language"].drop_null().unique().to_pylist())

    @cached_property
    def given(self) -> np.ndarray:
        """The labels that people gave; for other texts, the teacher's decisions."""
        given = indicator([labels or () for labels in self.texts["labels"].to_pylist()], self.classes)
        has_labels = np.array(self.texts["labels"].is_valid())[:, None]
        return np.where(has_labels, given, Rule(self.classes, *self.thresholds).applies(self.targets))

    def known(self) -> dict[str, list[bool]]:
        """By language, the classes whose absence means something.

        Some corpora leave machine translation out, or never mark it. That says nothing about their language."""
        languages = np.array(self.texts["language"].to_pylist())
        occurs = {language: self.given[languages == language].any(axis=0) for language in self.languages}
        is_other = np.array(self.classes) != "MT"
        return {language: (found | is_other).tolist() for language, found in occurs.items()}

    def counted(self, known: dict[str, list[bool]]) -> np.ndarray:
        everything = [True] * len(self.classes)
        return np.array([known.get(language, everything) for language in self.texts["language"].to_pylist()])

    def settle(self, evidence: np.ndarray, start: Blend, known: dict[str, list[bool]]) -> tuple[Blend, Rule, float]:
        """Calibrate on these held-out texts and choose thresholds. Also gives the micro F1 reached on them."""
        has_labels = np.array(self.texts["labels"].is_valid())[:, None]
        blend = calibrate(evidence, np.where(has_labels, self.given, self.targets), self.counted(known), start)
        rule = choose_thresholds(self.classes, blend(evidence), self.given)
        return blend, rule, f1(self.given[:, : rule.mains], rule.applies(blend(evidence))[:, : rule.mains])
