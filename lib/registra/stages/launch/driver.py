"""Training a job in the driver, or data-parallel on Spark's executors."""

import re
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake
from pyspark.sql import SparkSession

from registra.errors import RegistraError, UsageError
from registra.learning.devices import choose_device
from registra.learning.job import Job
from registra.learning.launcher import Report, Trained, collect, digest, log_metrics, train
from registra.learning.options import TrainingOptions
from registra.sources.streams import filesystem
from registra.spark.gpus import shared_gpus
from registra.spark.session import TASK_GPUS, is_local
from registra.stages.launch.channel import Address, Event, listen
from registra.stages.launch.processes import run_processes
from registra.stages.launch.worker import Snapshot, work

_IGNORE_SSL = "pytorch.spark.distributor.ignoreSsl"
_CLEAN_UP_SECONDS = 10


def launch(
    spark: SparkSession | None,
    job: Job,
    rows: pa.Table,
    options: TrainingOptions,
    report: Report = log_metrics,
    device: str = "auto",
) -> Trained:
    """`report` is called here on the driver, in this thread, wherever training runs.

    `device` is for the driver, and for the workers of a local master."""
    if spark is None or options.workers == 0:
        return train(job, rows, options, report, str(choose_device(device)))
    if not options.checkpoints:
        raise UsageError("training on executors needs storage that they share: give --lake or training.checkpoints")
    check_cluster(spark, options)
    gpus = shared_gpus(spark, device)
    # Executors have working folders of their own.
    folder = options.checkpoints if "://" in options.checkpoints else filesystem(options.checkpoints)[1]
    options = options.model_copy(update={"checkpoints": folder})
    with _pinned(rows, folder) as snapshot:
        return collect(job, _distribute(spark, job, snapshot, options, report, gpus))


def check_cluster(spark: SparkSession, options: TrainingOptions) -> None:
    """Refuse a cluster that cannot start all workers at once."""
    conf = spark.sparkContext.getConf()

    def is_on(setting: str) -> bool:
        return conf.get(setting, "false").lower() == "true"

    if is_on("spark.dynamicAllocation.enabled"):
        raise UsageError(
            "training on executors starts all workers at once, which Spark cannot do under dynamic allocation: "
            "set spark.dynamicAllocation.enabled=false, or training.workers=0"
        )
    if is_on("spark.ssl.enabled") and not is_on(_IGNORE_SSL):
        raise UsageError(
            "spark.ssl.enabled is set, but torch's traffic between workers is not encrypted: "
            f"accept that with {_IGNORE_SSL}=true, or set training.workers=0"
        )
    gpus_per_task = conf.get(TASK_GPUS, "0")
    if gpus_per_task not in ("0", "1"):
        raise UsageError(f"a training worker takes one whole GPU, but {TASK_GPUS} is {gpus_per_task}: set it to 1")
    deadline = time.monotonic() + (0 if is_local(spark) else options.executor_wait_seconds)
    while _slots(spark) < options.workers and time.monotonic() < deadline:
        time.sleep(0.5)
    if (slots := _slots(spark)) < options.workers:
        raise UsageError(
            f"training.workers is {options.workers}, but Spark can run {slots} at once: lower it, or add executors"
        )


def _slots(spark: SparkSession) -> int:
    """The count that Spark's own barrier check uses, which Python's API leaves out."""
    context = spark.sparkContext._jsc.sc()
    return int(context.maxNumConcurrentTasks(context.resourceProfileManager().defaultResourceProfile()))


@contextmanager
def _pinned(rows: pa.Table, folder: str) -> Iterator[Snapshot]:
    """The rows become a Delta table for the length of the run."""
    # Named by content, so that a resumed run clears away what a killed one left.
    uri = f"{folder.rstrip('/')}/rows-{digest(rows)}"
    write_deltalake(uri, rows, mode="overwrite")
    try:
        yield Snapshot(uri, DeltaTable(uri).version())
    finally:
        store, path = filesystem(uri)
        store.rm(path, recursive=True)


def _distribute(
    spark: SparkSession, job: Job, rows: Snapshot, options: TrainingOptions, report: Report, gpus: list[str]
) -> str:
    """Spark's job can hang when a worker dies, so it runs in a thread while this one listens to the workers."""
    context, job_group = spark.sparkContext, f"training-{uuid.uuid4().hex}"
    host = context.getConf().get("spark.driver.host", "localhost")
    events: SimpleQueue[Event] = SimpleQueue()

    def run(driver: Address) -> None:
        context.setJobGroup(job_group, f"Train {type(job).__name__}", interruptOnCancel=True)
        try:
            run_processes(spark, options.workers, gpus, partial(work, job, rows, options, driver))
        except Exception as error:
            events.put({"error": f"the workers did not run: {_root_cause(error)}"})

    bind_host = context.getConf().get("spark.driver.bindAddress", host)
    with listen(bind_host, host, events) as driver:
        thread = threading.Thread(target=run, args=(driver,), daemon=True)
        thread.start()
        try:
            while "metrics" in (event := events.get()):
                report(event["metrics"], event["step"])
            if "checkpoint" in event:
                thread.join(_CLEAN_UP_SECONDS)
        finally:
            context.cancelJobGroup(job_group)
    thread.join(_CLEAN_UP_SECONDS)
    if "error" in event:
        raise RegistraError(f"{event['error']}. The same command resumes from the last checkpoint")
    return str(event["checkpoint"])


def _root_cause(error: Exception) -> str:
    """The line that matters in Spark's pages of nested tracebacks, which its log holds in full."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    causes = [line for line in lines if re.match(r"\w+Error: ", line)]
    return (causes or lines or [type(error).__name__])[0][:500]
