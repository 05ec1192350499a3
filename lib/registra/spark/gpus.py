"""Which GPUs Spark's tasks use: on a cluster the one that Spark gives each, and under a local master the machine's."""

import logging
from functools import cache
from importlib.util import find_spec

from pyspark import TaskContext
from pyspark.sql import SparkSession

from registra.spark.seats import Seat, seat
from registra.spark.session import TASK_GPUS, is_local

log = logging.getLogger(__name__)

# An allowance for CUDA's own memory, and for a batch of 32,768 tokens in a large encoder.
_WORKING_BYTES = 3 << 30


def task_device() -> str:
    """The GPU that Spark gave this task, if any."""
    context = TaskContext.get()
    gpu = context.resources().get("gpu") if context else None
    return f"cuda:{gpu.addresses[0]}" if gpu and gpu.addresses else "cpu"


def shared_gpus(spark: SparkSession, device: str) -> list[str]:
    """The GPUs that all tasks share, since a local master gives them none. A cluster has no such GPUs."""
    if not is_local(spark):
        if not spark.sparkContext.getConf().contains(TASK_GPUS):
            _say_once(f"the executors compute on CPUs, since Spark gives tasks no GPU: {TASK_GPUS} is not set")
        return []
    from registra.learning.devices import choose_devices

    gpus = [each for each in choose_devices(device) if each != "cpu"]
    given = spark.sparkContext.resources.get("gpu")
    return [gpu for gpu in gpus if not given or gpu.removeprefix("cuda:") in given.addresses]


def seats_for(spark: SparkSession, device: str, model_bytes: int) -> tuple[Seat, ...]:
    """As many on each shared GPU as its free memory holds, with the GPUs taking turns."""
    # An installed classifier can read its safetensors without torch.
    if not find_spec("torch") or not (gpus := shared_gpus(spark, device)):
        return ()
    import torch

    # Weights that are stored in bf16 take twice their size on a card that computes in float32.
    needed = _WORKING_BYTES + 2 * model_bytes
    room = {gpu: max(1, torch.cuda.mem_get_info(gpu)[0] // needed) for gpu in gpus}
    cores = spark.sparkContext.defaultParallelism
    seats = [seat(gpu, number) for number in range(cores) for gpu in gpus if number < room[gpu]][:cores]
    _say_once(f"scoring on {', '.join(gpus)} with up to {len(seats)} process(es)")
    return tuple(seats)


@cache
def _say_once(message: str) -> None:
    log.info(message)
