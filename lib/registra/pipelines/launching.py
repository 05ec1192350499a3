"""The training launcher as a job uses it: checkpoints in the lake, metrics in MLflow, Spark only for workers."""

from collections.abc import Mapping

import pyarrow as pa

from registra.learning.job import Job as TrainingJob
from registra.learning.launcher import Trained, log_metrics
from registra.pipelines.job import Job
from registra.stages.launch import launch
from registra.tracking.runs import Run


def launch_tracked(job: Job, run: Run, training: TrainingJob, rows: pa.Table, device: str = "auto") -> Trained:
    reported: dict[str, float] = {}

    def report(metrics: Mapping[str, float], step: int) -> None:
        log_metrics(metrics, step)
        run.log_metrics(metrics, step)
        reported.update(metrics)

    options = job.settings.training
    options = options.model_copy(update={"checkpoints": options.checkpoints or job.lake.path("_checkpoints")})
    trained = launch(job.spark if options.workers else None, training, rows, options, report, device)
    # MLflow shows the highest step, so the scores of an earlier epoch that was kept go after the last one.
    run.log_metrics(
        {name: kept for name, kept in trained.metrics.items() if reported.get(name) != kept}, trained.steps + 1
    )
    return trained
