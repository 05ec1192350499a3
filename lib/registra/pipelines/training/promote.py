"""How a model becomes a lake's current one: by `promote`, or as the result of a training job."""

import logging
from collections.abc import Callable, Collection, Sequence
from enum import Enum, auto
from typing import Any

from registra.errors import RegistraError, UsageError
from registra.lake.dev_sets import dev_set, fix_dev_set
from registra.lake.models import StoredModel, current_version, find_model, make_current, store_model, vectors_encoder
from registra.lake.store import Lake
from registra.lake.tables.records import EVALUATIONS, MODELS, RUNS
from registra.learning.examples import as_table, unlearned
from registra.learning.method import method_of
from registra.learning.task import Answer, Task
from registra.pipelines.choosing import choose_model, load_here
from registra.pipelines.corpus.embedding import claim_vectors
from registra.pipelines.evaluations import record_figures
from registra.pipelines.job import Job

_COMPARING_COMMANDS = ("promote", "refresh")

log = logging.getLogger(__name__)


class Worse(RegistraError):
    """The candidate scores below the current model."""


class Claim(Enum):
    """On what terms a training job's result takes the place of the current model."""

    OUTRIGHT = auto()
    """The user asked for this very model, whose labels may be new."""
    IF_NO_WORSE = auto()
    """Nobody is watching, so it is compared as by `promote`, and only once."""
    IF_VACANT = auto()
    """Only if there is none, or it is an earlier result of the same job."""


def promote(job: Job, choice: str, name: str | None, dev_files: Sequence[str], force: bool) -> dict[str, Any]:
    """Make a model current, unless it is worse than the current one on the lake's fixed dev set."""
    if choice in ("shipped", "current") and not name:
        raise UsageError(f"say which {choice} model with --task")
    candidate = choose_model(choice, name, job.settings)
    task = candidate.task
    if task.stores_features and "text" not in load_here(candidate, job.settings).reads:
        raise UsageError(f"{choice} cannot be current: choose a finished {task.name} model")
    if dev_files:
        _replace_dev_set(job, task, dev_files)

    scores, is_current = {}, current_version(job.lake, task.name) == candidate.version
    if not force and (rival := _rival(job, task)):
        models = {"candidate": candidate, "current": rival}
        measure = _on_triplets(job) if task.answer == Answer.VECTOR else _on_dev_set(job, candidate, rival)
        scores = {role: round(measure(model), 4) for role, model in models.items()}
        figure = {"task": task.name, "experiment": "promote", "dataset": "dev", "metric": "dev_score"}
        rows = [{"setting": role, "model_version": models[role].version, "value": scores[role]} for role in scores]
        if not is_current:
            record_figures(job, [figure | row for row in rows])
        if scores["candidate"] < scores["current"]:
            raise Worse(
                f"{candidate.version} scores {scores['candidate']} on the dev set and the current {task.name} model "
                f"{scores['current']}, so that one stays; --force promotes it all the same"
            )
    if not (is_current and _was_promoted(job.lake, candidate.version)):
        _use(job, candidate)
    return {"task": task.name, "model_version": candidate.version, "dev_scores": scores}


def offer(job: Job, model: StoredModel, claim: Claim, peers: Collection[str] = ()) -> None:
    """Make a training job's result current. A job that is repeated never undoes a `promote` made since.

    `peers` are the versions of the results that the same job has given before."""
    lake, task = job.lake, model.task.name
    current = current_version(lake, task)
    once_current = {version for version in (model.version, *peers) if _row(lake, version).get("promoted_at")}
    if current == model.version or (claim == Claim.OUTRIGHT and current in once_current):
        return
    if claim == Claim.IF_NO_WORSE:
        try:
            if not (once_current or was_refused(lake, model.version)):
                promote(job, model.version, task, dev_files=(), force=not current)
        except Worse as refusal:
            log.warning("registra promote: %s", refusal)
    elif once_current and _was_promoted(lake, current):
        log.warning("%s was promoted and stays current: `registra promote %s` goes back", current, model.version)
    elif claim == Claim.IF_VACANT and current not in (None, *peers):
        log.warning("Model %s is not current, since the lake has another: promote it", model.version)
    else:
        _use(job, model)


def adopt_self_trained(job: Job, model: StoredModel, same: Sequence[str]) -> None:
    """`same` names the columns of `models` that are equal for all results of a repeated command."""
    result = _row(job.lake, model.version)
    peers = job.lake.rows(MODELS, **{name: result[name] for name in same}) if result["training"] else []
    offer(job, model, Claim.OUTRIGHT, [row["model_version"] for row in peers])


def was_refused(lake: Lake, version: str) -> bool:
    """Whether it scored below a current model. Being measured is not enough: the job may have died just after."""
    rows = lake.rows(EVALUATIONS, experiment="promote")
    own = [row for row in rows if (row["setting"], row["model_version"]) == ("candidate", version)]
    rivals = [row for row in rows if row["setting"] == "current"]
    return any(row["task"] == rival["task"] and row["value"] < rival["value"] for row in own for rival in rivals)


def _was_promoted(lake: Lake, version: str | None) -> bool:
    """Whether the model last became current by `promote` or `refresh`. If a killed run did it, this assumes so."""
    if not (moment := _row(lake, version).get("promoted_at")):
        return False
    trainings = (run for run in lake.rows(RUNS) if run["command"] not in _COMPARING_COMMANDS)
    return not any(run["started_at"] <= moment <= run["finished_at"] for run in trainings)


def _use(job: Job, model: StoredModel) -> None:
    """MLflow's alias moves first, so that a retry finishes both."""
    task = model.task.name
    store_model(job.lake, model, task, run_id=job.run_id)
    if number := _row(job.lake, model.version).get("registry_version"):
        job.tracker.mark_current(task, number)
    elif number := _row(job.lake, current_version(job.lake, task)).get("registry_version"):
        job.tracker.unmark_current(task, number)
    if model.task.answer == Answer.VECTOR and vectors_encoder(job.lake):
        claim_vectors(job.lake, model)
    make_current(job.lake, model.version)


def _rival(job: Job, task: Task) -> StoredModel | None:
    if task.answer == Answer.VECTOR and not current_version(job.lake, task.name):
        return None  # A lake need not have authors to compare its first encoder on.
    try:
        return choose_model("current", task.name, job.settings)
    except UsageError:  # The task has had no model yet.
        return None


def _replace_dev_set(job: Job, task: Task, files: Sequence[str]) -> None:
    if task.answer == Answer.VECTOR:
        raise UsageError(f"{task.name} models are compared on the lake's own dev triplets: leave out --dev")
    if not (examples := [each for each in method_of(task).read(files, "dev") if each.split in (None, "dev")]):
        raise RegistraError(f"{files[0]} has no text whose split is dev: move some there, or drop the split column")
    fix_dev_set(job.lake, task.name, as_table(examples, job.settings.language), replace=True)


def _on_dev_set(job: Job, candidate: StoredModel, rival: StoredModel) -> Callable[[StoredModel], float]:
    """A text that either model has learned from would flatter it, and is left out."""
    task, way_out = candidate.task, "give one with --dev FILE, or use --force"
    if task.answer != rival.task.answer:
        raise UsageError(f"it gives {task.answer} and the current model {rival.task.answer}: to change, use --force")
    dev = dev_set(job.lake, task.name)
    if not dev or (task.answer == Answer.NUMBER) != ("score" in dev.column_names and not dev["score"].null_count):
        raise UsageError(f"the lake has no {task.name} dev set to compare on: {way_out}")
    if candidate.version != rival.version and not (dev := unlearned(dev, [candidate.folder, rival.folder])):
        raise UsageError(f"the models learned from the dev set, and need one that neither has seen: {way_out}")
    return lambda model: method_of(task).dev_score(load_here(model, job.settings), dev)


def _on_triplets(job: Job) -> Callable[[StoredModel], float]:
    from registra.pipelines.style.evaluate import HeldOut, read_held_out

    if not (triplets := read_held_out(job, job.settings.triplets.mismatches).triplets["dev"]):
        raise RegistraError("the lake has no dev triplets to compare on: run `registra triplets` first")
    held_out = HeldOut({"dev": triplets}, {})
    return lambda model: held_out.measure(load_here(model, job.settings)).scores["dev"]["accuracy"]


def _row(lake: Lake, version: str | None) -> dict[str, Any]:
    return (find_model(lake, version) if version else None) or {}
