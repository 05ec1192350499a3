"""From documents to the corpus: segments, features, labels. Each step handles only the batches that are new to it."""

from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlencode

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from registra.catalog import load_folder, model_class
from registra.lake import upkeep
from registra.lake.models import StoredModel, corpus_models, fetch_model, store_model, vectors_encoder
from registra.lake.tables.style import STYLE_VECTORS
from registra.lake.tables.texts import (
    CORPUS,
    DOCUMENTS,
    FEATURES,
    IS_SURVIVOR,
    LABELS,
    SEGMENTS,
    corpus_table,
    features_table,
)
from registra.learning.model import FeatureClassifier, Features, read_manifest
from registra.learning.task import Task, Unit
from registra.pipelines.choosing import choose_model, chosen_models, device_for
from registra.pipelines.corpus.embedding import embed_documents
from registra.pipelines.corpus.shared_pass import shared_pass
from registra.pipelines.incremental import Pending, advance, claim, claimed_progress, pending
from registra.pipelines.job import Job
from registra.spark.shipping import ship
from registra.stages import corpus
from registra.stages.features import features, predictions_from_features
from registra.stages.score import PREDICTION, predictions, score
from registra.stages.segment import segments
from registra.style import STYLE
from registra.tasks import LABELLING

# Every small run adds a few files to each table; at this many, they are merged unasked.
COMPACT_FROM_FILES = 200


def label_corpus(job: Job, models: Mapping[str, StoredModel] | None = None) -> None:
    """`models` are by task; by default, those that the settings choose."""
    models = chosen_models(job.settings) if models is None else models
    segment_documents(job)
    with shared_pass(job, models.values()) as answers:
        for model in models.values():
            (apply_model if model.task.columns else embed_documents)(job, model, answers.get(model.version))
    _update_corpus(job, {name: model for name, model in models.items() if model.task.columns})
    upkeep.compact(job.lake, from_files=COMPACT_FROM_FILES)


def refresh_corpus(job: Job) -> None:
    """Bring `corpus` up to date with the models that it was last labelled with, whatever the settings choose.

    The style vectors keep up too, unless they were behind it already."""
    if (versions := corpus_models(lake := job.lake)) is not None:
        models = {task: fetch_model(lake, version) for task, version in versions.items()}
        encoder = vectors_encoder(lake)
        if encoder and claimed_progress(lake, STYLE_VECTORS) >= claimed_progress(lake, CORPUS):
            models[STYLE.name] = choose_model(encoder, STYLE.name, job.settings)
        label_corpus(job, models)


def segment_documents(job: Job) -> None:
    def rows(new: Pending) -> DataFrame:
        return segments(new.of(job.frames.read(DOCUMENTS)), job.settings.segments.size, job.settings.language)

    advance(job, "segments", SEGMENTS, "segment", rows)


def compute_features(job: Job, task: Task, inputs: Features) -> None:
    def rows(new: Pending) -> DataFrame:
        return features(new.of(texts_for(job, task)).where(_in_language_of(task)), inputs)

    advance(job, "features", features_table(inputs.names), inputs.version, rows, exclusive=True)


def texts_for(job: Job, task: Task) -> DataFrame:
    """The documents or segments that a task labels: their `doc_id`, `segment_id`, `batch`, `text` and `language`."""
    if task.unit == Unit.SEGMENT:
        texts = job.frames.read(SEGMENTS)
    else:
        texts = job.frames.read(DOCUMENTS).withColumn("segment_id", F.lit(None).cast("string"))
    return texts.select(*FEATURES.names, "text", "language")


def _in_language_of(task: Task) -> Column:
    return F.col("language").eqNullSafe(F.lit(task.language))


def apply_model(job: Job, model: StoredModel, answers: DataFrame | None = None) -> None:
    """Add its rows to `labels`. Each model has a progress of its own, so a new one costs the others nothing.

    `answers` are its predictions for the pending batches, if a shared pass gives them."""
    task = model.task
    store_model(job.lake, model, task.name, run_id=job.run_id)
    if not pending(job.lake, LABELS, model.version):
        return
    has_features = issubclass(model_class(read_manifest(model.folder)["kind"]), FeatureClassifier)
    loaded = load_folder(model.folder) if has_features else None
    if loaded:
        compute_features(job, task, loaded.inputs)

    def rows(new: Pending) -> DataFrame:
        def scored(inputs: DataFrame, predict: Callable[..., Mapping[str, Any]]) -> DataFrame:
            return score(new.of(inputs), shipped, predict, PREDICTION, keep=FEATURES.names)

        lineage = {"task": F.lit(task.name), "model_version": F.lit(model.version), "round": F.lit(None)}
        if answers:
            return answers.withColumns(lineage)
        shipped, texts = ship(job.spark, model.folder, device_for(model, job.settings)), texts_for(job, task)
        if loaded:
            labels = scored(job.frames.read(FEATURES), predictions_from_features)
            if not loaded.only_language:  # Texts in other languages have no stored features.
                labels = labels.unionByName(scored(texts.where(~_in_language_of(task)), predictions))
        else:
            labels = scored(texts, predictions)
        return labels.withColumns(lineage)

    advance(job, f"{task.name} labels", LABELS, model.version, rows)


def _update_corpus(job: Job, models: Mapping[str, StoredModel]) -> None:
    """Other models rewrite the table. Otherwise documents come in or get new values, and those that lost out go."""
    versions = {name: model.version for name, model in models.items()}
    tasks = {task.name: task for task in LABELLING} | {name: model.task for name, model in models.items()}
    table = corpus_table(tasks.values())
    new = pending(job.lake, table, claim(job.lake, table, urlencode(versions) or "unlabelled"))
    if new is None:
        return
    with job.step("corpus"):
        documents = new.of(job.frames.read(DOCUMENTS), "changed_batch")
        pieces, labels = job.frames.read(SEGMENTS), job.frames.read(LABELS)
        revises = new.done > 0 and not documents.where(F.col("batch") <= new.done).isEmpty()
        pieces, labels = (
            rows.join(documents, "doc_id", "left_semi") if revises else new.of(rows) for rows in (pieces, labels)
        )

        def labels_of(task: Task) -> DataFrame:
            own = labels.where(F.col("model_version") == versions.get(task.name, ""))
            return corpus.document_labels(pieces, own) if task.unit == Unit.SEGMENT else own

        rows = corpus.labelled_documents(documents, [(task, labels_of(task)) for task in tasks.values()])
        if revises:
            if not (losers := documents.where(f"batch <= {new.done} AND NOT ({IS_SURVIVOR})")).isEmpty():
                job.frames.delete(table, losers.select("doc_id"))
            job.frames.merge(table, rows.where(IS_SURVIVOR), "doc_id", new.mark)
        else:
            (job.frames.append if new.done else job.frames.overwrite)(table, rows.where(IS_SURVIVOR), new.mark)
