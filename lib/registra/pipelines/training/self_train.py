"""Self-training (Lecorvé et al. 2019, sections 3 and 5) for any classifier task, on a lake and tracked in MLflow."""

import logging
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from registra.catalog import code_version, load_folder
from registra.errors import UsageError
from registra.lake.dev_sets import dev_texts, fix_dev_set
from registra.lake.models import StoredModel, fetch_model, find_model, store_model, update_model
from registra.lake.tables.records import MODELS
from registra.lake.tables.texts import DOCUMENTS, IS_SURVIVOR, LABELS, features_table
from registra.learning import self_training as loop
from registra.learning.examples import as_table, lineage
from registra.learning.method import Seed, method_of
from registra.learning.metrics import measure
from registra.learning.model import Classifier
from registra.learning.options import SelfTrainingOptions
from registra.learning.subwords import MAX_CHARACTERS
from registra.learning.task import Answer, Task
from registra.pipelines.choosing import choose_model
from registra.pipelines.corpus.labelling import apply_model, compute_features, segment_documents, texts_for
from registra.pipelines.evaluations import record_figures
from registra.pipelines.incremental import last_batch
from registra.pipelines.job import Job
from registra.pipelines.lexicon import lake_entries
from registra.pipelines.training.fitting import installed_kind, learner_for, options_for, task_for
from registra.pipelines.training.keeping import register_model, saved
from registra.stages.duplicates import copies_of
from registra.stages.pool import LakePool, round_version
from registra.stages.single_task import on_executor
from registra.tasks import SCREEN
from registra.text.digest import digest
from registra.text.minhash import signature, words_of
from registra.tracking.location import tracking_location

if TYPE_CHECKING:
    from registra.tracking.runs import Run

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Training:
    task: Task
    seed: Seed
    held_out: list[str]
    """The texts of dev, test and the samples."""
    options: SelfTrainingOptions
    tests: Mapping[str, pa.Table]
    """The seed's test set and the sample, where there is one. Each is measured after each round."""


@dataclass(frozen=True)
class Trained:
    model: StoredModel
    name: str
    """The `experiment` of its rows in `evaluations`."""


def prepare_training(
    job: Job, name: str, seed_file: str, sample_file: str | None = None, answer: Answer | None = None
) -> Training:
    """Whatever can be refused is refused here, before the long work."""
    settings = job.settings
    task = task_for(name, [seed_file], answer, settings)
    if task.answer not in (Answer.ONE_LABEL, Answer.SEVERAL_LABELS):
        raise UsageError(f"self-training is for labels, and {task.name} gives a {task.answer}: use `registra train`")
    method = method_of(task)
    method.require_packages()
    tracking_location(settings.tracking, job.lake.uri)  # Refuses a lake at a URI that has no MLflow server.
    examples = method.read_seed(seed_file, settings.seed, dev_texts(job.lake, task.name))
    seed = method.seed(examples, options_for(task, settings), settings.seed, lake_entries(job.lake))
    fix_dev_set(job.lake, task.name, as_table([each for each in examples if each.split == "dev"], settings.language))
    sample = method.read([sample_file], "test") if sample_file else []
    if sample:  # So that `review` never offers these texts for training.
        fix_dev_set(job.lake, f"{task.name}-sample", as_table(sample, settings.language), replace=True)
    tests = {"test": seed.test, "sample": sample and method.table(sample, seed.inputs)}
    held_out = [each.text for each in examples if each.split != "train"] + [each.text for each in sample]
    options = method.self_training(settings.self_training)
    return Training(task, seed, held_out, options, {name: rows for name, rows in tests.items() if rows})


def reach_mlflow(job: Job, training: Training) -> None:
    """A server that is down is found before the long work, unless this training has its model already."""
    if all(row["round"] for row in job.lake.rows(MODELS, training=_identity(job, training))):
        job.connect_mlflow()


def self_train(job: Job, training: Training, on_new_texts: bool = False) -> Trained:
    """Run the rounds that this seed and these settings have not had yet, and register the last one kept.

    Texts ingested since it began start a new self-training only `on_new_texts`, or if the lake was empty then."""
    identity, task = _identity(job, training), training.task
    pool_batch = max((row["pool_batch"] for row in job.lake.rows(MODELS, training=identity)), default=None)
    if not pool_batch or (on_new_texts and _is_finished(job, identity, pool_batch, training)):
        pool_batch = last_batch(job.lake)
    name, origin = f"{identity}-{pool_batch}", {"training": identity, "pool_batch": pool_batch}
    parameters = job.settings.model_dump(include={"preset", "seed", method_of(task).section})
    parameters |= {"task": task.name, **training.options.model_dump()}

    if not _is_finished(job, identity, pool_batch, training):
        if training.seed.inputs:
            segment_documents(job)
            compute_features(job, task, training.seed.inputs)
        with job.step("self-training"), job.tracker.run("self-train", parameters, key=name) as parent:
            _run_rounds(job, training, name, origin, parent)

    best = [row for row in _rounds(job, identity, pool_batch) if row["metrics"]["kept"]][-1]
    learned = load_folder(fetch_model(job.lake, best["model_version"]).folder)
    with saved(method_of(task).whole(learned, training.seed), job.settings) as stored:
        if find_model(job.lake, stored.version) is None:
            with job.tracker.run("self-train", parameters, key=name) as parent:
                parent.log_metrics({"best_round": best["round"]})
                register_model(job, parent, stored, best["metrics"], **origin)
    return Trained(fetch_model(job.lake, stored.version), name)


def _run_rounds(job: Job, training: Training, name: str, origin: dict[str, Any], parent: "Run") -> None:
    def save(model: Classifier, number: int) -> StoredModel:
        """Before any label that names it. Its row also holds a later run to this pool."""
        version = round_version(name, number)
        with tempfile.TemporaryDirectory() as scratch:
            stored = StoredModel(model.save(Path(scratch, "model")), version)
            store_model(job.lake, stored, training.task.name, round=number, run_id=job.run_id, **origin)
        return fetch_model(job.lake, version)

    seed = training.seed
    texts = _pool(job, training, origin["pool_batch"]).cache()
    pool = LakePool(job.frames, texts, name, training.options, save)
    done = [row["metrics"] for row in _rounds(job, origin["training"], origin["pool_batch"])]
    fit = on_executor(job.spark, learner_for(training.task, job.settings))
    job.mlflow_run_id = parent.id
    for result in loop.self_train(seed.train, seed.dev, pool, fit, training.options, job.settings.seed, done):
        _record_round(job, training, name, result, save(result.model, result.number).version, parent)
    texts.unpersist()


def _record_round(job: Job, training: Training, name: str, result: loop.Round, version: str, parent: "Run") -> None:
    scores = {test: measure(result.model, rows) for test, rows in training.tests.items()}
    metrics = {**result.metrics, **{f"{test}_accuracy": each["accuracy"] for test, each in scores.items()}}
    detailed = metrics | {f"{test}_{metric}": each[metric] for test, each in scores.items() for metric in each}
    with job.tracker.run(f"round {result.number}", parent=parent, key=version) as child:
        child.log_metrics(detailed)
        child.log_table(lineage(result.train), "trained_on")
        # The parent stands for the finished model, which is the last round kept. MLflow shows the highest step.
        if metrics["kept"]:
            parent.log_metrics(detailed, step=result.number)
            parent.log_table(lineage(result.train), "trained_on")

    subject = {"task": training.task.name, "experiment": name, "model_version": version, "step": result.number}
    subject |= {"mlflow_run_id": child.id, "setting": f"threshold {training.options.threshold:g}"}
    figures = [
        subject | {"dataset": dataset, "metric": metric, "value": value}
        for dataset, each in {**scores, "pool": result.metrics}.items()
        for metric, value in each.items()
    ]
    record_figures(job, figures)
    # Last, since its metrics are what tells a later run that the round is done.
    update_model(job.lake, version, metrics=metrics, mlflow_run_id=child.id, run_id=job.run_id)
    outcome = f"{metrics['accepted']} {training.task.unit}s accepted" if metrics["kept"] else "worse, so dropped"
    log.info("round %d: dev accuracy %.3f, %s", result.number, metrics["dev_accuracy"], outcome)


def _pool(job: Job, training: Training, last: int) -> DataFrame:
    """What the learner reads of every text but junk, copies, replaced versions, and what dev and test hold."""
    documents = job.frames.read(DOCUMENTS).where(F.col("batch") <= last)
    signatures = [(signature(words_of(text)),) for text in training.held_out]
    held_out = job.spark.createDataFrame(signatures, "minhash binary").coalesce(1)
    copies = copies_of(documents, held_out, job.settings.duplicates.threshold)
    left_out = documents.where(~F.expr(IS_SURVIVOR) | F.col("source_id").isin(list(training.seed.dev_pages)))
    left_out = left_out.select("doc_id").unionByName(copies)
    if (choice := job.settings.models.choice(SCREEN.name)) != "none" and training.task != SCREEN:
        apply_model(job, screen := choose_model(choice, SCREEN.name, job.settings))
        is_unfit = (F.col("model_version") == screen.version) & (F.col("label") == SCREEN.unfit)
        left_out = left_out.unionByName(job.frames.read(LABELS).where(is_unfit).select("doc_id"))
    if inputs := training.seed.inputs:
        texts = job.frames.read(features_table(inputs.names))
    else:
        texts = texts_for(job, training.task).withColumn("text", F.substring("text", 1, MAX_CHARACTERS))
    return texts.where(F.col("batch") <= last).join(left_out, "doc_id", "left_anti")


def _rounds(job: Job, identity: str, pool_batch: int) -> list[dict[str, Any]]:
    rows = job.lake.rows(MODELS, training=identity, pool_batch=pool_batch)
    return sorted((row for row in rows if row["round"] and row["metrics"]), key=lambda row: row["round"])


def _is_finished(job: Job, identity: str, pool_batch: int, training: Training) -> bool:
    return loop.is_finished([row["metrics"] for row in _rounds(job, identity, pool_batch)], training.options)


def _identity(job: Job, training: Training) -> str:
    seed, task = training.seed, training.task
    kind = installed_kind(task, job.settings)
    reading = seed.inputs.version if seed.inputs else f"{task.name}, {task.answer}, {kind and code_version(kind)}"
    options = options_for(task, job.settings).model_dump_json(), training.options.model_dump_json(exclude={"sweep"})
    tables = (str(table.to_pydict()) for table in (seed.train, seed.dev, *training.tests.values()))
    return digest(reading, str(job.settings.seed), *options, *tables, size=5)
