"""How far the labels can be trusted: self-training's rounds, confusion, calibration and confidence."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import pyarrow as pa
import pyarrow.compute as pc

from registra.catalog import load_folder
from registra.formality import passages
from registra.formality.inputs import Inputs
from registra.formality.model import FormalityModel
from registra.lake.dev_sets import dev_set
from registra.lake.models import StoredModel
from registra.lake.store import Lake
from registra.lake.tables.records import EVALUATIONS, MODELS
from registra.learning.model import Classifier, Prediction, read_manifest
from registra.learning.task import UNDETERMINED
from registra.pipelines.analysis.report.legend import Legend, place_of
from registra.register.scheme import MAIN
from registra.shipped import SHIPPED

BINS = 10
_DEV_TEXTS = 2000


@dataclass(frozen=True)
class Rounds:
    numbers: list[int]
    accuracy: dict[str, list[float]]
    """By the set that it was measured on."""
    accepted: list[Counter[str | None]]
    dropped: list[int]
    gave_labels: bool
    """Whether this self-training made the model that labelled the corpus."""

    @property
    def legend(self) -> Legend:
        return Legend("formality", sum(self.accepted, Counter()))


@dataclass(frozen=True)
class Agreement:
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
        return sorted(set(self.confusion).union(*self.confusion.values()), key=place_of)


def self_training(lake: Lake, version: str) -> Rounds | None:
    """That which made this model, or else the latest."""
    trained = [row for row in lake.rows(MODELS, task="formality") if row["training"]]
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
        list(figures),
        {set_: [each[key] for each in rounds] for set_, key in curves.items() if key in rounds[0]},
        [
            Counter({name.removeprefix("accepted_"): int(n) for (_, name), n in each.items() if "accepted_" in name})
            for each in rounds
        ],
        [number for number, each in figures.items() if not each["pool", "kept"]],
        chosen["model_version"] == version,
    )


def formality_agreement(lake: Lake, model: FormalityModel) -> Agreement | None:
    if dev := _dev_texts(lake, "formality"):
        return agreement(dev["label"].to_pylist(), model.classify(dev), on_own_texts=True)
    shipped = SHIPPED / "formality"
    if set(model.classes) != passages.CLASSES or model.inputs.version != Inputs.load(shipped).version:
        return None
    dev = passages.load_rows(shipped).filter(pc.field("split") == "dev")
    return agreement(dev["label"].to_pylist(), model.network.classify(dev), on_own_texts=False)


def register_agreement(lake: Lake, stored: StoredModel) -> Agreement | None:
    """An answer is right if it is one of the text's main registers."""
    # The other kinds need torch, and read one or two texts a second on a CPU.
    if read_manifest(stored.folder)["kind"] != "register-fast" or not (dev := _dev_texts(lake, "register")):
        return None
    model = load_folder(stored.folder)
    assert isinstance(model, Classifier)
    answers = model.classify(dev)
    given = [
        answer.label if answer.label in labels else next((code for code in labels if code in MAIN), UNDETERMINED)
        for answer, labels in zip(answers, dev["labels"].to_pylist(), strict=True)
    ]
    return agreement(given, answers, on_own_texts=True)


def agreement(given: Sequence[str], answers: Sequence[Prediction], on_own_texts: bool) -> Agreement:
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
    return Agreement(on_own_texts, len(given), accuracy, dict(confusion), calibration, error)


def confidences(lake: Lake, task: str) -> list[Counter[str | None]]:
    """The corpus's documents by label, in each tenth of confidence."""
    query = f"""SELECT least(floor({task}_confidence * {BINS}), {BINS - 1})::INT, {task}, count(*) FROM corpus
        WHERE {task}_confidence BETWEEN 0 AND 1 GROUP BY ALL"""
    counts: list[Counter[str | None]] = [Counter() for _ in range(BINS)]
    for tenth, label, count in zip(*lake.sql(query).to_pydict().values(), strict=True):
        counts[tenth][label] = count
    return counts


def _dev_texts(lake: Lake, task: str) -> pa.Table | None:
    """Evenly from all of the table, which may be sorted by language or label."""
    texts = dev_set(lake, task)
    return texts.take(list(range(0, len(texts), math.ceil(len(texts) / _DEV_TEXTS)))) if texts else None
