"""The models that a lake holds: their folders, their rows in `models`, and which is current."""

import json
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl

from registra.catalog import task_of
from registra.errors import UsageError
from registra.lake.store import Lake
from registra.lake.tables.records import MODELS
from registra.lake.tables.style import STYLE_VECTORS
from registra.lake.tables.texts import CORPUS, task_columns
from registra.learning.model import MANIFEST, model_version, read_manifest
from registra.learning.task import Task
from registra.shipped import SHIPPED
from registra.tasks import BUILT_IN, LABELLING, SCREEN, SCREENED

_SHIPPED = "shipped-"


@dataclass(frozen=True)
class StoredModel:
    folder: Path
    version: str

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        read_manifest(folder)  # Refuses what is no model.
        return cls(folder, model_version(folder))

    @property
    def task(self) -> Task:
        return task_of(read_manifest(self.folder))


def find_model(lake: Lake, version: str) -> dict[str, Any] | None:
    return next(iter(lake.rows(MODELS, model_version=version)), None)


def store_model(lake: Lake, model: StoredModel, task: str, **columns: Any) -> None:
    """Copy a model into the lake, then record it, with any other columns of `models`."""
    destination = lake.path("_models", model.version)
    if find_model(lake, model.version) is None:
        lake.remove(destination)
        lake.files.put(f"{model.folder}/", destination, recursive=True, auto_mkdir=True)
        row = {"model_version": model.version, "task": task, "created_at": datetime.now(UTC)}
        lake.append_rows(MODELS, [row | columns])


def fetch_model(lake: Lake, version: str) -> StoredModel:
    if find_model(lake, version) is None:
        raise UsageError(f"{lake.uri} holds no model {version!r}: `registra status` lists those that it does")
    if lake.local:
        return StoredModel(Path(lake.path("_models", version)), version)
    folder = tempfile.mkdtemp(prefix="registra-model-")
    lake.files.get(lake.path("_models", version, ""), folder, recursive=True)
    return StoredModel(Path(folder), version)


def current_version(lake: Lake, task: str) -> str | None:
    promoted = [row for row in lake.rows(MODELS, task=task) if row["promoted_at"]]
    return max(promoted, key=lambda row: row["promoted_at"])["model_version"] if promoted else None


def corpus_models(lake: Lake) -> dict[str, str] | None:
    """The model version of each task that `corpus` was last labelled with; None before its first labelling."""
    stage = lake.get_property(CORPUS, "stage")
    return dict(parse_qsl(stage.rpartition("#")[0])) if stage else None


def vectors_version(model: StoredModel) -> str:
    """What `style_vectors` is claimed for. It tells the shipped encoder, which a later release's may replace."""
    is_shipped = model.version == model_version(SHIPPED / model.task.name)
    return _SHIPPED * is_shipped + model.version


def vectors_encoder(lake: Lake) -> str | None:
    """The choice of model that `style_vectors` is kept up with: `shipped` or a version. None if it has had none."""
    claimed = (lake.get_property(STYLE_VECTORS, "stage") or "").rpartition("#")[0]
    return "shipped" if claimed.startswith(_SHIPPED) else claimed or None


def corpus_tasks(lake: Lake) -> list[Task]:
    """The tasks that `corpus` has columns for: the built-in ones, then the user's."""
    own = (version for name, version in (corpus_models(lake) or {}).items() if name not in BUILT_IN)
    manifests = (json.loads(lake.files.cat_file(lake.path("_models", version, MANIFEST))) for version in own)
    # A job that is adding a task names its model before `corpus` has its columns, and an old lake lacks some.
    stored = {(column.name, column.type) for column in lake.dataset(CORPUS).schema}
    main_columns = ((task, task_columns(task)[0]) for task in (*LABELLING, *map(task_of, manifests)))
    return [task for task, column in main_columns if (column.name, column.type) in stored]


def is_unfit(lake: Lake, task: Task) -> str:
    """In SQL, a document of `corpus` that the screen keeps from this task."""
    is_screened = task in SCREENED and SCREEN in corpus_tasks(lake)
    return f"({SCREEN.name} IS NOT DISTINCT FROM '{SCREEN.unfit}')" if is_screened else "false"


def make_current(lake: Lake, version: str) -> None:
    update_model(lake, version, promoted_at=datetime.now(UTC))


def update_model(lake: Lake, version: str, **columns: Any) -> None:
    lake.replace_rows(MODELS, [row | columns if row["model_version"] == version else row for row in lake.rows(MODELS)])
