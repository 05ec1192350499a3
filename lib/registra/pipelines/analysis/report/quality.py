"""How far the labels can be trusted: self-training's rounds, confusion, calibration and confidence."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import pyarrow as pa

from registra.lake.categories import category
from registra.lake.dev_sets import dev_set
from registra.lake.store import Lake
from registra.lake.tables.records import EVALUATIONS, MODELS
from registra.learning.method import method_of
from registra.learning.model import Classifier, Prediction
from registra.learning.task import UNDETERMINED, Task
from registra.pipelines.analysis.report.legend import Legend, in_order

BINS = 10
_DEV_TEXTS = 2000


@dataclass(frozen=True)
class Rounds:
    task: Task
    numbers: list[int]
    accuracy: dict[str, list[float]]
    """By the set that it was measured on."""
    accepted: list[Counter[str | None]]
    dropped: list[int]
    gave_labels: bool
    """Whether this self-training made the model that labelled the corpus."""

    @property
    def legend(self) -> Legend:
        return Legend(sum(self.accepted, Counter()), self.task)

    @property
    def has_shipped_pages(self) -> bool:
        return bool(method_of(self.task).labelled_pages())


@dataclass(frozen=True)
class Agreement:
    task: Task
    on_own_texts: bool
    """Whether it was measured on the lake's dev set, or else on the shipped web passages."""
    size: int
    accuracy: float
    confusion: dict[str, Counter[str]]
    """The answers for each given label."""
    calibration: list[tuple[float, float, int]]
    """For each tenth of confidence that has answers: their mean confidence, the share that are right, their number."""
    calibration_error: float

    @property
    def labels(self) -> list[str]:
        return in_order(set(self.confusion).union(*self.confusion.values()), self.task)


def self_training(lake: Lake, task: Task, version: str | None) -> Rounds | None:
    """That which made this model, or else the latest."""
    trained = [row for row in lake.rows(MODELS, task=task.name) if row["training"]]
    if not trained:
        return None
    chosen = max(trained, key=lambda row: (row["model_version"] == version, row["created_at"]))
    name = f"{chosen['training']}-{chosen['pool_batch']}"
    figures: dict[int, dict[tuple[str, str], float]] = defaultdict(dict)
    for row in sorted(lake.rows(EVALUATIONS, experiment=name), key=lambda row: row["step"]):
        figures[int(row["step"])][row["dataset"], row["metric"]] = row["value"]
    if not (rounds := list(figures.values())):
        return None
    curves = {"dev": ("pool", "dev_accuracy"), "test": ("test", "accuracy"), "sample": ("sample", "accuracy")}
    return Rounds(
        task,
        list(figures),
        {set_: [each[key] for each in rounds] for set_, key in curves.items() if key in rounds[0]},
        [
            Counter({name.removeprefix("accepted_"): int(n) for (_, name), n in each.items() if "accepted_" in name})
            for each in rounds
        ],
        [number for number, each in figures.items() if not each["pool", "kept"]],
        chosen["model_version"] == version,
    )


def dev_agreement(lake: Lake, task: Task, model: Classifier) -> Agreement | None:
    """Where a text has several labels, an answer is right if it is one of them."""
    if not (dev := _dev_texts(lake, task.name)):
        shipped = method_of(task).shipped_answers(model)
        return agreement(task, *shipped, on_own_texts=False) if shipped else None
    answers = model.classify(dev)
    rows = dev["labels"].to_pylist() if "labels" in dev.column_names else [[one] for one in dev["label"].to_pylist()]
    given = [
        answer.label if answer.label in labels else next(iter(labels), UNDETERMINED)
        for answer, labels in zip(answers, rows, strict=True)
    ]
    return agreement(task, given, answers, on_own_texts=True)


def agreement(task: Task, given: Sequence[str], answers: Sequence[Prediction], on_own_texts: bool) -> Agreement:
    """Calibration is over the answers that name a class."""
    confusion: dict[str, Counter[str]] = defaultdict(Counter)
    bins = defaultdict(list)
    for label, answer in zip(given, answers, strict=True):
        confusion[label][answer.label] += 1
        if answer.labels and answer.confidence is not None:
            bins[min(int(answer.confidence * BINS), BINS - 1)].append((answer.confidence, answer.label == label))
    calibration = [
        (fmean(sure for sure, _ in found), fmean(right for _, right in found), len(found))
        for _, found in sorted(bins.items())
    ]
    error = sum(abs(sure - right) * n for sure, right, n in calibration) / max(1, sum(map(len, bins.values())))
    accuracy = sum(answered[label] for label, answered in confusion.items()) / len(given)
    return Agreement(task, on_own_texts, len(given), accuracy, dict(confusion), calibration, error)


def confidences(lake: Lake, task: Task) -> list[Counter[str | None]]:
    """The corpus's documents by label, in each tenth of confidence."""
    confidence = task.column("confidence")
    tenth_of = f"least(floor({confidence} * {BINS}), {BINS - 1})::INT"
    query = f"SELECT {tenth_of}, {category(lake, task)}, count(*) FROM corpus WHERE {confidence} >= 0 GROUP BY ALL"
    counts: list[Counter[str | None]] = [Counter() for _ in range(BINS)]
    for tenth, label, count in zip(*lake.sql(query).to_pydict().values(), strict=True):
        counts[tenth][label] = count
    return counts


def _dev_texts(lake: Lake, task: str) -> pa.Table | None:
    """Evenly from all of the table, which may be sorted by language or label."""
    texts = dev_set(lake, task)
    return texts.take(list(range(0, len(texts), math.ceil(len(texts) / _DEV_TEXTS)))) if texts else None
