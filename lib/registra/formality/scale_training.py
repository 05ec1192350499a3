"""Fitting the scale to people's ratings of sentences, to pairs of translations, and to the French passages."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.stats import spearmanr

from registra.errors import RegistraError
from registra.formality import FORMALITY
from registra.formality.passages import Passage
from registra.formality.scale import LEVELS, Bands, Scale, band_probabilities
from registra.learning.examples import File
from registra.learning.gauge import Gauge
from registra.learning.gauge_training import Freedom, Measure, Texts
from registra.learning.metrics import auc
from registra.learning.splits import places
from registra.learning.web_passages import WebPassage, by_language
from registra.sources.rows import read_rows
from registra.text.plain import plain

_FREEDOM = Freedom(table=0.18, genres=0.15, shares=0.35, figures=0.1, runs=0.62)
_PASSAGE_WEIGHT, _PAIR_WEIGHT, _PAIR_GAP = 2.0, 0.5, 0.17
# Where a set has only two ratings, the upper one covers neutral texts too.
_TWO_RATINGS = (0.3, 0.65)
_HELD_OUT = 0.15
_WEB_TEXTS = 800
_MOST_STRETCH = 1.5
# Some of the ratings are published with spaces around their punctuation. Every second one is learned without.
LOOSE_SPACE = re.compile(r" (?=n't\b|'(?:s|m|re|ve|ll|d)\b|[.,!?:;)%])|(?<=[($]) ")


class Rated(NamedTuple):
    text: str
    language: str
    source: str
    score: float
    """From 0 to 1."""


class Pair(NamedTuple):
    formal: str
    informal: str
    language: str


@dataclass(frozen=True)
class Ratings:
    rated: Sequence[Rated]
    pairs: Sequence[Pair]

    @classmethod
    def read(cls, scores: File, pairs: File) -> Self:
        columns = ("formal", "informal", "language")
        rows = read_rows(pairs, dict.fromkeys(columns, ()), required=columns)
        return cls(read_rated(scores), [Pair(*map(str, row.values())) for row in rows if all(row.values())])

    def split(self) -> tuple[Self, Self]:
        """Those to fit on, and a fixed share of each set to measure on."""
        rated = places([each.text for each in self.rated], [each.source + each.language for each in self.rated], 0)
        pairs = places([each.formal for each in self.pairs], [each.language for each in self.pairs], 0)
        return self._only(rated >= _HELD_OUT, pairs >= _HELD_OUT), self._only(rated < _HELD_OUT, pairs < _HELD_OUT)

    def _only(self, rated: np.ndarray, pairs: np.ndarray) -> Self:
        return type(self)(list(compress(self.rated, rated)), list(compress(self.pairs, pairs)))


class ScaleFitter:
    """Holds the traits of the ratings and of the French training passages, for fits that leave out some pages."""

    def __init__(self, ratings: Ratings, passages: Sequence[Passage]) -> None:
        self.ratings = ratings
        self.passages = [each for each in passages if each.example.label in LEVELS]
        texts = [plain(each.example.text) for each in self.passages]
        texts += [LOOSE_SPACE.sub("", each.text) if n % 2 else each.text for n, each in enumerate(ratings.rated)]
        self.texts = Texts(texts + [text for pair in ratings.pairs for text in pair[:2]])

    def gauge(self, without_pages: set[str]) -> Gauge:
        return self.texts.gauge([self._fit(np.array([each.page not in without_pages for each in self.passages]))])

    def scale(self, folds: Sequence[set[str]], web: Sequence[WebPassage]) -> Scale:
        """The bands and the errors come from texts that were held out, with each fold of pages in turn."""
        count, turns = len(self.passages), np.arange(len(self.ratings.rated)) % len(folds)
        of_passages, of_rated = np.zeros(count), np.zeros(len(turns))
        for number, pages in enumerate(folds):
            is_held = np.array([each.page in pages for each in self.passages])
            scores = self.texts.measured(self._fit(~is_held, turns != number))
            of_passages[is_held] = scores[:count][is_held]
            of_rated[turns == number] = scores[count : count + len(turns)][turns == number]
        # A rated sentence is casual in the lowest third of its range, and formal in the highest.
        thirds = np.digitize([each.score for each in self.ratings.rated], [1 / 3, 2 / 3])
        labels = [list(LEVELS).index(each.example.label) for each in self.passages]
        gauge = self.gauge(set())
        return Scale(gauge, _lines(gauge, web), _bands(of_rated, thirds), _bands(of_passages, np.array(labels)))

    def _fit(self, of_passages: np.ndarray, of_rated: np.ndarray | None = None) -> Measure:
        rated, count = self.ratings.rated, len(self.passages)
        is_used = np.concatenate([of_passages, np.ones(len(rated), bool) if of_rated is None else of_rated])
        targets = np.array([*(_level(each) for each in self.passages), *(each.score for each in rated)])
        weights = np.repeat([_PASSAGE_WEIGHT, 1], [count, len(rated)])
        formal = np.arange(len(is_used), len(self.texts), 2)
        rows = [self.texts.each(np.flatnonzero(is_used)), self.texts.each(formal) - self.texts.each(formal + 1)]
        targets = np.append(targets[is_used] - 0.5, np.full(len(formal), _PAIR_GAP))
        weights = np.append(weights[is_used], np.full(len(formal), _PAIR_WEIGHT))
        measure = self.texts.fit(sparse.vstack(rows, format="csr"), targets, weights, _FREEDOM)
        return measure._replace(intercept=measure.intercept + 0.5)


def agreement(scale: Scale, ratings: Ratings) -> dict[str, float]:
    """Spearman's correlation with each set's ratings, or AUC if it has two, and the share of pairs in order."""
    groups = defaultdict(list)
    for each in ratings.rated:
        groups[each.source, each.language].append(each)
    found = {}
    for (source, language), group in sorted(groups.items()):
        given = np.array([each.score for each in group])
        scores = scale.scores([each.text for each in group], [language] * len(group))
        if len(set(given)) == 2:
            found[f"auc_{source}_{language}"] = auc(given == given.max(), scores)
        else:
            found[f"spearman_{source}_{language}"] = spearmanr(given, scores).statistic
    if ratings.pairs:
        formal, informal, languages = zip(*ratings.pairs, strict=True)
        found["pairs_in_order"] = fmean(scale.scores(formal, languages) > scale.scores(informal, languages))
    return {name: round(float(value), 4) for name, value in found.items()}


def held_out_agreement(ratings: Ratings, passages: Sequence[Passage], scale: Scale) -> dict[str, float]:
    """That of a scale like this one, fitted without a share of the ratings."""
    learned, held_out = ratings.split()
    return agreement(replace(scale, gauge=ScaleFitter(learned, passages).gauge(set())), held_out)


def read_rated(file: File) -> list[Rated]:
    """Each `set` has a range of its own, which is stretched to run from 0 to 1."""
    columns = {"text": (), "language": ("lang",), "score": ("rating",), "set": ()}
    rated = []
    for row in read_rows(file, columns, required=["text", "language", "score"]):
        if row["text"] and row["score"]:
            try:
                score = float(row["score"].replace(",", "."))
            except ValueError:
                raise RegistraError(f"{file}, line {row.line}: the score {row['score']!r} is no number") from None
            rated.append(Rated(row["text"], (row["language"] or "").lower(), row["set"] or "ratings", score))
    given: Mapping[str, set[float]] = defaultdict(set)
    for each in rated:
        given[each.source].add(each.score)
    ends = {name: ([min(s), max(s)], _TWO_RATINGS if len(s) == 2 else (0, 1)) for name, s in given.items()}
    return [each._replace(score=float(np.interp(each.score, *ends[each.source]))) for each in rated]


def _level(passage: Passage) -> float:
    """A passage between two labels is between their levels."""
    casual, formal, _ = passage.shares
    return casual * LEVELS["casual"] + formal * LEVELS["formal"] + (1 - casual - formal) * LEVELS["neutral"]


def _bands(scores: np.ndarray, labels: np.ndarray) -> Bands:
    """Those under which the labels, given as places in LEVELS, are likeliest."""

    def surprise(guess: np.ndarray) -> float:
        probabilities = band_probabilities(scores, *np.abs(guess))
        return -np.log(probabilities[np.arange(len(labels)), labels].clip(1e-9)).mean()

    return Bands(*np.abs(minimize(surprise, [0.4, 0.7, 0.05], method="Nelder-Mead").x).round(4).tolist())


def _lines(gauge: Gauge, web: Sequence[WebPassage]) -> dict[str, list[float]]:
    """A gauge takes a language without ratings for more or less formal as a whole, and tells its texts apart less.

    The web is taken to be as formal in each language as in French, where the labels are defined."""
    enough = by_language(web, _WEB_TEXTS)
    if FORMALITY.language not in enough:
        raise RegistraError("too few of the web passages are in French, to which the other languages are aligned")
    scores = {code: gauge(group)[:, 0] for code, group in enough.items()}
    french = scores[str(FORMALITY.language)]
    slopes = {code: np.clip(french.std() / own.std(), 1, _MOST_STRETCH) for code, own in scores.items()}
    return {
        code: [round(float(slope), 3), round(float(french.mean() - slope * scores[code].mean()), 3)]
        for code, slope in slopes.items()
    }
