"""Settings for MLflow."""

from registra.section import Section


class TrackingOptions(Section):
    """Where training is recorded."""

    uri: str | None = None
    """The MLflow tracking URI. If null, MLFLOW_TRACKING_URI; if that is unset too, SQLite in LAKE/mlflow.db."""
    experiment: str = "registra"
    """The MLflow experiment."""
