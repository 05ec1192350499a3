"""One process for each task of a barrier stage.

TorchDistributor does this too, but its log relay and torchrun's rendezvous always listen on every interface."""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial

from pyspark import BarrierTaskContext, cloudpickle
from pyspark.sql import SparkSession

from registra.learning.rendezvous import Place, backend_for, free_port
from registra.spark.gpus import task_device

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_RUN_INPUT = "import pickle, sys; pickle.load(sys.stdin.buffer)()"


def run_processes(spark: SparkSession, count: int, shared_gpus: Sequence[str], work: Callable[[Place], None]) -> None:
    """Each process sees one GPU or none: the one that Spark gives its task, or else the next of `shared_gpus`.

    Spark reuses its own Python workers, so one that trained would keep hold of its GPU."""

    def task(_: object) -> list[None]:
        context = BarrierTaskContext.get()
        rank, first_host = context.partitionId(), context.getTaskInfos()[0].address.split(":")[0]
        gpu = _as_visible(shared_gpus[rank % len(shared_gpus)] if shared_gpus else task_device())
        own = (f"{socket.gethostname()} {gpu}" if gpu else "cpu", free_port(first_host) if rank == 0 else None)
        devices, ports = zip(*map(json.loads, context.allGather(json.dumps(own))), strict=True)
        place = Place(rank, count, "cuda:0" if gpu else "cpu", first_host, ports[0], backend_for(devices))
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), _VISIBLE: gpu}
        command, pickled = [sys.executable, "-P", "-c", _RUN_INPUT], cloudpickle.dumps(partial(work, place))
        if status := subprocess.run(command, input=pickled, stdout=2, env=environment).returncode:
            raise ChildProcessError(f"worker {rank} on {socket.gethostname()} ended with status {status}; see its log")
        return []

    spark.sparkContext.parallelize(range(count), count).barrier().mapPartitions(task).collect()


def _as_visible(device: str) -> str:
    """The value of CUDA_VISIBLE_DEVICES that leaves only this device, whose number counts among those visible now."""
    number = device.partition(":")[2]
    return os.environ[_VISIBLE].split(",")[int(number)] if number and os.environ.get(_VISIBLE) else number
