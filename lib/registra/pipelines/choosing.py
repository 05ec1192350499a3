"""From what a user calls a model to a folder that holds it, for any task."""

import json
import re
import shutil
import tempfile
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from registra import extraction
from registra.catalog import code_version, installed, load_folder, model_class
from registra.errors import UsageError
from registra.lake.models import StoredModel, corpus_models, current_version, fetch_model, find_model, vectors_encoder
from registra.lake.store import Lake
from registra.lake.tables.records import MODELS
from registra.learning.model import MANIFEST, model_version, read_manifest
from registra.learning.task import Answer, Task
from registra.section import Section
from registra.settings import Settings
from registra.shipped import SHIPPED
from registra.style import STYLE
from registra.tasks import BUILT_IN, task_named
from registra.tracking.location import tracking_location

# An owner and a name, or one of the hub's older names, such as roberta-base.
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*|\w[\w.]*-[\w.-]+")


def choose_model(choice: str, task: str | None, settings: Settings) -> StoredModel:
    """`current`, `shipped`, a version in the lake, a folder, an MLflow URI, a model on the Hugging Face hub, or an
    installed classifier's entry point. With a `task`, the model is for that task."""
    wanted = task_named(task) if task else None
    lake = Lake(settings.lake) if settings.lake else None
    if lake:
        lake.tables()  # Refuses a lake from a newer release.
    if wanted and choice == "current":
        choice = _current(lake, wanted)
    if lake and find_model(lake, choice):
        return _adapted(fetch_model(lake, choice), choice, wanted)
    return _adapted(StoredModel.in_folder(_folder_of(choice, wanted, lake, settings)), choice, wanted)


def chosen_models(settings: Settings) -> dict[str, StoredModel]:
    """The model of each task: the built-in ones, and those that the settings or the lake add."""
    own = [name for name in known_tasks(settings) if name not in BUILT_IN]
    names = dict.fromkeys([*filter(BUILT_IN.__contains__, settings.models.choices), *own])
    choices = {name: settings.models.choice(name) for name in names}
    # Vectors can take hours to make, so they give way only to an encoder that the user names or promotes.
    if settings.lake and choices[STYLE.name] == "current":
        choices[STYLE.name] = vectors_encoder(Lake(settings.lake)) or "current"
    return {name: choose_model(choice, name, settings) for name, choice in choices.items() if choice != "none"}


def known_tasks(settings: Settings) -> list[str]:
    """The built-in tasks, then the user's: those in the settings, promoted in the lake, or already in its corpus."""
    names = set(settings.models.choices)
    if settings.lake:
        lake = Lake(settings.lake)
        names |= {row["task"] for row in lake.rows(MODELS) if row["promoted_at"]} | {*(corpus_models(lake) or ())}
    return [*BUILT_IN, *sorted(names - BUILT_IN.keys())]


def task_options(task: Task, settings: Settings) -> Any:
    """The section of the settings that is the task's own; None if it has none."""
    return getattr(settings, task.options) if task.options else None


def load_here(model: StoredModel, settings: Settings) -> Any:
    """The model in this process, on the device that its task's settings name."""
    return load_folder(model.folder, device_for(model, settings))


def device_for(model: StoredModel, settings: Settings) -> str:
    """A task without a `device` among its settings has `auto`."""
    return getattr(task_options(model.task, settings), "device", "auto")


def _current(lake: Lake | None, task: Task) -> str:
    """The promoted model. Failing that, the shipped one or, for vectors and users' tasks, the last one used."""
    if promoted := lake and current_version(lake, task.name):
        return promoted
    if lake and task.answer == Answer.VECTOR:
        return vectors_encoder(lake) or "shipped"
    if task.name in BUILT_IN:
        return "shipped"
    last_used = (corpus_models(lake) or {}).get(task.name) if lake else None
    return last_used or (task.name if installed(task.name) else "shipped")


def _folder_of(choice: str, task: Task | None, lake: Lake | None, settings: Settings) -> Path:
    folder = Path(choice).expanduser()
    if task and choice == "shipped":
        if task.name not in BUILT_IN or not (SHIPPED / task.name).is_dir():
            raise UsageError(
                f"no {task.name} model ships: train one with `registra train {task.name}`, and name or promote it"
            )
        return SHIPPED / task.name
    if choice.startswith(("models:/", "runs:/")):
        return _downloaded(choice, lake, settings)
    if (folder / MANIFEST).exists():
        return folder
    if installed(choice):
        model = model_class(choice)()
        model.task = task.name if task else choice
        return model.save(_scratch())
    if task and any((folder / name).exists() for name in ("config.json", "modules.json")):
        return _wrapped(str(folder), task.name, task_options(task, settings), model_version(folder))
    if folder.is_dir():
        return folder
    if task and _may_be_on_hub(choice, task):
        return _wrapped(choice, task.name, task_options(task, settings))
    if lake:
        return fetch_model(lake, choice).folder  # Says that the lake lacks it.
    raise UsageError(
        f"{choice!r} is no model folder, MLflow URI, name on the Hugging Face hub or installed classifier; "
        "for a version in a lake, add --lake"
    )


def _may_be_on_hub(choice: str, task: Task) -> bool:
    """A path into a folder that exists is a mistyped path."""
    if "/" in choice and Path(choice).parent.exists():
        return False
    return task.answer == Answer.VECTOR or bool(_HUB_NAME.fullmatch(choice))


def _downloaded(uri: str, lake: Lake | None, settings: Settings) -> Path:
    from registra.tracking.flavor import download_model

    return download_model(uri, tracking_location(settings.tracking, lake.uri)[0] if lake else settings.tracking.uri)


@cache
def _wrapped(name: str, task_name: str, options: Section | None, content: str = "") -> Path:
    """A Hugging Face model as one of Registra's. `content` keeps a folder that has changed out of the cache."""
    task = task_named(task_name)
    return resolve_name(task.wrapper)(name, task, options, "cpu").save(_scratch())


def _adapted(model: StoredModel, choice: str, task: Task | None) -> StoredModel:
    """Labels are stored by model version. So a model that serves under another of the user's task names gets a
    version of its own, and so does an installed classifier whose code has changed."""
    manifest = read_manifest(model.folder)
    changes = {}
    if task and task.name != (made_for := manifest["task"]):
        if task.name in BUILT_IN or made_for in BUILT_IN or manifest.get("kind") in extraction.KINDS:
            raise UsageError(f"{choice} is a {made_for} model, where a {task.name} model is needed")
        changes["task"] = task.name
    if installed(kind := manifest.get("kind", "")):
        changes |= {"answer": model_class(kind).answer, "code": code_version(kind)}
    if changes.items() <= manifest.items():
        return model
    folder = shutil.copytree(model.folder, _scratch(), dirs_exist_ok=True)
    (folder / MANIFEST).write_text(json.dumps(manifest | changes, indent=1), encoding="utf-8")
    return StoredModel.in_folder(folder)


def _scratch() -> Path:
    """An empty folder that lasts as long as this process."""
    return Path(tempfile.mkdtemp(dir=_scratch_root().name))


@cache
def _scratch_root() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="registra-models-")
