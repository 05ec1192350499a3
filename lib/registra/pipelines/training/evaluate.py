"""`evaluate NAME`: measuring a classifier on labelled texts, and recording the scores."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from registra.errors import RegistraError
from registra.lake.models import StoredModel
from registra.lake.store import Lake
from registra.learning.examples import Example, as_table
from registra.learning.method import method_of
from registra.learning.model import Classifier
from registra.pipelines.choosing import choose_model, load_here
from registra.pipelines.evaluations import record_figures
from registra.pipelines.training.keeping import Tracked, tracked_in_lake
from registra.settings import Settings

Measure = Callable[[Classifier, pa.Table], dict[str, Any]]


def evaluate_task(
    name: str,
    paths: Sequence[str],
    split: str | None,
    choice: str,
    settings: Settings,
    record: bool = True,
    measure: Measure | None = None,
) -> dict[str, Any]:
    """`split` picks the files of a folder, or the rows of a file. `measure` takes the place of the task's scores."""
    if settings.lake:
        Lake.existing(settings.lake)
    stored = choose_model(choice, name, settings)
    method = method_of(stored.task)
    examples = method.read(paths, split or "dev")
    if split and "split" in method.columns:
        examples = [each for each in examples if each.split == split or each.source not in paths]
    if not examples:
        raise RegistraError(f"{paths[0]} has no text whose split is {split}: leave out --split to measure on all")
    model = load_here(stored, settings)
    method.check_labels(examples, model.classes)
    texts = as_table(examples, settings.language)
    scores = (measure or method.scores)(model, texts)

    if record:
        command = f"evaluate {stored.task.name}"
        parameters = {"model_version": stored.version, "corpus": list(paths), "split": split}
        with tracked_in_lake(command, settings, parameters) as tracked:
            if tracked:
                record_scores(tracked, command, stored, texts, scores)
    # Scores that come in groups count their texts themselves.
    printed = rounded(scores) if "labels" in scores else counts_of(examples) | scores
    return {"model_version": stored.version, **printed}


def record_scores(
    tracked: Tracked, experiment: str, model: StoredModel, texts: pa.Table, scores: Mapping[str, Any]
) -> None:
    subject = {"task": model.task.name, "experiment": experiment, "model_version": model.version}
    subject |= {"mlflow_run_id": tracked.run.id, "dataset": dataset_name(texts)}
    figures = dict(_figures(scores))
    record_figures(tracked.job, [subject | row for row in figures.values()])
    tracked.run.log_metrics({name: row["value"] for name, row in figures.items()})


def dataset_name(texts: pa.Table) -> str:
    return ", ".join(texts["source"].unique().to_pylist())


def counts_of(examples: Sequence[Example]) -> dict[str, Any]:
    labels = Counter(label for each in examples for label in each.labels)
    return {"texts": len(examples), "labels": dict(sorted(labels.items()))}


def rounded(scores: Any) -> Any:
    if isinstance(scores, Mapping):
        return {name: rounded(value) for name, value in scores.items()}
    return round(scores, 4) if isinstance(scores, float) else scores


def _figures(scores: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each figure's name in MLflow, and its row in `evaluations`. The group `labels` holds each label's F1."""
    for group, found in scores.items():
        if isinstance(found, float):
            yield group, {"metric": group, "value": found}
        elif isinstance(found, Mapping):
            for name, value in found.items():
                place = {"label": name, "metric": "f1"} if group == "labels" else {"setting": group, "metric": name}
                yield f"{group}_{name}", place | {"value": value}
