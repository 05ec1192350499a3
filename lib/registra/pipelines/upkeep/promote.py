"""`promote`: make a model current, unless it is worse than the current one on the lake's fixed dev set."""

from collections.abc import Callable, Sequence
from typing import Any

from registra.errors import RegistraError, UsageError
from registra.formality.examples import labelled_texts, read_examples
from registra.formality.model import FormalityModel
from registra.lake.dev_sets import dev_set, fix_dev_set
from registra.lake.models import StoredModel, current_version
from registra.lake.store import Lake
from registra.lake.tables.records import EVALUATIONS
from registra.learning.metrics import accuracy
from registra.learning.model import read_manifest
from registra.pipelines.choosing import choose_model, load_here
from registra.pipelines.current import use_model, was_promoted
from registra.pipelines.evaluations import record_figures
from registra.pipelines.job import Job
from registra.register.corpora import read_corpus


class Worse(RegistraError):
    """The candidate scores below the current model."""


def promote(job: Job, choice: str, task: str | None, dev_files: Sequence[str], force: bool) -> dict[str, Any]:
    if choice in ("shipped", "current") and not task:
        raise UsageError(f"say which {choice} model with --task")
    candidate = choose_model(choice, task, job.settings)
    manifest = read_manifest(candidate.folder)
    task = manifest["task"]
    if task not in _MEASURES or manifest["kind"] == "formality-network":
        raise UsageError(f"{choice} cannot be current: choose a finished {', '.join(_MEASURES)} model")

    scores, is_current = {}, current_version(job.lake, task) == candidate.version
    if not force and (task != "style" or current_version(job.lake, task)):
        measure = _MEASURES[task](job, dev_files)
        models = {"candidate": candidate, "current": choose_model("current", task, job.settings)}
        scores = {role: round(measure(model), 4) for role, model in models.items()}
        figure = {"task": task, "experiment": "promote", "dataset": "dev", "metric": "dev_score"}
        rows = [{"setting": role, "model_version": models[role].version, "value": scores[role]} for role in scores]
        if not is_current:
            record_figures(job, [figure | row for row in rows])
        if scores["candidate"] < scores["current"]:
            raise Worse(
                f"{candidate.version} scores {scores['candidate']} on the dev set and the current {task} model "
                f"{scores['current']}, so that one stays; --force promotes it all the same"
            )
    if not (is_current and was_promoted(job.lake, candidate.version)):
        use_model(job, candidate)
    return {"task": task, "model_version": candidate.version, "dev_scores": scores}


def was_refused(lake: Lake, version: str) -> bool:
    """Whether it scored below a current model. Being measured is not enough: the job may have died just after."""
    rows = lake.rows(EVALUATIONS, experiment="promote")
    to_beat = [row["value"] for row in rows if row["setting"] == "current"]
    own = [row["value"] for row in rows if (row["setting"], row["model_version"]) == ("candidate", version)]
    return any(score < rival for score in own for rival in to_beat)


def _formality(job: Job, dev_files: Sequence[str]) -> Callable[[StoredModel], float]:
    if dev_files:
        examples = [each for file in dev_files for each in read_examples(file) if each.split in (None, "dev")]
        fix_dev_set(job.lake, "formality", labelled_texts(examples, job.settings.language), replace=True)
    dev = _fixed(job, "formality")
    return lambda model: accuracy(FormalityModel.load(model.folder), dev)


def _register(job: Job, dev_files: Sequence[str]) -> Callable[[StoredModel], float]:
    from registra.register.evaluation import dev_score

    if dev_files:
        fix_dev_set(job.lake, "register", read_corpus(dev_files, "dev"), replace=True)
    dev = _fixed(job, "register")
    return lambda model: dev_score(load_here(model, job.settings), dev)


def _style(job: Job, dev_files: Sequence[str]) -> Callable[[StoredModel], float]:
    from registra.pipelines.choosing import load_here
    from registra.pipelines.style.evaluate import HeldOut, read_held_out

    if dev_files:
        raise UsageError("style models are compared on the lake's own dev triplets: leave out --dev")
    if not (triplets := read_held_out(job, job.settings.triplets.mismatches).triplets["dev"]):
        raise RegistraError("the lake has no dev triplets to compare on: run `registra triplets` first")

    def measure(model: StoredModel) -> float:
        encoder = load_here(model, job.settings)
        return HeldOut({"dev": triplets}, {}).measure(encoder).scores["dev"]["accuracy"]

    return measure


def _fixed(job: Job, task: str) -> Any:
    if not (dev := dev_set(job.lake, task)):
        raise UsageError(f"the lake has no {task} dev set to compare on: give one with --dev FILE, or use --force")
    return dev


_MEASURES = {"formality": _formality, "register": _register, "style": _style}
