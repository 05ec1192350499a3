"""Registra's models in MLflow's own format, in both directions."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import mlflow.artifacts
from mlflow import MlflowException

from registra.catalog import load_folder
from registra.errors import RegistraError
from registra.learning.model import MANIFEST, Classifier, Encoder


def download_model(uri: str, tracking_uri: str | None) -> Path:
    """The folder of a model at a `models:/` or `runs:/` URI."""
    try:
        root = mlflow.artifacts.download_artifacts(uri, tracking_uri=tracking_uri, registry_uri=tracking_uri)
    except MlflowException as error:
        raise RegistraError(f"cannot get {uri} from MLflow: {error.message}") from error
    return min(Path(root).rglob(MANIFEST), key=lambda path: len(path.parts), default=Path(root, MANIFEST)).parent


class _Predictor:
    def __init__(self, folder: Path) -> None:
        self.model = load_folder(folder)

    def predict(self, model_input: Any, params: Any = None) -> Any:
        """Takes a list of texts, or a frame with a `text` column."""
        texts = list(model_input["text"] if hasattr(model_input, "columns") else model_input)
        if isinstance(self.model, Encoder):
            return self.model.encode(texts)
        assert isinstance(self.model, Classifier)
        return [asdict(prediction) for prediction in self.model.predict(texts)]


def _load_pyfunc(path: str) -> _Predictor:
    return _Predictor(Path(path))
