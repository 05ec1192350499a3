"""The paper's monolingual, cross-lingual and multilingual experiments, as independent trials."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Literal

import pyarrow as pa

from registra.learning.launcher import train
from registra.register.cnn.data import Splits, stratified_sample
from registra.register.cnn.fasttext_baseline import fasttext_probabilities
from registra.register.cnn.model import auc_by_register, encode, fit_cnn, word_rows
from registra.register.cnn.options import CnnOptions
from registra.register.cnn.vectors import Vectors


@dataclass(frozen=True)
class Study:
    """The source language has many labelled texts; the target language is the one to reach."""

    source: str
    target: str
    training: Mapping[str, pa.Table]
    test: Mapping[str, pa.Table]
    """By language, with `text`, `language`, `label` and `words`."""
    vectors: Vectors
    options: CnnOptions
    seed: int


@dataclass(frozen=True)
class Trial:
    method: Literal["fasttext", "cnn"]
    languages: tuple[str, ...]
    """Trained on."""
    share: float
    """The part of the target language's training texts that is used, if it is among them."""
    repeat: int


@dataclass(frozen=True)
class Score:
    trial: Trial
    tested_on: str
    auc: Mapping[str, float]
    """By register, and `average`."""

    @property
    def setting(self) -> str:
        return setting_name(self.trial.method, self.trial.languages, self.tested_on)


def setting_name(method: str, languages: Sequence[str], tested_on: str) -> str:
    return f"{method} {'+'.join(languages)} to {tested_on}"


def prepare_study(splits: Mapping[str, Splits], vectors: Vectors, options: CnnOptions, seed: int) -> Study:
    """`splits` holds the source language, then the target. Words are looked up once for all trials."""

    def prepared(texts: pa.Table) -> pa.Table:
        words = encode(texts, vectors, options)["words"]
        return texts.select(["text", "language", "label"]).append_column("words", words)

    source, target = splits
    training = {language: prepared(split.train) for language, split in splits.items()}
    test = {language: prepared(split.test) for language, split in splits.items()}
    return Study(source, target, training, test, vectors, options, seed)


def trials(study: Study) -> Iterator[Trial]:
    """The longest first, so that parallel workers finish together."""
    source, target, points = study.source, study.target, study.options.curve_points
    repeats = range(study.options.repeats)
    for language, repeat in product((target, source), repeats):
        yield Trial("fasttext", (language,), 1, repeat)
    for point, languages, repeat in product(range(points, 0, -1), ((source, target), (target,)), repeats):
        yield Trial("cnn", languages, point / points, repeat)
    for repeat in repeats:
        yield Trial("cnn", (source,), 0, repeat)


def run_trial(study: Study, trial: Trial, device: str) -> list[Score]:
    seed = study.seed + trial.repeat
    texts = pa.concat_tables(
        stratified_sample(study.training[language], trial.share if language == study.target else 1, seed)
        for language in trial.languages
    )
    if trial.method == "fasttext":
        [language] = trial.languages
        found = {
            language: fasttext_probabilities(study.vectors, texts, study.test[language], study.options.epochs, seed)
        }
    else:
        encoded = texts.select(["words", "label"])
        quietly = partial(train, report=lambda metrics, step: None, device=device)
        model, _ = fit_cnn(study.vectors, encoded, encoded[:0], study.options, seed, quietly)
        tested_on = [study.target] if study.target in trial.languages else [study.source, study.target]
        found = {language: model.score(word_rows(study.test[language])) for language in tested_on}
    return [
        Score(trial, language, auc_by_register(study.test[language]["label"].to_numpy(), probabilities))
        for language, probabilities in found.items()
    ]
