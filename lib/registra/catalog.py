"""Loading a stored model of any kind, and the kinds that installed packages add."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from registra import extraction
from registra.errors import RegistraError
from registra.learning.model import Classifier, Model, Prediction, needs_torch, read_manifest
from registra.learning.task import Task
from registra.tasks import BUILT_IN, task_named
from registra.text.digest import digest

Explainer = Callable[[str, str | None, Prediction], dict[str, Any] | None]
"""From a text, its language and its prediction."""

ENTRY_POINTS = "registra.models"
# A manifest holds only a key of this table or an entry point's name, so a model cannot choose code to run.
KINDS = {
    "head": "registra.learning.head:Head",
    "hub-classifier": "registra.learning.hub_classifier:HubClassifier",
    **extraction.KINDS,
    **{kind: name for task in BUILT_IN.values() for kind, name in task.kinds.items()},
}


def load_folder(folder: Path, device: str = "cpu") -> Any:
    """`device` is `auto`, `cpu`, `cuda` or `cuda:N`."""
    manifest = read_manifest(folder)
    if device != "cpu" and needs_torch(folder):
        from registra.learning.devices import choose_device

        device = str(choose_device(device))
    elif device == "auto":
        device = "cpu"
    model = model_class(manifest.get("kind", "")).read(folder, manifest, device)
    if manifest["kind"] not in KINDS:  # A user's class need not know which task it serves.
        model.task = manifest["task"]
    return model


def explainer(model: Model) -> Explainer | None:
    """What says why this model gave a text its prediction, if anything can."""
    function = task_named(model.task).explainers.get(model.kind)
    return partial(resolve_name(function), model) if function else None


def task_of(manifest: Mapping[str, Any]) -> Task:
    return task_named(manifest["task"], manifest.get("answer"))


def model_class(kind: str) -> type[Model]:
    try:
        return resolve_name(KINDS[kind]) if kind in KINDS else _installed_class(kind)
    except ModuleNotFoundError as error:
        raise RegistraError(
            f"a model of the kind {kind} needs the package {error.name}: install it on every machine that scores"
        ) from None


def installed(kind: str) -> EntryPoint | None:
    """The entry point by which a package offers a classifier of this kind."""
    return None if kind in KINDS else next(iter(entry_points(group=ENTRY_POINTS, name=kind)), None)


def code_version(kind: str) -> str:
    """Changes with the version of an installed classifier's package, and with any edit to its module."""
    entry, module = installed(kind), inspect.getfile(model_class(kind))
    release = entry.dist.version if entry and entry.dist else ""
    return digest(release, Path(module).read_bytes().hex(), size=6)


def _installed_class(kind: str) -> type[Classifier]:
    if (entry := installed(kind)) is None:
        raise RegistraError(
            f"this model is of the unknown kind {kind!r}: on every machine that scores, "
            f"install the package that has it among its {ENTRY_POINTS} entry points, or upgrade Registra"
        )
    found = entry.load()
    if not (isinstance(found, type) and issubclass(found, Classifier)):
        raise RegistraError(f"the entry point {kind} must name a subclass of registra.learning.model.Classifier")
    found.kind = kind
    return found
