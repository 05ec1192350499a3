"""Rebuilding the shipped formality model, and measuring any formality model. Neither needs Spark."""

import logging
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from registra.catalog import load_folder
from registra.errors import RegistraError
from registra.formality.examples import labelled_texts, read_examples
from registra.formality.features import Featurizer
from registra.formality.inputs import Inputs
from registra.formality.model import LANGUAGE, FormalityModel
from registra.formality.network import Network
from registra.formality.passages import LABELS, cut_passages, learn_inputs, save_rows
from registra.formality.seed import build_seed, read_seed
from registra.learning.metrics import label_scores
from registra.learning.model import Classifier, check_model_folder, model_folder, model_version
from registra.learning.self_training import MemoryPool, self_train
from registra.learning.task import UNDETERMINED
from registra.pipelines.choosing import choose_model
from registra.settings import Settings
from registra.sources.rows import read_rows
from registra.text.language import identify_languages
from registra.text.segments import segment

log = logging.getLogger(__name__)


def train_formality(seed_path: str, pool_path: str, labels: Path | None, output: Path, settings: Settings) -> dict:
    check_model_folder(output, [seed_path, pool_path, labels])
    examples = read_seed(seed_path, settings.seed)
    rows = read_rows(pool_path, {"id": [], "text": []}, required=["id", "text"])
    pages = {row["id"]: row["text"] for row in rows if row["id"] and row["text"]}
    passages = cut_passages(pages, labels or LABELS)

    log.info("Training n-gram scores on %d labelled passages", len(passages))
    inputs, web_rows = learn_inputs(passages, Featurizer(), settings.seed)
    seed = build_seed(examples, inputs, web_rows, settings.formality, settings.seed)
    # The n-gram scores have seen the labelled pages, and dev must stay unseen.
    labelled = {passage.page for passage in passages}
    unlabelled = _french_segments(
        {page: text for page, text in pages.items() if page not in labelled}, inputs, settings
    )

    from registra.formality.training import learner

    pool, fit = MemoryPool(unlabelled, settings.self_training), learner(settings.formality)
    rounds = []
    for done in self_train(seed.train, seed.dev, pool, fit, settings.self_training, settings.seed):
        log.info("Round %d: dev accuracy %.3f", done.number, done.metrics["dev_accuracy"])
        rounds.append(done)
    network = [done.model for done in rounds if done.metrics["kept"]][-1]
    assert isinstance(network, Network)

    with model_folder(output) as draft:
        save_rows(web_rows, FormalityModel(inputs, network).save(draft))
    return {
        "model": str(output),
        "model_version": model_version(output),
        "rounds": [dict(done.metrics) for done in rounds],
        "dev": label_scores(network, seed.dev),
        "test": label_scores(network, seed.test),
    }


def evaluate_formality(path: str, choice: str, split: str | None, settings: Settings) -> dict[str, Any]:
    examples = [example for example in read_examples(path) if split in (None, example.split)]
    if not examples:
        raise RegistraError(f"{path} has no text whose split is {split}: leave out --split to measure on all")
    stored = choose_model(choice, "formality", settings)
    model = load_folder(stored.folder)
    assert isinstance(model, Classifier)
    if unknown := next((each for each in examples if each.label not in (*model.classes, UNDETERMINED)), None):
        raise RegistraError(
            f"{path}, line {unknown.line}: the model has no label {unknown.label!r}: "
            f"write {', '.join(model.classes)} or none"
        )
    table = labelled_texts(examples, settings.language)
    counts = {"texts": len(examples), "labels": dict(sorted(Counter(each.label for each in examples).items()))}
    return {"model_version": stored.version, **counts, **label_scores(model, table)}


def _french_segments(pages: Mapping[str, str], inputs: Inputs, settings: Settings) -> pa.Table:
    segments = {
        f"{page}#{position}": piece
        for page, text in pages.items()
        for position, piece in enumerate(segment(text, settings.segments.size))
    }
    languages = identify_languages(list(segments.values()), settings.language)
    french = [name for name, language in zip(segments, languages, strict=True) if language == LANGUAGE]
    return pa.table({"id": pa.array(french, pa.string()), **inputs.columns([segments[name] for name in french])})
