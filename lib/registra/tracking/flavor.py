"""Registra's models in MLflow's own format, in both directions."""

import re
from pathlib import Path
from typing import Any

import mlflow.artifacts
from mlflow import MlflowClient, MlflowException

from registra.catalog import load_folder
from registra.errors import RegistraError, UsageError
from registra.learning.model import MANIFEST, Classifier, Encoder
from registra.tracking.database import missing_database


def download_model(uri: str, tracking_uri: str | None) -> Path:
    """The folder of a model at a `models:/` or `runs:/` URI."""
    if tracking_uri and (file := missing_database(tracking_uri)):  # MLflow would start to make it.
        raise UsageError(f"nothing was trained in {file.parent}: say where {uri} is with --set tracking.uri=URL")
    try:
        root = mlflow.artifacts.download_artifacts(_source(uri, tracking_uri), tracking_uri=tracking_uri)
    except MlflowException as error:
        raise RegistraError(f"cannot get {uri} from MLflow: {error.message}") from error
    return min(Path(root).rglob(MANIFEST), key=lambda path: len(path.parts), default=Path(root, MANIFEST)).parent


def _source(uri: str, tracking_uri: str | None) -> str:
    """`download_artifacts` looks names up in MLflow's global registry, whichever one it is given."""
    named = re.fullmatch(r"models:/(?P<name>[^/@]+)(?:@(?P<alias>.+)|/(?P<version>\d+|latest))", uri)
    if not named or not tracking_uri:
        return uri
    client, name, version = MlflowClient(tracking_uri, tracking_uri), named["name"], named["version"]
    if named["alias"]:
        version = client.get_model_version_by_alias(name, named["alias"]).version
    elif version == "latest":
        version = max(int(each.version) for each in client.get_registered_model(name).latest_versions)
    return str(client.get_model_version_download_uri(name, str(version)))


class _Predictor:
    def __init__(self, folder: Path) -> None:
        self.model = load_folder(folder)

    def predict(self, model_input: Any, params: Any = None) -> Any:
        """Takes a list of texts, or a frame with a `text` column."""
        texts = list(model_input["text"] if hasattr(model_input, "columns") else model_input)
        if isinstance(self.model, Encoder):
            return self.model.encode(texts)
        assert isinstance(self.model, Classifier)
        return [prediction.fields() for prediction in self.model.predict(texts)]


def _load_pyfunc(path: str) -> _Predictor:
    return _Predictor(Path(path))
