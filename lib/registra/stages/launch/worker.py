"""What each worker process of a data-parallel run does."""

import os
import socket
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import torch
import torch.distributed as distributed
from deltalake import DeltaTable

from registra.errors import RegistraError
from registra.learning.group import Group
from registra.learning.job import Job
from registra.learning.launcher import Loop
from registra.learning.options import TrainingOptions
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


def work(job: Job, rows: Snapshot, options: TrainingOptions, driver: Address, gpu: bool) -> None:
    """Train on this rank's shard, and tell the driver where the last checkpoint is."""
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    name = f"worker {rank} on {socket.gethostname()}"
    line = Line(driver, name)
    try:
        group = Group(rank, size, "cuda:0" if gpu else "cpu")
        _join(group, on_loopback=driver.host in ("localhost", "127.0.0.1", "::1"))
        loop = Loop(
            job, rows.shard(rank, size), options, lambda found, step: line.send(metrics=found, step=step), group
        )
        loop.run()
        loop.save()
        # A gloo worker that exits while another is still at work can abort.
        distributed.barrier()
        distributed.destroy_process_group()
    except Exception as error:
        cause = str(error) if isinstance(error, RegistraError) else f"{type(error).__name__}: {error}"
        line.send(error=f"{name} failed: {cause}")
        raise
    if rank == 0:
        line.send(checkpoint=loop.path)
    line.close()


def _join(group: Group, on_loopback: bool) -> None:
    if on_loopback:
        for library in ("GLOO", "NCCL"):
            os.environ.setdefault(f"{library}_SOCKET_IFNAME", socket.if_indextoname(1))
    if group.device != "cpu":
        torch.cuda.set_device(group.device)
    backend = "gloo" if group.device == "cpu" else "nccl"
    distributed.init_process_group(backend, store=_rendezvous(group), rank=group.rank, world_size=group.size)


def _rendezvous(group: Group) -> distributed.Store:
    """The first worker listens at its executor's address alone. Left to itself, torch listens on every interface."""
    host, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
    listener = socket.create_server((host, port)).detach() if group.rank == 0 else None
    return distributed.TCPStore(host, port, group.size, is_master=group.rank == 0, master_listen_fd=listener)
