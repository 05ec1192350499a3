"""The experiments of Laippala et al. (2019), each repeat a Spark task."""

import tempfile
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

from registra.errors import UsageError
from registra.pipelines.evaluations import record_figures
from registra.pipelines.job import Job
from registra.pipelines.papers.register.cnn import auc_rows, log_texts
from registra.pipelines.training.evaluate import dataset_name
from registra.register.cnn.data import Splits
from registra.register.cnn.experiment import Score, Study, prepare_study, run_trial, trials
from registra.register.cnn.results import as_markdown, curves, draw, table
from registra.register.cnn.vectors import read_aligned, vector_files
from registra.spark.gpus import task_device
from registra.tracking.runs import Run

EXPERIMENT = "register paper"


def reproduce(job: Job, splits: Mapping[str, Splits], vectors_folder: Path, figure: Path | None) -> str:
    """`splits` holds the source language, then the target. Returns Table 2 as Markdown."""
    for language, split in splits.items():
        for texts in (split.train, split.test):
            if others := sorted(set(texts["language"].to_pylist()) - {language}):
                raise UsageError(f"{dataset_name(texts)} has texts in {others[0]}, not {language}: set --languages")
    options, seed = job.settings.cnn, job.settings.seed
    files = vector_files(vectors_folder, required=splits)
    vectors = read_aligned({language: files[language] for language in splits}, options.vocabulary)
    study = prepare_study(splits, vectors, options, seed)

    with job.tracker.run(EXPERIMENT, {"cnn": options.model_dump(), "seed": seed, "languages": list(splits)}) as run:
        job.mlflow_run_id = run.id
        for language, split in splits.items():
            log_texts(run, split.train, f"trained_on_{language}")
            log_texts(run, split.test, f"tested_on_{language}")
        with job.step("trials"):
            scores = _run_trials(job, study)
        _record_scores(job, splits, scores)
        return _publish(job, run, study, scores, figure)


def _run_trials(job: Job, study: Study) -> list[Score]:
    context, work = job.spark.sparkContext, list(trials(study))
    job.counts["trials"] = len(work)
    shared = context.broadcast(study)
    try:
        tasks = context.parallelize(work, len(work))
        return tasks.flatMap(lambda trial: run_trial(shared.value, trial, task_device())).collect()
    finally:
        shared.destroy()


def _record_scores(job: Job, splits: Mapping[str, Splits], scores: Sequence[Score]) -> None:
    rows = (
        auc_rows(
            score.auc,
            experiment=EXPERIMENT,
            setting=score.setting,
            dataset=dataset_name(splits[score.tested_on].test),
            repeat=score.trial.repeat,
            step=score.trial.share,
            mlflow_run_id=job.mlflow_run_id,
        )
        for score in scores
    )
    record_figures(job, chain.from_iterable(rows))


def _publish(job: Job, run: Run, study: Study, scores: Sequence[Score], figure: Path | None) -> str:
    """A child run for each column of Table 2; two of them hold the curves of Figure 2, by percentage."""
    columns, lines = table(study, scores), curves(study, scores)
    for setting, summary in columns.items():
        with job.tracker.run(setting, parent=run) as child:
            child.log_metrics({f"auc_{name}": value for name, value in summary.auc.items()})
            for share, point in lines.get(setting, {}).items():
                child.log_metrics({"curve_auc": point.auc["average"]}, round(100 * share))
    markdown = as_markdown(columns)
    with tempfile.TemporaryDirectory() as scratch:
        (written := Path(scratch, "table-2.md")).write_text(markdown, encoding="utf-8")
        draw(study, lines, drawn := Path(scratch, "figure-2.png"))
        run.log_file(written)
        run.log_file(drawn)
    if figure:
        draw(study, lines, figure)
    return markdown
