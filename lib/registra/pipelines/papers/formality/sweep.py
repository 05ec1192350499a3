"""The French paper's comparison of thresholds: its Table 2 and its Figures 3 to 5."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from registra.catalog import load_folder
from registra.errors import UsageError
from registra.lake.tables.records import EVALUATIONS
from registra.outputs import check_file, whole_file, whole_text
from registra.pipelines.job import Job
from registra.pipelines.training.self_train import Training, self_train

Curves = Mapping[tuple[str, str], Sequence[float]]
"""A value for each round, by data set and metric."""


def sweep_thresholds(job: Job, training: Training, output: Path) -> dict[str, Any]:
    """Self-train once for each threshold. No model becomes current."""
    files = [output / name for name in ("table-2.md", "figure-3.png", "figure-4.png", "figure-5.png")]
    for file in files:
        check_file(file)
    if not training.tests:
        raise UsageError("--sweep needs a test set: give --sample, or put some of the seed in the split `test`")
    chosen = training.options.threshold
    curves: dict[float, Curves] = {}
    for threshold in sorted({*training.options.sweep, chosen}):
        options = training.options.model_copy(update={"threshold": threshold})
        trained = self_train(job, replace(training, options=options), on_new_texts=True)
        curves[threshold] = _curves(job.lake.rows(EVALUATIONS, experiment=trained.name))
    classes = load_folder(trained.model.folder).classes
    sets = list(training.tests)
    last = curves[chosen]
    table = {
        name: {label: {m: last[name, f"{m}_{label}"][-1] for m in ("recall", "precision", "f1")} for label in classes}
        for name in sets
    }

    with whole_text(output / "table-2.md") as text:
        text.write(_markdown(table, classes))
    given = training.seed.train["label"].to_pylist() + training.seed.dev["label"].to_pylist()
    # Iteration 0 is the seed's classifier, which has been trained on no accepted segment.
    sizes = {t: _running(len(given), each["pool", "accepted"]) for t, each in curves.items()}
    by_class = {label: _running(given.count(label), last["pool", f"accepted_{label}"]) for label in classes}
    shares = {label: 100 * counts / sum(by_class.values()) for label, counts in by_class.items()}
    accuracies = {f"Accuracy on the {name} set": {t: c[name, "accuracy"] for t, c in curves.items()} for name in sets}
    _plot(accuracies, "Threshold", output / "figure-3.png")
    _plot({"Labelled segments": sizes}, "Threshold", output / "figure-4.png")
    _plot({f"Share of the labelled segments (%), threshold {chosen:g}": shares}, "Class", output / "figure-5.png")

    with job.tracker.run("threshold sweep", training.options.model_dump()) as run:
        job.mlflow_run_id = run.id
        for file in files:
            run.log_file(file)
    accuracy = {f"{t:g}": {name: each[name, "accuracy"][-1] for name in sets} for t, each in curves.items()}
    return {"accuracy": accuracy, "table_2": table, "files": files}


def _curves(rows: Sequence[Mapping[str, Any]]) -> Curves:
    curves = defaultdict(list)
    for row in sorted(rows, key=lambda row: row["step"]):
        curves[row["dataset"], row["metric"]].append(row["value"])
    return curves


def _running(start: int, added: Sequence[float]) -> np.ndarray:
    return np.cumsum([start, *added[:-1]])


def _markdown(table: Mapping[str, Mapping[str, Mapping[str, float]]], classes: Sequence[str]) -> str:
    columns = [(name, label) for name in table for label in classes]
    lines = [["", *(f"{name}: {label}" for name, label in columns)], ["---"] * (1 + len(columns))]
    lines += [[m, *(f"{table[name][label][m]:.2f}" for name, label in columns)] for m in ("recall", "precision", "f1")]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _plot(panels: Mapping[str, Mapping[Any, Any]], legend: str, path: Path) -> None:
    figure = Figure(figsize=(7, 3.5 * len(panels)), layout="constrained")
    for axes, (title, lines) in zip(figure.subplots(len(panels), squeeze=False)[:, 0], panels.items(), strict=True):
        for name, values in lines.items():
            axes.plot(values, marker="o", label=str(name))
        axes.set(title=title, xlabel="Iteration", xticks=range(max(map(len, lines.values()))))
        axes.legend(title=legend)
    with whole_file(path) as file:
        figure.savefig(file, format="png", dpi=120)
