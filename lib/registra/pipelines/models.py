"""Recording a model that a job trained, and making it current."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from registra.lake.models import StoredModel, current_version, fetch_model, find_model, make_current, store_model
from registra.lake.store import Mark
from registra.lake.tables.records import EVALUATIONS
from registra.learning.model import read_manifest
from registra.text.digest import digest

if TYPE_CHECKING:
    from registra.pipelines.job import Job
    from registra.tracking.runs import Run


def register_model(job: "Job", folder: Path, run: "Run", metrics: Mapping[str, float], **columns: Any) -> StoredModel:
    """Put a saved model in MLflow's registry and in the lake. It is not current until promoted."""
    model, task = StoredModel.in_folder(folder), read_manifest(folder)["task"]
    number = run.register(folder, task, model.version)
    job.mlflow_run_id = run.id
    lineage = {"mlflow_run_id": run.id, "registry_version": number, "run_id": job.run_id}
    store_model(job.lake, model, task, metrics=dict(metrics), **lineage, **columns)
    return fetch_model(job.lake, model.version)


def record_figures(job: "Job", rows: Sequence[Mapping[str, Any]]) -> None:
    """Add rows to `evaluations`, unless an earlier run, perhaps a killed one, added the very same."""
    figures = (f"{name}={value}" for row in rows for name, value in row.items() if not name.endswith("run_id"))
    job.lake.append_rows(EVALUATIONS, rows, Mark(digest(*figures), 1))


def use_model(job: "Job", model: StoredModel) -> None:
    """Make a model the lake's current one for its task."""
    task = read_manifest(model.folder)["task"]
    if current_version(job.lake, task) == model.version:
        return
    store_model(job.lake, model, task, run_id=job.run_id)
    if number := (find_model(job.lake, model.version) or {}).get("registry_version"):
        job.tracker.mark_current(task, number)
    make_current(job.lake, task, model.version)
