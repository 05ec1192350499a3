"""Where MLflow is, worked out without importing it."""

import os
from pathlib import Path
from urllib.parse import quote

from registra.errors import UsageError
from registra.tracking.options import TrackingOptions

DATABASE = "mlflow.db"


def tracking_location(options: TrackingOptions, lake_uri: str) -> tuple[str, str | None]:
    """The tracking URI, and the place for artifacts unless the tracking store chooses it."""
    if uri := options.uri or os.environ.get("MLFLOW_TRACKING_URI"):
        return uri, None
    if "://" in lake_uri:
        raise UsageError(f"MLflow's SQLite file cannot live at {lake_uri}: name a server with --set tracking.uri=URL")
    return database_uri(lake_uri), Path(lake_uri, "_artifacts").as_uri()


def database_uri(folder: str) -> str:
    return f"sqlite:///{quote(folder, safe='/: ')}/{DATABASE}"
