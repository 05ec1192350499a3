"""From documents to the corpus: segments, features, labels. Each step handles only the batches that are new to it."""

from collections.abc import Mapping
from urllib.parse import urlencode

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from registra.formality.inputs import Inputs
from registra.formality.model import FormalityModel
from registra.lake import upkeep
from registra.lake.models import StoredModel, fetch_model, store_model
from registra.lake.tables.texts import CORPUS, DOCUMENTS, FEATURES, IS_SURVIVOR, LABELS, SEGMENTS, features_table
from registra.pipelines.incremental import Pending, advance, corpus_models, pending
from registra.pipelines.job import Job
from registra.pipelines.models import choose_model
from registra.settings import Settings
from registra.stages import corpus
from registra.stages.features import features, formality_labels
from registra.stages.score import PREDICTION, predictions, score
from registra.stages.segment import segments
from registra.stages.shipping import ship

# Every small run adds a few files to each table; at this many, they are merged unasked.
COMPACT_FROM_FILES = 200


def chosen_models(settings: Settings) -> dict[str, StoredModel]:
    choices = {"formality": settings.models.formality, "register": settings.models.registers}
    return {task: choose_model(choice, task, settings) for task, choice in choices.items() if choice != "none"}


def label_corpus(job: Job, models: Mapping[str, StoredModel] | None = None) -> None:
    models = chosen_models(job.settings) if models is None else models
    segment_documents(job)
    for task, model in models.items():
        store_model(job.lake, model, task, run_id=job.run_id)
        (_label_segments if task == "formality" else _label_documents)(job, task, model)
    _update_corpus(job, {task: model.version for task, model in models.items()})
    upkeep.compact(job.lake, from_files=COMPACT_FROM_FILES)


def refresh_corpus(job: Job) -> None:
    """Bring `corpus` up to date with the models that it was last labelled with, whatever the settings choose."""
    if (versions := corpus_models(job.lake)) is not None:
        label_corpus(job, {task: fetch_model(job.lake, version) for task, version in versions.items()})


def segment_documents(job: Job) -> None:
    def rows(new: Pending) -> DataFrame:
        return segments(new.of(job.frames.read(DOCUMENTS)), job.settings.segments.size, job.settings.language)

    advance(job, "segments", SEGMENTS, "segment", rows)


def compute_features(job: Job, inputs: Inputs) -> None:
    def rows(new: Pending) -> DataFrame:
        return features(new.of(job.frames.read(SEGMENTS)), inputs)

    advance(job, "features", features_table(inputs.names), inputs.version, rows, exclusive=True)


def _label_segments(job: Job, task: str, model: StoredModel) -> None:
    def rows(new: Pending) -> DataFrame:
        labels = formality_labels(new.of(job.frames.read(FEATURES)), ship(job.spark, model))
        return _with_lineage(labels, task, model)

    if pending(job.lake, LABELS, model.version):
        compute_features(job, FormalityModel.load(model.folder).inputs)
        advance(job, f"{task} labels", LABELS, model.version, rows)


def _label_documents(job: Job, task: str, model: StoredModel) -> None:
    def rows(new: Pending) -> DataFrame:
        texts = new.of(job.frames.read(DOCUMENTS)).select("doc_id", "batch", "text", "language")
        labels = score(texts, ship(job.spark, model), predictions, PREDICTION, keep=["doc_id", "batch"])
        return _with_lineage(labels.withColumn("segment_id", F.lit(None)), task, model)

    advance(job, f"{task} labels", LABELS, model.version, rows)


def _with_lineage(labels: DataFrame, task: str, model: StoredModel) -> DataFrame:
    return labels.withColumns({"task": F.lit(task), "model_version": F.lit(model.version), "round": F.lit(None)})


def _update_corpus(job: Job, versions: Mapping[str, str]) -> None:
    """Other models rewrite the table. Otherwise documents come in or get new values, and those that lost out go."""
    new = pending(job.lake, CORPUS, urlencode(versions) or "unlabelled", exclusive=True)
    if new is None:
        return
    with job.step("corpus"):
        documents = new.of(job.frames.read(DOCUMENTS), "changed_batch")
        pieces, labels = job.frames.read(SEGMENTS), job.frames.read(LABELS)
        revises = new.done > 0 and not documents.where(F.col("batch") <= new.done).isEmpty()
        pieces, labels = (
            rows.join(documents, "doc_id", "left_semi") if revises else new.of(rows) for rows in (pieces, labels)
        )

        def labels_of(task: str) -> DataFrame:
            return labels.where(F.col("model_version") == versions.get(task, ""))

        formality = corpus.document_formality(pieces, labels_of("formality"))
        rows = corpus.labelled_documents(documents, formality, corpus.document_registers(labels_of("register")))
        if revises:
            if not (losers := documents.where(f"batch <= {new.done} AND NOT ({IS_SURVIVOR})")).isEmpty():
                job.frames.delete(CORPUS, losers.select("doc_id"))
            update = {name: f"new.{name}" for name in CORPUS.names}
            job.frames.merge(CORPUS, rows.where(IS_SURVIVOR), "doc_id", new.mark, update, insert="true")
        else:
            (job.frames.append if new.done else job.frames.overwrite)(CORPUS, rows.where(IS_SURVIVOR), new.mark)
