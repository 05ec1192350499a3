"""Rebuilding the shipped formality model, without Spark."""

import logging
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from registra.formality import FORMALITY
from registra.formality.features import Featurizer
from registra.formality.inputs import Inputs
from registra.formality.method import build_seed
from registra.formality.passages import LABELS, cut_passages, learn_inputs, save_rows
from registra.learning.method import method_of
from registra.learning.metrics import measure
from registra.learning.model import check_model_folder, model_folder, model_version
from registra.learning.self_training import MemoryPool, self_train
from registra.settings import Settings
from registra.sources.rows import read_rows
from registra.text.language import identify_languages
from registra.text.segments import segment

log = logging.getLogger(__name__)


def train_formality(seed_path: str, pool_path: str, labels: Path | None, output: Path, settings: Settings) -> dict:
    check_model_folder(output, [seed_path, pool_path, labels])
    method = method_of(FORMALITY)
    examples = method.read_seed(seed_path, settings.seed)
    rows = read_rows(pool_path, {"id": [], "text": []}, required=["id", "text"])
    pages = {row["id"]: row["text"] for row in rows if row["id"] and row["text"]}
    passages = cut_passages(pages, labels or LABELS)

    log.info("Training n-gram scores on %d labelled passages", len(passages))
    inputs, web_rows = learn_inputs(passages, Featurizer(), settings.seed)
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
    }


def _french_segments(pages: Mapping[str, str], inputs: Inputs, settings: Settings) -> pa.Table:
    segments = {
        f"{page}#{position}": piece
        for page, text in pages.items()
        for position, piece in enumerate(segment(text, settings.segments.size))
    }
    languages = identify_languages(list(segments.values()), settings.language)
    french = [name for name, language in zip(segments, languages, strict=True) if language == FORMALITY.language]
    return pa.table({"id": pa.array(french, pa.string()), **inputs.columns([segments[name] for name in french])})
