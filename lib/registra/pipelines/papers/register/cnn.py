"""Training the register paper's CNN and registering it."""

import logging
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from registra.pipelines.evaluations import record_figures
from registra.pipelines.job import Job
from registra.pipelines.launching import launch_tracked
from registra.pipelines.training.evaluate import dataset_name
from registra.pipelines.training.keeping import register_model, saved
from registra.register.cnn.data import Splits
from registra.register.cnn.model import auc_by_register, encode, fit_cnn
from registra.register.cnn.vectors import read_aligned, vector_files
from registra.tracking.runs import Run

log = logging.getLogger(__name__)


def train_cnn(job: Job, splits: Splits, vectors_folder: Path) -> dict[str, Any]:
    """The model takes in every language of the folder, whether or not it has labelled texts."""
    options, seed = job.settings.cnn, job.settings.seed
    [(tested_in, _)] = Counter(splits.test["language"].to_pylist()).most_common(1)
    files = vector_files(vectors_folder, required=[tested_in])
    for name, texts in (("training", splits.train), ("test", splits.test)):
        if unread := Counter(code for code in texts["language"].to_pylist() if code not in files):
            log.warning("%s has no vectors for these %s texts, by language: %s", vectors_folder, name, dict(unread))
    vectors = read_aligned(files, options.vocabulary)
    training, dev = (encode(texts, vectors, options) for texts in (splits.train, splits.dev))
    parameters = {"cnn": options.model_dump(), "seed": seed, "workers": job.settings.training.workers}

    with job.tracker.run("train cnn", parameters) as run:
        log_texts(run, splits.train, "trained_on")
        with job.step("train"):
            launch = partial(launch_tracked, job, run, device=options.device)
            model, trained = fit_cnn(vectors, training, dev, options, seed, launch)
        auc = auc_by_register(splits.test["label"].to_numpy(), model.probabilities(splits.test))
        metrics = {f"test_auc_{name}": value for name, value in auc.items()}
        run.log_metrics(metrics, trained.steps)
        with saved(model, job.settings) as stored:
            register_model(job, run, stored, {**trained.metrics, **metrics})

    place = {"experiment": "train cnn", "model_version": stored.version, "dataset": dataset_name(splits.test)}
    record_figures(job, auc_rows(auc, mlflow_run_id=run.id, **place))
    return {"model_version": stored.version, "finished": trained.finished, "languages": list(files), "test_auc": auc}


def log_texts(run: Run, texts: pa.Table, name: str) -> None:
    run.log_table(texts.select(["source", "line", "language", "labels"]), name)


def auc_rows(auc: Mapping[str, float], **columns: Any) -> list[dict[str, Any]]:
    """Rows of `evaluations`, where the average has no label."""
    shared = {"task": "register", "metric": "auc", **columns}
    return [shared | {"label": None if name == "average" else name, "value": value} for name, value in auc.items()]
