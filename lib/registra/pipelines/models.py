"""Choosing the model that a job uses, and recording one that it trained."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from registra.errors import UsageError
from registra.lake.models import StoredModel, current_version, fetch_model, store_model
from registra.lake.store import Lake
from registra.learning.model import model_version, read_manifest
from registra.settings import Settings
from registra.shipped import SHIPPED
from registra.tracking.location import tracking_location

if TYPE_CHECKING:
    from registra.pipelines.job import Job
    from registra.tracking.runs import Run

TASKS = ("formality", "register", "style")


def choose_model(choice: str, task: str | None, settings: Settings) -> StoredModel:
    """`current`, `shipped`, a version in the lake, a folder or an MLflow URI. With a `task`, it must be for that."""
    lake = Lake(settings.lake) if settings.lake else None
    if lake:
        lake.tables()  # Refuses a lake from a newer release.
    if choice == "current":
        choice = (lake and task and current_version(lake, task)) or "shipped"
    if choice == "shipped":
        if not (folder := SHIPPED / str(task)).is_dir():
            raise UsageError(f"no {task} model ships: train one with `registra train {task} --lake LAKE`")
        model = _in_folder(folder)
    elif choice.startswith(("models:/", "runs:/")):
        from registra.tracking.flavor import download_model

        uri = tracking_location(settings.tracking, lake.uri)[0] if lake else settings.tracking.uri
        model = _in_folder(download_model(choice, uri))
    elif Path(choice).expanduser().is_dir():
        model = _in_folder(Path(choice).expanduser())
    elif lake:
        model = fetch_model(lake, choice)
    else:
        raise UsageError(f"{choice!r} is no model folder or MLflow URI; for a version in a lake, add --lake")
    if task and (found := read_manifest(model.folder)["task"]) != task:
        raise UsageError(f"{choice} is a {found} model, where a {task} model is needed")
    return model


def register_model(job: "Job", folder: Path, run: "Run", metrics: Mapping[str, float], **columns: Any) -> StoredModel:
    """Put a saved model in MLflow's registry and in the lake. It is not current until promoted."""
    model, task = _in_folder(folder), read_manifest(folder)["task"]
    number = run.register(folder, task, model.version)
    job.mlflow_run_id = run.id
    lineage = {"mlflow_run_id": run.id, "registry_version": number, "run_id": job.run_id}
    store_model(job.lake, model, task, metrics=dict(metrics), **lineage, **columns)
    return fetch_model(job.lake, model.version)


def _in_folder(folder: Path) -> StoredModel:
    read_manifest(folder)
    return StoredModel(folder, model_version(folder))
