"""Changing a lake's current model. Training never undoes a `promote` with a result that it has given before."""

import logging
from collections.abc import Sequence
from typing import Any

from registra.lake.models import StoredModel, current_version, find_model, make_current, store_model
from registra.lake.store import Lake
from registra.lake.tables.records import MODELS, RUNS
from registra.learning.model import read_manifest
from registra.pipelines.job import Job

_TRAINING_COMMANDS = ("run", "self-train", "train style")
"""Those that make their result current without comparing it."""

log = logging.getLogger(__name__)


def use_model(job: Job, model: StoredModel) -> None:
    """Make a model the current one for its task. MLflow's alias moves first, so that a retry finishes both."""
    task = read_manifest(model.folder)["task"]
    store_model(job.lake, model, task, run_id=job.run_id)
    if number := _row(job.lake, model.version).get("registry_version"):
        job.tracker.mark_current(task, number)
    elif number := _row(job.lake, current_version(job.lake, task)).get("registry_version"):
        job.tracker.unmark_current(task, number)
    make_current(job.lake, model.version)


def adopt_self_trained(job: Job, model: StoredModel, same: Sequence[str]) -> None:
    """Make a self-training's result current, unless the command is a repeat and the lake has moved on since.

    `same` names the columns of `models` that are equal for all results of a repeated command."""
    result = _row(job.lake, model.version)
    current = current_version(job.lake, result["task"])
    peers = job.lake.rows(MODELS, **{name: result[name] for name in same}) if result["training"] else [result]
    once_current = {row["model_version"] for row in peers if row["promoted_at"]}
    if current in once_current:
        return
    if once_current and was_promoted(job.lake, current):
        log.info("%s was promoted and stays current: `registra promote %s` goes back", current, model.version)
        return
    use_model(job, model)


def was_promoted(lake: Lake, version: str | None) -> bool:
    """Whether the model last became current by `promote` or `refresh`. If a killed run did it, this assumes so."""
    if not (moment := _row(lake, version).get("promoted_at")):
        return False
    trainings = (run for run in lake.rows(RUNS) if run["command"] in _TRAINING_COMMANDS)
    return not any(run["started_at"] <= moment <= run["finished_at"] for run in trainings)


def _row(lake: Lake, version: str | None) -> dict[str, Any]:
    return (find_model(lake, version) if version else None) or {}
