"""Getting a model to the executors, and loading it once in each worker."""

import tarfile
import tempfile
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark import SparkFiles
from pyspark.sql import SparkSession

from registra.catalog import load_folder
from registra.learning.model import model_version, needs_torch
from registra.spark.gpus import seats_for, task_device
from registra.spark.seats import Result, Seat, compute_in
from registra.spark.session import is_local

# A worker goes back and forth between the models of a job; older ones, such as past rounds', are dropped.
MODELS_PER_WORKER = 16

_loaded: OrderedDict[tuple[str, str], Any] = OrderedDict()
_shipped: set[tuple[str, str]] = set()


@dataclass(frozen=True)
class Shipment:
    """Stands for a model in a task's closure."""

    content: str
    local_folder: Path | None
    seats: tuple[Seat, ...] = ()

    def folder(self) -> Path:
        return self.local_folder or Path(SparkFiles.get(f"model-{self.content}"))

    def apply(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """`function(model, *arguments)`, on the GPU that this task has or shares, if any."""
        if self.seats:
            return compute_in(self.seats, lambda device: function(self.load(device), *arguments))
        return function(self.load(task_device()), *arguments)

    def load(self, device: str = "cpu") -> Any:
        key = (self.content, device)
        if key not in _loaded:
            _loaded[key] = load_folder(self.folder(), device)
            if len(_loaded) > MODELS_PER_WORKER:
                _loaded.popitem(last=False)
        _loaded.move_to_end(key)
        return _loaded[key]


def ship(spark: SparkSession, folder: Path, device: str = "auto") -> Shipment:
    """`device` counts under a local master. On a cluster, Spark gives out the GPUs."""
    content, size = model_version(folder), sum(path.stat().st_size for path in folder.rglob("*.safetensors"))
    seats = seats_for(spark, device, size) if needs_torch(folder) else ()
    if is_local(spark):
        return Shipment(content, folder.resolve(), seats)
    if (key := (spark.sparkContext.applicationId, content)) not in _shipped:
        # Spark serves the archive to executors that join later.
        archive = session_folder() / f"model-{content}.tar"
        with tarfile.open(archive, "w", dereference=True) as tar:
            for part in folder.iterdir():  # Hadoop refuses an entry for the folder itself.
                tar.add(part, part.name)
        spark.sparkContext.addArchive(f"{archive.as_uri()}#model-{content}")
        _shipped.add(key)
    return Shipment(content, None)


def session_folder() -> Path:
    """An empty folder on the driver, which Spark deletes when the session ends."""
    return Path(tempfile.mkdtemp(dir=SparkFiles.getRootDirectory()))
