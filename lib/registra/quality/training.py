"""Fitting the quality model to inspectors' judgements, and to made-up examples of the plain kinds of junk."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from registra.errors import RegistraError
from registra.learning.calibration import Blend, calibrate
from registra.learning.examples import File
from registra.learning.gauge_training import Freedom, Measure, Texts
from registra.learning.metrics import auc
from registra.learning.model import Prediction, check_model_folder, model_version
from registra.learning.splits import places
from registra.learning.web_passages import WebPassage, by_language, read_web_passages
from registra.quality import JUNK, made_up
from registra.quality.model import KINDS_OF_JUNK, Odds, QualityModel

_FREEDOM = Freedom(table=0.2, genres=0.1, shares=0.3, figures=0.1, runs=0.8)
_FREEDOM_OF_KINDS = Freedom(table=0.3, genres=0.1, shares=0.3, figures=0.1, runs=0.6)
# A measure is near 1 for the made-up examples of its kind. Real ones are less plain.
_LIMITS = {"gibberish": 0.5, "word_list": 0.33, "notice": 0.42}
_FOLDS, _HELD_OUT = 5, 0.25
# The share of natural pages that the threshold gives up, in cross-validation.
_LOSS = 0.027
# In no language does the estimate alone make junk of more than this share of the web's pages.
_MOST_JUNK, _WEB_TEXTS = 0.11, 400
_ORDINARY, _OF_EACH_KIND = 12_000, 1500
_LEAST_OF_A_LABEL = 20


class Judged(NamedTuple):
    text: str
    language: str
    is_junk: bool


def train_quality(inspected: str, web: str, output: Path, seed: int) -> dict[str, Any]:
    """The scores come from a model that has not seen the held-out texts. The one that is kept learns from all."""
    check_model_folder(output, [inspected, web])
    judged = read_judged(inspected)
    fitter = QualityFitter(judged, read_web_passages(web), seed)
    learned, held_out = split(judged)
    found = scores(answers(fitter.fit(learned), held_out), held_out)
    fitter.fit(judged).save(output)
    return {"model": str(output), "model_version": model_version(output), "held_out": {"texts": len(held_out), **found}}


def read_judged(file: File) -> list[Judged]:
    """Web passages with a column `unnatural`."""
    judged = []
    for text, language, cells in read_web_passages(file):
        verdict = next((str(cell).strip().lower() for name, cell in cells.items() if name.lower() == "unnatural"), "")
        if verdict not in ("true", "false", "1", "0"):
            raise RegistraError(f"{file}: every row needs `unnatural` as true or false, and one has {verdict[:30]!r}")
        judged.append(Judged(text, language, verdict in ("true", "1")))
    return judged


def split(judged: Sequence[Judged]) -> tuple[list[Judged], list[Judged]]:
    """Those to fit on, and a fixed share of each label to measure on."""
    is_held = places([each.text for each in judged], [str(each.is_junk) for each in judged], 0) < _HELD_OUT
    return list(compress(judged, ~is_held)), list(compress(judged, is_held))


class QualityFitter:
    """Holds the traits of all texts and the measures of the plain kinds, which need no judgements."""

    def __init__(self, judged: Sequence[Judged], web: Sequence[WebPassage], seed: int) -> None:
        examples = _made_up_examples(web, random.Random(seed))
        self.rows = {each: row for row, each in enumerate(judged)}
        texts = [*(each.text for each in judged), *(text for _, text in examples)]
        kinds, rows = np.array([kind for kind, _ in examples]), np.arange(len(judged), len(texts))
        self.web_rows = {}
        for language, pages in by_language(web, _WEB_TEXTS).items():
            self.web_rows[language] = np.arange(len(texts), len(texts) + len(pages))
            texts += pages
        self.texts = Texts(texts)
        self.kinds = []
        for kind in KINDS_OF_JUNK:
            used = np.isin(kinds, (kind, ""))
            chosen, targets = self.texts.each(rows[used]), kinds[used] == kind
            self.kinds.append(self.texts.fit(chosen, targets, np.ones(len(targets)), _FREEDOM_OF_KINDS))

    def fit(self, judged: Sequence[Judged]) -> QualityModel:
        """The probabilities and the threshold come from texts that were held out, a fold at a time."""
        rows, is_junk = np.array([self.rows[each] for each in judged]), np.array([each.is_junk for each in judged])
        if min(is_junk.sum(), (~is_junk).sum()) < _LEAST_OF_A_LABEL:
            raise RegistraError(f"training needs {_LEAST_OF_A_LABEL} natural and as many unnatural texts, or more")
        texts, share = [each.text for each in judged], is_junk.mean()
        folds = (places(texts, list(map(str, is_junk)), 1) * _FOLDS).astype(int)

        def measure(used: np.ndarray) -> Measure:
            return self.texts.fit(self.texts.each(rows[used]), is_junk[used] - share, np.ones(used.sum()), _FREEDOM)

        measures = np.column_stack([np.zeros(len(rows)), *(self.texts.measured(kind)[rows] for kind in self.kinds)])
        for fold in range(_FOLDS):
            measures[folds == fold, 0] = self.texts.measured(measure(folds != fold))[rows[folds == fold]]
        start = Blend([[10.0]], [float(np.log(share / (1 - share)))])
        blend = calibrate(measures[:, :1, None], is_junk[:, None], np.ones((len(rows), 1)), start)
        odds, unnatural = Odds(blend.weights[0][0], blend.bias[0]), measure(folds >= 0)
        limits = [_LIMITS[kind] for kind in KINDS_OF_JUNK]
        model = QualityModel(self.texts.gauge([unnatural, *self.kinds]), odds, threshold=1, raised={}, limits=limits)
        of_natural = _junk_probabilities(model.judge(texts, [None] * len(texts), measures))[~is_junk]
        threshold = round(float(np.quantile(of_natural, 1 - _LOSS)), 4)
        return replace(model, threshold=threshold, raised=self._raised(threshold, unnatural, odds))

    def _raised(self, threshold: float, unnatural: Measure, odds: Odds) -> dict[str, float]:
        measured = self.texts.measured(unnatural)
        highest = {code: float(np.quantile(measured[rows], 1 - _MOST_JUNK)) for code, rows in self.web_rows.items()}
        own = {code: round(odds.probability(measure), 4) for code, measure in highest.items()}
        return {code: probability for code, probability in own.items() if probability > threshold}


def answers(model: QualityModel, judged: Sequence[Judged]) -> list[Prediction]:
    return model.predict([each.text for each in judged], [each.language for each in judged])


def scores(predictions: Sequence[Prediction], judged: Sequence[Judged]) -> dict[str, float]:
    is_junk, called = np.array([each.is_junk for each in judged]), np.array([p.label == JUNK for p in predictions])
    found = {"auc": auc(is_junk, _junk_probabilities(predictions))}
    found |= {"junk_caught": called[is_junk].mean(), "natural_lost": called[~is_junk].mean()}
    return {name: round(float(value), 4) for name, value in found.items()}


def _junk_probabilities(predictions: Sequence[Prediction]) -> np.ndarray:
    return np.array([each.probabilities.get(JUNK, 0) for each in predictions])


def _made_up_examples(web: Sequence[WebPassage], chance: random.Random) -> list[tuple[str, str]]:
    """Each with its kind of junk, or with none."""
    notices, sizes = made_up.written(is_notice=True), Counter(each.language for each in web)
    # Half come in the languages of the notices, as often as those do, so that no language looks like a notice.
    written = Counter(language for language, _ in notices)
    shares = [1 / len(web) + written[each.language] / len(notices) / sizes[each.language] for each in web]

    def drawn(count: int) -> list[WebPassage]:
        return chance.choices(web, shares, k=count)

    return [
        *(("", made_up.excerpt(each, chance)) for each in drawn(_ORDINARY)),
        *(("", text) for _, text in made_up.written(is_notice=False) * 5),
        *(("gibberish", made_up.gibberish(each, chance)) for each in drawn(_OF_EACH_KIND)),
        *(("word_list", made_up.word_list(each, chance)) for each in drawn(_OF_EACH_KIND)),
        *(("notice", made_up.notice_page(notices, chance)) for _ in range(_OF_EACH_KIND)),
    ]
