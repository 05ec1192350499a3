"""The quality classifier: rules first, then a gauge for three plain kinds of junk and for junk of any kind."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from registra.learning.gauge import SAMPLE_CHARACTERS, Gauge
from registra.learning.model import Classifier, Prediction, probability_matrix
from registra.learning.reading import ReadText
from registra.learning.subwords import opening
from registra.learning.task import UNDETERMINED
from registra.quality import CLEAN, JUNK
from registra.quality.rules import broken_rule, without_links

# The gauge's measures after the first, each with the lengths, in characters, at which it counts.
KINDS_OF_JUNK = {"gibberish": (30, np.inf), "word_list": (100, np.inf), "notice": (20, SAMPLE_CHARACTERS)}
# Inspectors judged nothing shorter than the second length. Down to the first, the first measure counts less and less.
_NO_EVIDENCE, _FULL_EVIDENCE = 150, 500
# The share of links and mentions above which the measures of those kinds mean nothing.
_MOST_LINKS = 0.2


class Odds(NamedTuple):
    """From the gauge's first measure to the probability that an inspector calls the text unnatural."""

    slope: float
    bias: float

    def probability(self, measure: float) -> float:
        return 0.5 + 0.5 * math.tanh((self.slope * measure + self.bias) / 2)


@dataclass(eq=False)
class QualityModel(Classifier):
    kind = "quality"
    task = "quality"
    classes = (CLEAN, JUNK)

    gauge: Gauge
    odds: Odds
    threshold: float
    """The probability from which a text is junk."""
    raised: Mapping[str, float]
    """The higher thresholds of the languages whose pages the model doubts more than others'."""
    limits: Sequence[float]
    """For each of KINDS_OF_JUNK, the measure from which a text is of that kind."""

    def probabilities(self, batch: pa.Table) -> np.ndarray:
        return probability_matrix(self.classify(batch), self.classes)

    def classify(self, batch: pa.Table) -> list[Prediction]:
        texts = [text or "" for text in batch["text"].to_pylist()]
        return self.judge(texts, batch["language"].to_pylist(), self.gauge(texts))

    def judge(self, texts: Sequence[str], languages: Sequence[str | None], measures: np.ndarray) -> list[Prediction]:
        rows = zip(texts, languages, self.gauge.reading(texts), measures.tolist(), strict=True)
        return [self._judge_one(text, language, read, measured) for text, language, read, measured in rows]

    def _judge_one(self, text: str, language: str | None, read: ReadText, measures: list[float]) -> Prediction:
        if not (text := opening(text)):
            return Prediction(UNDETERMINED, [], None, {})
        length = len(without_links(text).strip())
        reason = broken_rule(text, read)
        if not reason and length >= (1 - _MOST_LINKS) * len(text):
            reason = self._kind_of_junk(length, measures[1:])
        weight = min(1, max(0, (length - _NO_EVIDENCE) / (_FULL_EVIDENCE - _NO_EVIDENCE)))
        junk = 1.0 if reason else round(self.odds.probability(weight * measures[0]), 4)
        label = JUNK if junk >= self.raised.get(language or "", self.threshold) else CLEAN
        probabilities = {CLEAN: round(1 - junk, 4), JUNK: junk}
        return Prediction(label, [label], probabilities[label], probabilities, reason=reason)

    def _kind_of_junk(self, length: int, measures: Sequence[float]) -> str | None:
        for kind, measure, limit in zip(KINDS_OF_JUNK, measures, self.limits, strict=True):
            shortest, longest = KINDS_OF_JUNK[kind]
            if shortest <= length <= longest and measure >= limit:
                return kind
        return None

    def write(self, folder: Path) -> Mapping[str, Any]:
        self.gauge.save(folder)
        return {"odds": self.odds, "threshold": self.threshold, "raised": self.raised, "limits": self.limits}

    @classmethod
    def read(cls, folder: Path, manifest: Mapping[str, Any], device: str) -> Self:
        odds = Odds(*manifest["odds"])
        return cls(Gauge.load(folder), odds, manifest["threshold"], manifest["raised"], manifest["limits"])
