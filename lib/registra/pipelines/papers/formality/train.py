"""Rebuilding the shipped formality model, without Spark."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from registra.formality import FORMALITY
from registra.formality.features import Featurizer
from registra.formality.inputs import Inputs
from registra.formality.method import build_seed
from registra.formality.passages import (
    LABELS,
    Passage,
    cut_passages,
    folds_of,
    learn_inputs,
    save_rows,
    written_sentences,
)
from registra.formality.scale import Scale
from registra.formality.scale_training import Ratings, ScaleFitter, held_out_agreement
from registra.learning.method import method_of
from registra.learning.metrics import measure
from registra.learning.model import check_model_folder, model_folder, model_version
from registra.learning.self_training import MemoryPool, self_train
from registra.learning.web_passages import read_web_passages
from registra.settings import Settings
from registra.sources.rows import read_rows
from registra.text.language import identify_languages
from registra.text.segments import segment

log = logging.getLogger(__name__)


class ScaleFiles(NamedTuple):
    scores: str
    pairs: str
    web: str


def train_formality(
    seed_path: str, pool_path: str, labels: Path | None, for_scale: ScaleFiles | None, output: Path, settings: Settings
) -> dict:
    check_model_folder(output, [seed_path, pool_path, labels, *(for_scale or ())])
    method = method_of(FORMALITY)
    examples = method.read_seed(seed_path, settings.seed)
    rows = read_rows(pool_path, {"id": [], "text": []}, required=["id", "text"])
    pages = {row["id"]: row["text"] for row in rows if row["id"] and row["text"]}
    passages = cut_passages(pages, labels or LABELS) + ([] if labels else written_sentences())
    scale_without, agreement = _fit_scale(for_scale, passages) if for_scale else (lambda pages: None, {})

    log.info("Training n-gram scores on %d labelled passages", len(passages))
    inputs, web_rows = learn_inputs(passages, Featurizer(), scale_without, settings.seed)
    seed = build_seed(examples, inputs, web_rows, settings.formality, settings.seed)
    # The n-gram scores have seen the labelled pages, and dev must stay unseen.
    labelled = {passage.page for passage in passages}
    unlabelled = {page: text for page, text in pages.items() if page not in labelled}
    pool = MemoryPool(_french_segments(unlabelled, inputs, settings), settings.self_training)

    fit = method.learner(settings.formality)
    rounds = list(self_train(seed.train, seed.dev, pool, fit, settings.self_training, settings.seed))
    network = [done.model for done in rounds if done.metrics["kept"]][-1]
    with model_folder(output) as draft:
        save_rows(web_rows, method.whole(network, seed).save(draft))
    return {
        "model": str(output),
        "model_version": model_version(output),
        "rounds": [dict(done.metrics) for done in rounds],
        "dev": measure(network, seed.dev),
        "test": measure(network, seed.test),
        "held_out_ratings": agreement,
    }


def _fit_scale(
    files: ScaleFiles, passages: Sequence[Passage]
) -> tuple[Callable[[set[str]], Scale | None], dict[str, float]]:
    """What gives the scale as it is without some pages, and how well one agrees with ratings that it has not seen."""
    ratings, web = Ratings.read(files.scores, files.pairs), read_web_passages(files.web)
    log.info("Training the scale on %d ratings and %d pairs", len(ratings.rated), len(ratings.pairs))
    train = [passage for passage in passages if passage.example.split == "train"]
    fitter = ScaleFitter(ratings, train)
    scale = fitter.scale(folds_of(train), web)
    return lambda pages: replace(scale, gauge=fitter.gauge(pages)), held_out_agreement(ratings, train, scale)


def _french_segments(pages: Mapping[str, str], inputs: Inputs, settings: Settings) -> pa.Table:
    segments = {
        f"{page}#{position}": piece
        for page, text in pages.items()
        for position, piece in enumerate(segment(text, settings.segments.size))
    }
    languages = identify_languages(list(segments.values()), settings.language)
    french = [name for name, language in zip(segments, languages, strict=True) if language == FORMALITY.language]
    return pa.table({"id": pa.array(french, pa.string()), **inputs.columns([segments[name] for name in french])})
