"""The one way to keep a trained model: in a folder, in a lake and MLflow, or in both."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from registra.lake.models import StoredModel, store_model
from registra.learning.model import Model, model_folder
from registra.pipelines.choosing import choose_model
from registra.pipelines.job import Job, open_job
from registra.settings import Settings

if TYPE_CHECKING:
    from registra.tracking.runs import Run


class Tracked(NamedTuple):
    job: Job
    run: "Run"


@contextmanager
def tracked_in_lake(command: str, settings: Settings, parameters: Mapping[str, Any]) -> Iterator[Tracked | None]:
    """A job and its MLflow run, if the settings name a lake."""
    if not settings.lake:
        yield None
        return
    with open_job(command, settings) as job, job.tracker.run(command, parameters) as run:
        job.mlflow_run_id = run.id
        yield Tracked(job, run)


@contextmanager
def saved(model: Model, settings: Settings) -> Iterator[StoredModel]:
    """The model in a passing folder, with the version that later commands will find for it."""
    with tempfile.TemporaryDirectory() as scratch:
        yield choose_model(str(model.save(Path(scratch, "model"))), model.task, settings)


def write_model(model: StoredModel, output: Path) -> None:
    with model_folder(output) as draft:
        shutil.copytree(model.folder, draft, dirs_exist_ok=True)


def register_model(job: Job, run: "Run", model: StoredModel, metrics: Mapping[str, float], **columns: Any) -> None:
    """Put a model in MLflow's registry and in the lake. It is not current until promoted."""
    number = run.register(model.folder, model.task.name, model.version)
    job.mlflow_run_id = run.id
    lineage = {"mlflow_run_id": run.id, "registry_version": number, "run_id": job.run_id}
    store_model(job.lake, model, model.task.name, metrics=dict(metrics), **lineage, **columns)
