"""The models that a lake holds: their folders, their rows in `models`, and which is current."""

import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from registra.errors import UsageError
from registra.lake.store import Lake
from registra.lake.tables.records import MODELS


@dataclass(frozen=True)
class StoredModel:
    folder: Path
    version: str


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


def make_current(lake: Lake, version: str) -> None:
    update_model(lake, version, promoted_at=datetime.now(UTC))


def update_model(lake: Lake, version: str, **columns: Any) -> None:
    lake.replace_rows(MODELS, [row | columns if row["model_version"] == version else row for row in lake.rows(MODELS)])
