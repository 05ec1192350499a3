"""The training launcher as a job uses it: checkpoints in the lake, metrics in MLflow, Spark only for workers."""

from collections.abc import Mapping

import pyarrow as pa

from registra.learning.job import Job as TrainingJob
from registra.learning.launcher import Trained, log_metrics
from registra.pipelines.job import Job
from registra.stages.launch import launch
from registra.tracking.runs import Run


def launch_tracked(job: Job, run: Run, training: TrainingJob, rows: pa.Table, device: str = "auto") -> Trained:
    def report(metrics: Mapping[str, float], step: int) -> None:
        log_metrics(metrics, step)
        run.log_metrics(metrics, step)

    options = job.settings.training
    options = options.model_copy(update={"checkpoints": options.checkpoints or job.lake.path("_checkpoints")})
    return launch(job.spark if options.workers else None, training, rows, options, report, device)
