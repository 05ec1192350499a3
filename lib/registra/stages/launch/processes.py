"""One process for each task of a barrier stage.

TorchDistributor does this too, but its log relay and torchrun's rendezvous always listen on every interface."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence

from pyspark import BarrierTaskContext, cloudpickle
from pyspark.sql import SparkSession

from registra.spark.session import is_local

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_RUN_INPUT = "import pickle, sys; pickle.load(sys.stdin.buffer)()"


def run_processes(spark: SparkSession, count: int, gpu: bool, work: Callable[[], None]) -> None:
    """Each process sees RANK, WORLD_SIZE, MASTER_ADDR, MASTER_PORT, and one GPU or none.

    Spark reuses its own Python workers, so one that trained would keep hold of its GPU."""
    shared_gpus = driver_gpus(spark)

    def task(_: object) -> list[None]:
        context = BarrierTaskContext.get()
        rank, first_host = context.partitionId(), context.getTaskInfos()[0].address.split(":")[0]
        environment = os.environ | {
            "RANK": str(rank),
            "WORLD_SIZE": str(count),
            "MASTER_ADDR": first_host,
            "MASTER_PORT": context.allGather(_free_port(first_host) if rank == 0 else "")[0],
            "PYTHONPATH": os.pathsep.join(sys.path),
            _VISIBLE: _own_gpu(context, shared_gpus) if gpu else "",
        }
        command = [sys.executable, "-P", "-c", _RUN_INPUT]
        if status := subprocess.run(command, input=cloudpickle.dumps(work), stdout=2, env=environment).returncode:
            raise ChildProcessError(f"worker {rank} on {socket.gethostname()} ended with status {status}; see its log")
        return []

    spark.sparkContext.parallelize(range(count), count).barrier().mapPartitions(task).collect()


def driver_gpus(spark: SparkSession) -> list[str]:
    """Under a local master, tasks are given no GPUs and share out the driver's."""
    gpus = spark.sparkContext.resources.get("gpu")
    return gpus.addresses if gpus and is_local(spark) else []


def _own_gpu(context: BarrierTaskContext, shared_gpus: Sequence[str]) -> str:
    """Spark's address counts among the GPUs that the executor sees."""
    address = shared_gpus[context.partitionId()] if shared_gpus else context.resources()["gpu"].addresses[0]
    return os.environ[_VISIBLE].split(",")[int(address)] if os.environ.get(_VISIBLE) else address


def _free_port(host: str) -> str:
    with socket.create_server((host, 0)) as server:
        return str(server.getsockname()[1])
