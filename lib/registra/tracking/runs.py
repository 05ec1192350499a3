"""Recording training in MLflow, from the driver."""

import json
import re
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import pyarrow as pa
import pyarrow.parquet as pq
from mlflow import MlflowClient, MlflowException
from mlflow.entities import Metric, Param
from sqlalchemy.exc import SQLAlchemyError

from registra.credentials import without_credentials
from registra.errors import RegistraError
from registra.text.digest import digest
from registra.tracking.database import create_database

KEY_TAG = "registra.key"


def registered_name(task: str) -> str:
    return f"registra-{task}"


@dataclass(frozen=True)
class Run:
    client: MlflowClient
    id: str

    def log_metrics(self, metrics: Mapping[str, float], step: int = 0) -> None:
        now = int(time.time() * 1000)
        # A name can hold a user's label, and MLflow takes only what is safe in a path.
        safe = {re.sub(r"[^\w/ -]|/(?!\w)", "_", name)[:250]: value for name, value in metrics.items()}
        self.client.log_batch(self.id, [Metric(name, float(value), now, step) for name, value in safe.items()])

    def log_file(self, path: Path) -> None:
        self.client.log_artifact(self.id, str(path))

    def log_table(self, table: pa.Table, name: str) -> None:
        """Keep a table, such as the ids and labels trained on, as NAME.parquet."""
        with tempfile.TemporaryDirectory() as scratch:
            pq.write_table(table, path := Path(scratch, f"{name}.parquet"))
            self.log_file(path)

    def register(self, folder: Path, task: str, model_version: str) -> int:
        """Add a saved model to the registry, loadable by Registra and by `mlflow.pyfunc`. Returns its number there."""
        name = registered_name(task)
        if not self.client.search_registered_models(f"name = '{name}'"):
            with _unless_it_exists():
                self.client.create_registered_model(name)
        for known in self.client.search_model_versions(f"name = '{name}'"):
            if known.tags.get("model_version") == model_version:
                return int(known.version)
        with tempfile.TemporaryDirectory() as scratch:
            packed = f"{scratch}/model"
            mlflow.pyfunc.save_model(
                packed, loader_module="registra.tracking.flavor", data_path=str(folder), pip_requirements=[]
            )
            self.client.log_artifacts(self.id, packed, "model")
        source = f"{self.client.get_run(self.id).info.artifact_uri}/model"
        return int(self.client.create_model_version(name, source, self.id, {"model_version": model_version}).version)


class Tracker:
    def __init__(self, uri: str, artifacts: str | None, experiment: str, lake: str) -> None:
        self.uri, self.lake = uri, lake
        with self._explained():
            create_database(uri)
            self.client = MlflowClient(uri, uri)
            found = self.client.get_experiment_by_name(experiment)
            if found and artifacts and found.artifact_location != artifacts:
                # The lake was moved or copied, and an experiment's artifacts cannot follow it.
                found = self.client.get_experiment_by_name(experiment := f"{experiment} at {lake}")
            if not found:
                with _unless_it_exists():
                    self.client.create_experiment(experiment, artifacts)
                found = self.client.get_experiment_by_name(experiment)
            self.experiment = found.experiment_id

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (MlflowException, SQLAlchemyError) as error:
            if "Max retries exceeded" in (cause := str(error).partition("\n")[0]):
                cause = "it does not answer: start it, or change tracking.uri"
            raise RegistraError(f"cannot use MLflow at {self.uri}: {cause}") from error

    @contextmanager
    def run(
        self, name: str, parameters: Mapping[str, Any] | None = None, parent: Run | None = None, key: str | None = None
    ) -> Iterator[Run]:
        """A run that ends as finished or failed with the block. The same `key` resumes the same run."""
        with self._explained():
            run = self._start(name, parameters or {}, parent, key)
            try:
                yield run
            except BaseException:
                with suppress(MlflowException):
                    self.client.set_terminated(run.id, "FAILED")
                raise
            self.client.set_terminated(run.id)

    def _start(self, name: str, parameters: Mapping[str, Any], parent: Run | None, key: str | None) -> Run:
        key = key and digest(self.lake, key)  # Lakes can share a server.
        earlier = key and self.client.search_runs([self.experiment], f"tags.`{KEY_TAG}` = '{key}'", max_results=1)
        if earlier:
            run = Run(self.client, earlier[0].info.run_id)
            self.client.update_run(run.id, "RUNNING")
        else:
            tags = {"mlflow.parentRunId": parent and parent.id, KEY_TAG: key}
            tags = {tag: value for tag, value in tags.items() if value}
            run = Run(self.client, self.client.create_run(self.experiment, tags=tags, run_name=name).info.run_id)
        logged = earlier[0].data.params if earlier else {}
        self.client.log_batch(run.id, params=[Param(*p) for p in _flatten(parameters) if p[0] not in logged])
        return run

    def read_table(self, run_id: str, name: str) -> pa.Table | None:
        """What `Run.log_table` kept, if it did."""
        with self._explained(), tempfile.TemporaryDirectory() as scratch:
            if f"{name}.parquet" not in {file.path for file in self.client.list_artifacts(run_id)}:
                return None
            return pq.read_table(self.client.download_artifacts(run_id, f"{name}.parquet", scratch))

    def mark_current(self, task: str, registry_version: int) -> None:
        with self._explained():
            self.client.set_registered_model_alias(registered_name(task), "current", str(registry_version))

    def unmark_current(self, task: str, registry_version: int) -> None:
        """For when a model that the registry lacks takes over. The alias stays if another lake has moved it."""
        name = registered_name(task)
        with self._explained():
            for model in self.client.search_registered_models(f"name = '{name}'"):
                if str(self.client.get_registered_model(model.name).aliases.get("current")) == str(registry_version):
                    self.client.delete_registered_model_alias(name, "current")


@contextmanager
def _unless_it_exists() -> Iterator[None]:
    """Another job that shares this MLflow may have made the same thing a moment ago."""
    try:
        yield
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise


def _flatten(parameters: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in parameters.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            text = value if isinstance(value, str) else json.dumps(value, default=str)
            yield f"{prefix}{name}", without_credentials(text)
