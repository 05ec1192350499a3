"""What each worker process of a data-parallel run does."""

import socket
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import torch
from deltalake import DeltaTable

from registra.errors import RegistraError
from registra.learning.devices import choose_device
from registra.learning.group import Group
from registra.learning.job import Job
from registra.learning.launcher import Loop
from registra.learning.options import TrainingOptions
from registra.learning.rendezvous import Place, join, leave
from registra.sources.delta_storage import arrow_dataset
from registra.stages.launch.channel import Address, Line


@dataclass(frozen=True)
class Snapshot:
    """One version of a Delta table, which later writes do not change."""

    uri: str
    version: int

    def shard(self, rank: int, size: int) -> pa.Table:
        """Every `size`th row. The rest are streamed past, so a worker holds only its own."""
        dataset = arrow_dataset(DeltaTable(self.uri, version=self.version))
        parts, passed = [], 0
        for file in sorted(dataset.get_fragments(), key=lambda file: file.path):
            for batch in file.to_batches(schema=dataset.schema):
                parts.append(batch.take(np.arange((rank - passed) % size, len(batch), size)))
                passed += len(batch)
        return pa.Table.from_batches(parts, dataset.schema)


def work(job: Job, rows: Snapshot, options: TrainingOptions, driver: Address, place: Place) -> None:
    """Train on this rank's shard, and tell the driver where the last checkpoint is."""
    rank, size = place.rank, place.size
    name = f"worker {rank} on {socket.gethostname()}"
    line = Line(driver, name)
    try:
        group = Group(rank, size, str(choose_device(place.device)))
        join(place, on_loopback=driver.host in ("localhost", "127.0.0.1", "::1"))
        loop = Loop(
            job, rows.shard(rank, size), options, lambda found, step: line.send(metrics=found, step=step), group
        )
        loop.run()
        loop.save()
        leave()
    except Exception as error:
        cause = str(error) if isinstance(error, RegistraError) else f"{type(error).__name__}: {error}"
        if isinstance(error, torch.OutOfMemoryError):
            cause = "its GPU is full: use smaller batches or, where workers share a GPU, fewer training.workers"
        line.send(error=f"{name} failed: {cause}")
        raise
    if rank == 0:
        line.send(checkpoint=loop.path)
    line.close()
