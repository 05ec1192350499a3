"""What a register model learns from: texts with their labels, a teacher's probabilities, or both."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from registra.errors import RegistraError
from registra.learning.metrics import indicator
from registra.learning.splits import places
from registra.learning.web_passages import WebPassage, by_language
from registra.register.corpora import require_examples
from registra.register.decision import Rule
from registra.register.fast import language_numbers
from registra.register.scheme import LABELS, MAIN

_LEAST_TEXTS, _ENOUGH_TO_CALIBRATE = 20, 100
_TEACHER_SHARE = 0.5
_SAMPLE_TEXTS = 300
# A language without people's labels counts as trained on from this share of the texts.
_LANGUAGE_SHARE = 0.05


@dataclass(frozen=True)
class Examples:
    texts: pa.Table
    """In the schema CORPUS. `labels` is null where only a teacher has spoken."""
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

        Copies and translations of a text stay together, and people's labels are held out before a teacher's."""
        if len(self.texts) < _LEAST_TEXTS:
            raise RegistraError(f"training needs at least {_LEAST_TEXTS} texts, and there are {len(self.texts)}")
        is_enough = share * self.has_labels.sum() >= _ENOUGH_TO_CALIBRATE
        eligible = self.has_labels if is_enough else np.ones(len(self.texts), bool)
        place = places(self._original_texts(), [""] * len(self.texts), seed=0)
        held = np.isin(place, place[eligible & (place <= np.quantile(place[eligible], share, method="lower"))])
        if held.mean() > 0.75:
            raise RegistraError("nearly all the training texts are copies of one text: remove the copies")
        return self.only(~held), self.only(held & eligible)

    @cached_property
    def has_labels(self) -> np.ndarray:
        return np.array(self.texts["labels"].is_valid())

    @cached_property
    def is_translation(self) -> np.ndarray:
        return np.array(self.texts["original"].is_valid())

    @cached_property
    def languages(self) -> list[str]:
        return sorted(self.texts["language"].drop_null().unique().to_pylist())

    @cached_property
    def trained_on(self) -> list[str]:
        """The languages that get n-grams and biases of their own. Translations teach only what holds in any."""
        written = self.texts["language"].filter(~self.is_translation).to_pylist()
        labelled = self.texts["language"].filter(self.has_labels & ~self.is_translation).to_pylist()
        common = [code for code, count in Counter(written).items() if count >= _LANGUAGE_SHARE * len(written)]
        return sorted(filter(None, {*labelled, *common}))

    @cached_property
    def language_numbers(self) -> np.ndarray:
        """From 1, in the order of `trained_on`. Any other language is 0, and so is a translation."""
        return language_numbers(self.texts, self.trained_on) * ~self.is_translation

    @cached_property
    def given(self) -> np.ndarray:
        """The labels that people gave; for other texts, the teacher's decisions."""
        given = indicator([labels or () for labels in self.texts["labels"].to_pylist()], self.classes)
        return np.where(self.has_labels[:, None], given, Rule(self.classes, *self.thresholds).applies(self.targets))

    def samples(self) -> dict[str, list[str]]:
        """Some texts of each language that has enough to show what it looks like."""
        rows = zip(self.texts["text"].to_pylist(), self.texts["language"].to_pylist(), strict=True)
        return by_language((WebPassage(text, language, {}) for text, language in rows if language), _SAMPLE_TEXTS)

    def chances(self) -> np.ndarray:
        """How likely each text is to take part in an epoch.

        A text's translations share one turn, and a teacher's texts together get no more turns than people's."""
        originals = self.texts["original"].to_pylist()
        versions = Counter(originals)
        chances = np.array([1 / versions[original] if original else 1 for original in originals], np.float32)
        if self.has_labels.any() and (taught := ~self.has_labels).any():
            chances[taught] = min(1, chances[self.has_labels].sum() / taught.sum())
        return chances

    def known(self) -> dict[str, list[bool]]:
        """For each language trained on, the classes whose absence means something.

        Some corpora leave machine translation out, or never mark it. That says nothing about their language."""
        known = {}
        for number, language in enumerate(self.trained_on, 1):
            labelled = self.given[(self.language_numbers == number) & self.has_labels]
            known[language] = (labelled.any(axis=0) | (np.array(self.classes) != "MT") | (not len(labelled))).tolist()
        return known

    def counted(self, known: dict[str, list[bool]]) -> np.ndarray:
        """Which targets to learn from. A translation has its original's labels, which are wrong on `MT`."""
        everything = [True] * len(self.classes)
        counted = np.array([known.get(language, everything) for language in self.texts["language"].to_pylist()])
        return (counted | ~self.has_labels[:, None]) & ~np.outer(self.is_translation, np.array(self.classes) == "MT")

    def _original_texts(self) -> list[str]:
        """For a translation, the text that it translates, or that text's place if it is not here."""
        rows = self.texts.select(["language", "line", "text", "original"]).to_pylist()
        at_place = {f"{row['language']}:{row['line']}": row["text"] for row in rows if not row["original"]}
        return [at_place.get(row["original"], row["original"] or row["text"]) for row in rows]
