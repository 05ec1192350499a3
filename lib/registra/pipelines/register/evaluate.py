"""Measuring a register model, and recording the scores."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from registra.errors import UsageError
from registra.lake.store import Lake
from registra.pipelines.choosing import choose_model, load_here
from registra.pipelines.evaluations import record_figures
from registra.pipelines.job import Job, open_job
from registra.register.cascade import Cascade
from registra.register.corpora import read_corpus
from registra.register.evaluation import Scores, evaluate, score
from registra.settings import Settings

if TYPE_CHECKING:
    from registra.tracking.runs import Run

_SHARES = (0, 0.1, 0.2, 0.33, 0.4, 0.5, 0.75, 1)


def evaluate_register(paths: Sequence[str], split: str, choice: str, curve: bool, settings: Settings) -> dict[str, Any]:
    if settings.lake:
        Lake.existing(settings.lake)
    corpus = read_corpus(paths, split)
    points: dict[str, Any] = {}
    stored = choose_model(choice, "register", settings)
    model = load_here(stored, settings)
    if not curve:
        scores = evaluate(model, corpus)
    elif isinstance(model, Cascade):
        scores, points = _with_curve(model, corpus)
    else:
        raise UsageError(f"--curve is for a cascade, and {choice} is a {model.kind} model")
    if settings.lake:
        parameters = {"model_version": stored.version, "corpus": list(paths), "split": split}
        with open_job("evaluate register", settings) as job, job.tracker.run("evaluate register", parameters) as run:
            job.mlflow_run_id = run.id
            record_scores(job, run, "evaluate register", stored.version, corpus, scores)
    return {"model_version": stored.version, **rounded(scores), **points}


def record_scores(
    job: Job, run: "Run", experiment: str, version: str, corpus: pa.Table, scores: Mapping[str, Scores]
) -> None:
    """In `evaluations`, `setting` is the language or `mean`, and is null for the F1 of one label."""
    shared = {"task": "register", "experiment": experiment, "model_version": version}
    shared |= {"mlflow_run_id": run.id, "dataset": ", ".join(corpus["source"].unique().to_pylist())}
    rows = [
        {"label": name, "metric": "f1", "value": value}
        if group == "labels"
        else {"setting": group, "metric": name, "value": value}
        for group, found in scores.items()
        for name, value in found.items()
    ]
    record_figures(job, [shared | row for row in rows])
    run.log_metrics({f"{group}_{name}": value for group, found in scores.items() for name, value in found.items()})


def rounded(scores: Mapping[str, Scores]) -> dict[str, Scores]:
    return {group: {name: round(value, 4) for name, value in found.items()} for group, found in scores.items()}


def _with_curve(model: Cascade, corpus: pa.Table) -> tuple[dict[str, Scores], dict[str, Any]]:
    (_, own), *others = model.at_shares(corpus, (model.share, *_SHARES))
    points = [
        {"cascade_share": share, "sent": round(sent.mean(), 4), "f1": round(score(answers, corpus)["mean"]["f1"], 4)}
        for share, (sent, answers) in zip(_SHARES, others, strict=True)
    ]
    return score(own, corpus), {"curve": points}
