"""MLflow's SQLite file, which several lakes may share."""

import shutil
import tempfile
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from sqlalchemy import make_url

from registra.tracking.location import DATABASE, database_uri


def missing_database(uri: str) -> Path | None:
    """The SQLite file that the URI names, unless it is there and has content."""
    if not uri.startswith("sqlite"):
        return None
    url = make_url(uri)
    if not url.database or url.database == ":memory:" or url.database.startswith("file:"):
        return None
    file = Path(url.database).resolve()
    return None if file.exists() and file.stat().st_size else file


def create_database(uri: str) -> None:
    """Whole and once. MLflow builds its tables in dozens of steps, and cannot open a file that is between two."""
    if not (file := missing_database(uri)):
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_name(f".{file.name}.lock")), tempfile.TemporaryDirectory() as scratch:
        if not missing_database(uri):  # Another job made it while this one waited.
            return
        client = MlflowClient(*[database_uri(scratch)] * 2)
        client.search_experiments()
        client.search_registered_models()
        draft = file.with_name(f".{file.name}.draft")
        shutil.copyfile(Path(scratch, DATABASE), draft)
        draft.replace(file)
