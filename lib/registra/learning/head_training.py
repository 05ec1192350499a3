"""Fitting a head: two ridge regressions, weighed together and calibrated by cross-validation."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import xxhash
from scipy.optimize import minimize_scalar
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.preprocessing import MultiLabelBinarizer

from registra.errors import RegistraError
from registra.learning.calibration import Blend, calibrate
from registra.learning.head import Calibration, Choice, Head, Linear, Scale, nearness_clues, with_genres
from registra.learning.ngram_training import choose_ngrams, regress, tf_idf, with_weights
from registra.learning.options import HeadOptions
from registra.learning.reading import genre_layers, levelled_languages, shipped_reading
from registra.learning.subwords import SURFACE, can_read
from registra.learning.task import UNDETERMINED, Answer

_FOLDS, _ENOUGH_HELD_OUT = 5, 3000
_TEXTS_FOR_CHOOSING_NGRAMS = 5000
_PENALTIES = np.logspace(2, 3.5, 4)
# The genres' joint spread, beside the table's 9. More helps labels that are like genres, and costs those of topic.
_GENRE_SPREAD = 4
# A language counts as trained on from this many texts, or from this share of them.
_LANGUAGE_TEXTS, _LANGUAGE_SHARE = 30, 0.1
# Abstaining may cost this much accuracy or mean recall, and an answer with a clear lead is always given.
_LOSS_BY_ABSTAINING, _CLEAR_LEAD = 0.005, 0.6
# In a language without labels, the evidence is weaker than the folds show, and the classes' shares are not known.
_SHARPNESS_ELSEWHERE = 0.75
_CUTOFFS_OF_SEVERAL = 0.25, 0.5
# In standard deviations of the training texts' numbers.
_NEAR = 0.5


@dataclass(frozen=True)
class Rows:
    """The readable training texts, then the readable dev texts."""

    table: pa.Table
    weights: np.ndarray
    """For fitting; 0 for a dev text."""
    is_given: np.ndarray
    """Only labels that were given, not those of self-training, can show how far to trust a model."""

    @classmethod
    def of(cls, train: pa.Table, dev: pa.Table, answer: Answer) -> Self:
        columns = ["text", "language", "score" if answer == Answer.NUMBER else "labels"]
        parts = [part.select(columns) for part in (train, dev) if len(part)]
        table = pa.concat_tables(parts, promote_options="permissive")
        weights, is_given = np.zeros(len(table)), np.ones(len(table), bool)
        weights[: len(train)] = train["weight"].fill_null(1) if "weight" in train.column_names else 1
        is_given[: len(train)] = train["given"].fill_null(True) if "given" in train.column_names else True
        readable = can_read(table, None)
        return cls(table.filter(readable), weights[readable], is_given[readable])

    def trained(self, column: str) -> list[Any]:
        return self.table[column].filter(self.weights > 0).to_pylist()

    def held_out(self, seed: int) -> list[np.ndarray]:
        """The rows of each fold that is worth its time. Copies of a text share a fold."""
        hashes = [xxhash.xxh3_64_intdigest(text.encode(), seed) for text in self.table["text"].to_pylist()]
        numbers = np.unique(np.array(hashes, np.uint64), return_inverse=True)[1] % _FOLDS
        needed = int(np.ceil(_FOLDS * _ENOUGH_HELD_OUT / self.is_given.sum()))
        return [fold for number in range(_FOLDS)[:needed] if (fold := (numbers == number) & self.is_given).any()]


def fit_head(train: pa.Table, dev: pa.Table, seed: int, *, task: str, answer: Answer, options: HeadOptions) -> Head:
    """The weights are fitted on `train` alone. `dev` joins its folds in calibrating them."""
    rows = Rows.of(train, dev, answer)
    classes, scale, targets = _numbers(rows, task) if answer == Answer.NUMBER else _labels(rows, task, answer)
    means = np.average(targets, axis=0, weights=rows.weights)
    # At unit variance, a rare class's scores are on the same scale as a common one's, near that of logits.
    standard = ((targets - means) / targets.std(axis=0).clip(1e-2)).astype(np.float32)

    read = shipped_reading()(rows.table["text"].to_pylist())
    counted, vectors = [text.counts for text in read], np.array([text.vector for text in read])
    genres = genre_layers()
    inputs = np.array([with_genres(vector, genres) for vector in vectors])
    sample = np.random.default_rng(seed).permutation(np.flatnonzero(rows.weights))[:_TEXTS_FOR_CHOOSING_NGRAMS]
    ngrams = choose_ngrams([counted[row] for row in sample], options.ngrams)
    phrases = tf_idf(ngrams, counted)

    evidence, folds = np.zeros((len(targets), 2, targets.shape[1])), rows.held_out(seed)
    for fold in folds:
        weights = rows.weights * ~fold
        if weights.any():
            slopes, intercepts = _fit_linear(inputs, standard, weights)
            evidence[fold, 0] = inputs[fold] @ slopes + intercepts
            evidence[fold, 1] = phrases[fold] @ regress(phrases, standard, weights)
    held = np.any(folds, axis=0)
    evidence, truth = evidence[held], targets[held]

    groups = (evidence[:, :1], evidence)  # Languages without labels get no n-grams.
    if scale:
        calibrations = [_calibrate_number(parts, truth[:, 0], vectors[held], scale) for parts in groups]
        choice = Choice(least_confidence=options.min_confidence)
    else:
        shares = (truth.sum(axis=0) + 0.5) / (len(truth) + 1)
        calibrations = [_calibrate_labels(parts, truth, shares, answer) for parts in groups]
        choice = _choose(calibrations[1](evidence), truth, shares, answer, options)

    linear = _fit_linear(inputs, standard, rows.weights)
    ngrams = with_weights(ngrams, regress(phrases, standard, rows.weights), np.ones((1, targets.shape[1])))
    languages = _languages(rows.trained("language"))
    parts = (shipped_reading(), genres, linear, ngrams)
    return Head(task, answer, classes, *parts, *languages, calibrations, choice, scale)


def _labels(rows: Rows, task: str, answer: Answer) -> tuple[tuple[str, ...], None, np.ndarray]:
    """With one label a text, `undetermined` is learnt like a class, in a last column."""
    found = {label for labels in rows.trained("labels") for label in labels}
    classes = tuple(sorted(found - {UNDETERMINED}))
    columns = [*classes, UNDETERMINED] if answer == Answer.ONE_LABEL and UNDETERMINED in found else classes
    if len(columns) < (2 if answer == Answer.ONE_LABEL else 1):
        raise RegistraError(f"the texts with letters in them have too few labels to learn {task}: add other labels")
    given = [set(labels).intersection(columns) for labels in rows.table["labels"].to_pylist()]
    return classes, None, MultiLabelBinarizer(classes=columns).fit_transform(given).astype(np.float32)


def _numbers(rows: Rows, task: str) -> tuple[tuple[str, ...], Scale, np.ndarray]:
    numbers = np.array(rows.trained("score"))
    if len(set(numbers)) < 2:
        raise RegistraError(f"the texts with letters in them have too few numbers to learn {task}: add other numbers")
    scale = Scale(*(float(figure(numbers)) for figure in (np.mean, np.std, np.min, np.max)))
    return (), scale, (rows.table["score"].to_numpy()[:, None] - scale.mean) / scale.deviation


def _fit_linear(inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Linear:
    """The table's first directions say most and carry best between languages, so they are penalised least."""
    inputs, targets, weights = inputs[weights > 0].astype(np.float64), targets[weights > 0], weights[weights > 0]
    width = shipped_reading().table.shape[1]
    of_table, of_surface, of_genres = np.split(inputs.std(axis=0), [width, width + SURFACE])
    by_rank = 1 / np.sqrt(np.arange(width) + 3)
    by_rank /= np.sqrt(np.mean(by_rank**2)) * of_table.clip(0.05).mean()
    for_genres = np.full(len(of_genres), _GENRE_SPREAD / max(0.2, float(np.linalg.norm(of_genres))))
    factors = np.concatenate([by_rank, 1 / of_surface.clip(0.05), for_genres])
    ridge = RidgeCV(_PENALTIES) if len(inputs) > 2 else Ridge(_PENALTIES[0])
    ridge.fit(inputs * factors, targets, weights)
    slopes = ridge.coef_.reshape(-1, len(factors)) * factors
    return Linear(slopes.T.astype(np.float32), np.array(ridge.intercept_, np.float32))


def _calibrate_labels(evidence: np.ndarray, truth: np.ndarray, shares: np.ndarray, answer: Answer) -> Calibration:
    _, parts, classes = evidence.shape
    start = Blend(np.full((parts, classes), 2.0).tolist(), np.log(shares / (1 - shares)).tolist())
    blend = calibrate(evidence, truth, np.ones_like(truth), start)
    if answer == Answer.SEVERAL_LABELS:
        return Calibration(blend)

    def surprise(sharpness: float) -> float:
        """In nats, with a penalty that keeps the sharpness near 1 when there are few texts."""
        return -np.log(Calibration(blend, sharpness)(evidence)[truth > 0]).sum() + 5 * np.log(sharpness) ** 2

    sharpness = float(minimize_scalar(surprise, bounds=(0.5, 3)).x)
    return Calibration(blend, round(sharpness * (1 if parts > 1 else _SHARPNESS_ELSEWHERE), 3))


def _calibrate_number(evidence: np.ndarray, truth: np.ndarray, vectors: np.ndarray, scale: Scale) -> Calibration:
    # Regressing what the parts' mean leaves over keeps the blend near that mean when there are few texts.
    scores = evidence[:, :, 0]
    correction = Ridge(5).fit(scores, truth - scores.mean(axis=1))
    blend = Blend((correction.coef_[:, None] + 1 / scores.shape[1]).tolist(), [float(correction.intercept_)])
    deviations = blend.logits(evidence)[:, 0]
    errors = (scale.numbers(deviations) - scale.mean) / scale.deviation - truth
    is_near, clues = (np.abs(errors) <= _NEAR)[:, None], nearness_clues(deviations, vectors)
    start = Blend(np.zeros((clues.shape[1], 1)).tolist(), [0])
    return Calibration(blend, nearness=calibrate(clues, is_near, np.ones(is_near.shape), start))


def _choose(
    probabilities: np.ndarray, truth: np.ndarray, shares: np.ndarray, answer: Answer, options: HeadOptions
) -> Choice:
    if answer == Answer.SEVERAL_LABELS:
        cutoffs = (np.sqrt(shares) / (np.sqrt(shares) + np.sqrt(1 - shares))).clip(*_CUTOFFS_OF_SEVERAL)
        return Choice(cutoffs.tolist(), least_confidence=options.min_confidence)
    # The power 1 is best for the mean recall over the classes, and 0 for accuracy.
    for power in np.linspace(1, 0, 21):
        choice = Choice((shares**power / np.sum(shares**power)).tolist(), least_confidence=options.min_confidence)
        leads = choice.leads(probabilities)
        of_answers = probabilities[np.arange(len(leads)), leads.argmax(axis=1)]
        if np.mean(probabilities.max(axis=1) - of_answers) <= options.accuracy_for_recall:
            break
    return replace(choice, least_lead=_least_lead(leads, truth))


def _least_lead(leads: np.ndarray, truth: np.ndarray) -> float:
    """The limit whose right answers below it are a small loss, both to accuracy and to the mean recall."""
    by_lead = np.argsort(leads.max(axis=1))
    leads, truth, answers = leads[by_lead], truth[by_lead], leads[by_lead].argmax(axis=1)
    is_right, sizes = truth[np.arange(len(truth)), answers] > 0, truth.sum(axis=0)
    losses = 1 / np.minimum(len(truth), len(sizes) * sizes[answers[is_right]])
    limit = np.interp(_LOSS_BY_ABSTAINING, [0, *losses.cumsum()], [1 / len(sizes), *leads[is_right].max(axis=1)])
    return min(float(limit), _CLEAR_LEAD)


def _languages(of_texts: list[str | None]) -> tuple[list[str | None], list[str | None]]:
    """Those that the head reads, and those that it is trained on. A text too short to identify is taken for one."""
    counts, enough = Counter(filter(None, of_texts)), min(_LANGUAGE_TEXTS, _LANGUAGE_SHARE * len(of_texts))
    trained_on = sorted(language for language, count in counts.items() if count >= enough)
    return [None, *sorted(levelled_languages() | set(counts))], [None, *trained_on]
