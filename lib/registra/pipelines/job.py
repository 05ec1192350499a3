"""What every writing command runs inside: the lake's lease, Spark and MLflow on demand, and a row in `runs`."""

import logging
import secrets
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from registra.credentials import without_credentials
from registra.errors import UsageError
from registra.lake.lease import lease
from registra.lake.migration import migrate
from registra.lake.ownership import refuse_taken_names
from registra.lake.store import Lake
from registra.lake.tables.records import RUNS
from registra.settings import Settings
from registra.tracking.location import tracking_location

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from registra.lake.frames import Frames
    from registra.tracking.runs import Tracker

log = logging.getLogger(__name__)


class Job:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.lake = Lake(settings.lake)
        self.started_at = datetime.now(UTC)
        self.run_id = f"{self.started_at:%Y%m%dT%H%M%S}-{secrets.token_hex(3)}"
        self.counts: Counter[str] = Counter()
        self.timings: dict[str, float] = {}
        self.mlflow_run_id: str | None = None

    @cached_property
    def spark(self) -> "SparkSession":
        """Started on first use, so that a job with nothing to do needs none."""
        from registra.spark.executors import prepare_executors
        from registra.spark.session import spark_session

        spark = spark_session(self.settings.spark, s3=self.lake.uri.startswith(("s3://", "s3a://")))
        prepare_executors(spark, self.lake.uri)
        return spark

    @cached_property
    def frames(self) -> "Frames":
        from registra.lake.frames import Frames

        return Frames(self.spark, self.lake)

    @cached_property
    def tracker(self) -> "Tracker":
        from registra.tracking.runs import Tracker

        options = self.settings.tracking
        return Tracker(*tracking_location(options, self.lake.uri), options.experiment, self.lake.uri)

    def connect_mlflow(self) -> "Tracker":
        """For a job that would rather fail now than after its long work."""
        return self.tracker

    def summary(self) -> dict[str, Any]:
        """What this run added, and the rows that each table now has."""
        tables = {name: delta.count() for name, delta in self.lake.tables().items()}
        seconds = round((datetime.now(UTC) - self.started_at).total_seconds(), 1)
        return {"run_id": self.run_id, "lake": self.lake.uri, "new": self.counts, "tables": tables, "seconds": seconds}

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Time a step, and show the progress of its Spark tasks."""
        from registra.spark.progress import task_progress

        started = time.perf_counter()
        with task_progress(name):
            yield
        seconds = time.perf_counter() - started
        self.timings[name] = round(self.timings.get(name, 0) + seconds, 2)
        log.info("%s: %.1f s", name, seconds)


@contextmanager
def open_job(command: str, settings: Settings, existing: bool = False) -> Iterator[Job]:
    job = Job(settings)
    # Opening the tables refuses a lake from a newer release before anything touches it.
    if existing:
        Lake.existing(settings.lake)
    elif not job.lake.tables():
        refuse_taken_names(job.lake.files, job.lake.uri)
    # Spark would take them for a pattern, and delta-rs would panic.
    if job.lake.local and (refused := [mark for mark in "[]{}|\\" if mark in job.lake.uri]):
        raise UsageError(f"a lake's path cannot hold {' or '.join(refused)}, as {job.lake.uri} does: choose another")
    with lease(job.lake):
        try:
            migrate(job)
            yield job
        except BaseException as error:
            try:
                _record(job, command, error)
            except Exception:  # A full disk, say: the first error is the one to report.
                log.debug("could not record the failed run", exc_info=True)
            raise
        _record(job, command, None)


def _record(job: Job, command: str, error: BaseException | None) -> None:
    # Spark's properties and the tracking URI can hold passwords in any form.
    settings = job.settings.model_dump_json(exclude={"spark": {"conf"}, "tracking": {"uri"}})
    row = {
        "run_id": job.run_id,
        "command": command,
        "status": "failed" if error else "succeeded",
        "error": without_credentials(str(error) or type(error).__name__)[:2000] if error else None,
        "started_at": job.started_at,
        "finished_at": datetime.now(UTC),
        "settings": without_credentials(settings),
        "counts": dict(job.counts),
        "timings": job.timings,
        "table_versions": {name: delta.version() for name, delta in job.lake.tables().items()},
        "mlflow_run_id": job.mlflow_run_id,
        "release": version("registra"),
    }
    job.lake.append_rows(RUNS, [row])
