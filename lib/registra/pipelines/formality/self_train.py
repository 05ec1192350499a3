"""Self-training for formality (Lecorvé et al. 2019, sections 3 and 5), on a lake and tracked in MLflow."""

import logging
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from registra.formality import FORMALITY
from registra.formality.examples import feature_rows, labelled_texts, read_examples
from registra.formality.features import Featurizer
from registra.formality.model import FormalityModel
from registra.formality.network import Network
from registra.formality.passages import pages_of
from registra.formality.seed import Seed, prepare_seed, read_seed
from registra.lake.dev_sets import fix_dev_set
from registra.lake.models import StoredModel, fetch_model, find_model, store_model, update_model
from registra.lake.tables.records import MODELS
from registra.lake.tables.texts import DOCUMENTS, IS_SURVIVOR, features_table
from registra.learning import self_training as loop
from registra.learning.metrics import label_scores
from registra.learning.model import Classifier, model_version
from registra.learning.self_training_options import SelfTrainingOptions
from registra.pipelines.corpus.labelling import compute_features, segment_documents
from registra.pipelines.evaluations import record_figures
from registra.pipelines.formality.lexicon import lake_lexicon
from registra.pipelines.incremental import last_batch
from registra.pipelines.job import Job
from registra.pipelines.models import register_model
from registra.stages.duplicates import copies_of
from registra.stages.launch_task import on_executor
from registra.stages.pool import LakePool, round_version
from registra.text.digest import digest
from registra.text.minhash import signature, words_of
from registra.tracking.location import tracking_location

if TYPE_CHECKING:
    from registra.tracking.runs import Run

TASK = "formality"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Training:
    seed: Seed
    held_out: list[str]
    """The texts of dev, test and the samples."""
    options: SelfTrainingOptions
    samples: Mapping[str, pa.Table]
    """More labelled sets, measured after each round beside the test set."""


@dataclass(frozen=True)
class Trained:
    model: StoredModel
    name: str
    """The `experiment` of its rows in `evaluations`."""


def prepare_training(job: Job, seed_file: str, sample_file: str | None = None) -> Training:
    if not find_spec("torch"):  # Before the long work. The command line names the extra that has it.
        raise ModuleNotFoundError("No module named 'torch'")
    settings = job.settings
    tracking_location(settings.tracking, job.lake.uri)  # Refuses a lake at a URI that has no MLflow server.
    seed = prepare_seed(
        seed_file, settings.formality, featurizer=Featurizer(lake_lexicon(job.lake)), seed=settings.seed
    )
    held_out = [example for example in read_seed(seed_file, settings.seed) if example.split != "train"]
    dev = [example for example in held_out if example.split == "dev"]
    fix_dev_set(job.lake, TASK, labelled_texts(dev, settings.language))
    sample = read_examples(sample_file) if sample_file else []
    samples = {"sample": feature_rows(sample, seed.inputs)} if sample else {}
    return Training(seed, [example.text for example in held_out + sample], settings.self_training, samples)


def reach_mlflow(job: Job, training: Training) -> None:
    """A server that is down is found before the long work, unless this training has its model already."""
    if all(row["round"] for row in job.lake.rows(MODELS, training=_identity(job, training))):
        log.debug("MLflow's experiment is %s", job.tracker.experiment)


def self_train(job: Job, training: Training, on_new_texts: bool = False) -> Trained:
    """Run the rounds that this seed and these settings have not had yet, and register the last one kept.

    Texts ingested since it began start a new self-training only `on_new_texts`, or if the lake was empty then."""
    identity = _identity(job, training)
    pool_batch = max((row["pool_batch"] for row in job.lake.rows(MODELS, training=identity)), default=None)
    if not pool_batch or (on_new_texts and _is_finished(job, identity, pool_batch, training)):
        pool_batch = last_batch(job.lake)
    name, lineage = f"{identity}-{pool_batch}", {"training": identity, "pool_batch": pool_batch}
    parameters = job.settings.model_dump(include={"preset", "seed", "formality"}) | training.options.model_dump()

    with tempfile.TemporaryDirectory() as scratch:
        if not _is_finished(job, identity, pool_batch, training):
            segment_documents(job)
            compute_features(job, FORMALITY, training.seed.inputs)
            with job.step("self-training"), job.tracker.run("self-train", parameters, key=name) as parent:
                _run_rounds(job, training, name, lineage, parent, Path(scratch))

        best = [row for row in _rounds(job, identity, pool_batch) if row["metrics"]["kept"]][-1]
        network = Network.load(fetch_model(job.lake, best["model_version"]).folder)
        folder = FormalityModel(training.seed.inputs, network).save(Path(scratch, TASK))
        if find_model(job.lake, model_version(folder)) is None:
            with job.tracker.run("self-train", parameters, key=name) as parent:
                parent.log_metrics({"best_round": best["round"]})
                register_model(job, folder, parent, best["metrics"], **lineage)
        return Trained(fetch_model(job.lake, model_version(folder)), name)


def _run_rounds(job: Job, training: Training, name: str, lineage: dict[str, Any], parent: "Run", scratch: Path) -> None:
    from registra.formality.training import learner

    def save(model: Classifier, number: int) -> StoredModel:
        """Before any label that names it. Its row also holds a later run to this pool."""
        stored = StoredModel(model.save(scratch / str(number)), round_version(name, number))
        store_model(job.lake, stored, TASK, round=number, run_id=job.run_id, **lineage)
        return stored

    seed = training.seed
    segments = _pool(job, training, lineage["pool_batch"]).cache()
    pool = LakePool(job.frames, segments, name, training.options, save)
    done = [row["metrics"] for row in _rounds(job, lineage["training"], lineage["pool_batch"])]
    fit = on_executor(job.spark, learner(job.settings.formality))
    job.mlflow_run_id = parent.id
    for result in loop.self_train(seed.train, seed.dev, pool, fit, training.options, job.settings.seed, done):
        stored = save(result.model, result.number)
        scores = {
            set_: label_scores(result.model, rows) for set_, rows in {"test": seed.test, **training.samples}.items()
        }
        metrics = {**result.metrics, **{f"{set_}_accuracy": each["accuracy"] for set_, each in scores.items()}}
        with job.tracker.run(f"round {result.number}", parent=parent, key=stored.version) as child:
            detailed = {f"{set_}_{metric}": value for set_, each in scores.items() for metric, value in each.items()}
            child.log_metrics(metrics | detailed)
            # The parent stands for the finished model, which is the last round kept. MLflow shows the highest step.
            if metrics["kept"]:
                parent.log_metrics(metrics | detailed, step=result.number)
            for run in (child, parent) if metrics["kept"] else (child,):
                run.log_table(result.train.select(["id", "label", "weight", "given"]), "trained_on")

        ids = {"mlflow_run_id": child.id, "run_id": job.run_id}
        place = {"task": TASK, "experiment": name, "model_version": stored.version, "step": result.number}
        figures = [
            {"setting": f"threshold {training.options.threshold:g}", "dataset": set_, "metric": metric, "value": value}
            for set_, each in {**scores, "pool": result.metrics}.items()
            for metric, value in each.items()
        ]
        record_figures(job, [place | ids | figure for figure in figures])
        # Last, since its metrics are what tells a later run that the round is done.
        update_model(job.lake, stored.version, metrics=metrics, **ids)
        outcome = f"{metrics['accepted']} segments accepted" if metrics["kept"] else "worse, so dropped"
        log.info("round %d: dev accuracy %.3f, %s", result.number, metrics["dev_accuracy"], outcome)
    segments.unpersist()


def _pool(job: Job, training: Training, last: int) -> DataFrame:
    """The features of every segment but those of copies, of replaced versions, and of what dev and test hold."""
    documents = job.frames.read(DOCUMENTS).where(F.col("batch") <= last)
    signatures = [(signature(words_of(text)),) for text in training.held_out]
    held_out = job.spark.createDataFrame(signatures, "minhash binary").coalesce(1)
    copies = copies_of(documents, held_out, job.settings.duplicates.threshold)
    pages = pages_of(training.seed.dev)
    unfit = documents.where(~F.expr(IS_SURVIVOR) | F.col("source_id").isin(pages)).select("doc_id")
    features = job.frames.read(features_table(training.seed.inputs.names)).where(F.col("batch") <= last)
    return features.join(unfit.unionByName(copies), "doc_id", "left_anti")


def _rounds(job: Job, identity: str, pool_batch: int) -> list[dict[str, Any]]:
    rows = job.lake.rows(MODELS, training=identity, pool_batch=pool_batch)
    return sorted((row for row in rows if row["round"] and row["metrics"]), key=lambda row: row["round"])


def _is_finished(job: Job, identity: str, pool_batch: int, training: Training) -> bool:
    return loop.is_finished([row["metrics"] for row in _rounds(job, identity, pool_batch)], training.options)


def _identity(job: Job, training: Training) -> str:
    seed = training.seed
    tables = (seed.train, seed.dev, seed.test, *training.samples.values())
    options = (job.settings.formality.model_dump_json(), training.options.model_dump_json(exclude={"sweep"}))
    return digest(seed.inputs.version, str(job.settings.seed), *options, *(str(t.to_pydict()) for t in tables), size=5)
