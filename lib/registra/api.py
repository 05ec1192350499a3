"""What Python users call: `registra.extract`, `registra.load_model` and `registra.open_lake`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from registra.extraction.page import Page
    from registra.lake.store import Lake


def extract(html: bytes | str) -> "Page":
    """The `title`, main `text` and readers' `comments` of a web page."""
    from registra.extraction import page

    return page.extract(html)


def load_model(task_or_uri: str | Path, lake: str | Path | None = None, device: str = "cpu") -> Any:
    """A classifier with `predict(texts)`, or an encoder with `encode(texts)`.

    A task's name gives the shipped model or, with `lake`, the current one there. Anything else is a version in that
    lake, a folder, an MLflow `models:/` or `runs:/` URI, or an installed classifier's entry point."""
    from registra.catalog import load_folder
    from registra.pipelines.choosing import choose_model, known_tasks
    from registra.settings import Settings

    settings, name = Settings(lake=str(lake) if lake else None), str(task_or_uri)
    choice, task = ("current", name) if name in known_tasks(settings) else (name, None)
    return load_folder(choose_model(choice, task, settings).folder, device)


def open_lake(path: str | Path) -> "Lake":
    """A lake to read without Spark: `sql(query)`, `table(name)` and `dataset(name)` give Arrow data."""
    from registra.lake.store import Lake

    return Lake.existing(path)
