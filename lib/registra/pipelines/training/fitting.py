"""Which task a labelled file is for, and what fits a model to it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from registra.catalog import installed, model_class
from registra.learning.method import method_of
from registra.learning.model import Classifier
from registra.learning.self_training import Learner
from registra.learning.task import Answer, Task
from registra.settings import Settings
from registra.tasks import BUILT_IN, task_named


def task_for(name: str, paths: Sequence[str], answer: Answer | None, settings: Settings) -> Task:
    """Unless it is given, the answer of a user's task is that of its installed class, or else what the files hold."""
    if (task := task_named(name, answer)).name in BUILT_IN or answer:
        return task
    kind = installed_kind(task, settings)
    return task_named(name, model_class(kind).answer if kind else method_of(task).infer_answer(paths))


def options_for(task: Task, settings: Settings) -> Any:
    return getattr(settings, method_of(task).section)


def learner_for(task: Task, settings: Settings) -> Learner:
    if kind := installed_kind(task, settings):
        return partial(_fit_installed, kind, task.name)
    return method_of(task).learner(options_for(task, settings))


def installed_kind(task: Task, settings: Settings) -> str | None:
    """The entry point that the settings choose for a user's task, or that has its name, if its class can `fit`."""
    kinds = () if task.name in BUILT_IN else (settings.models.choice(task.name), task.name)
    return next((kind for kind in kinds if installed(kind) and hasattr(model_class(kind), "fit")), None)


def _fit_installed(kind: str, task: str, train: pa.Table, dev: pa.Table, seed: int) -> Classifier:
    model: Classifier = model_class(kind).fit(train, dev, seed)  # type: ignore[attr-defined]
    model.task = task
    return model
