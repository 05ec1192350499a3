"""Recording a model that a job trained, and making it current."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from registra.lake.models import StoredModel, fetch_model, store_model
from registra.learning.model import read_manifest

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
