"""The one self-training loop (Lecorvé et al. 2019, section 3), for any classifier and any label set.

Examples are tables with `id`, `label`, `weight`, `given` (false for the loop's own labels) and the model's columns.
A model that gives several labels a text learns from `labels`."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol
from zlib import crc32

import numpy as np
import pyarrow as pa

from registra.learning.metrics import accuracy
from registra.learning.model import Classifier
from registra.learning.options import SelfTrainingOptions

Learner = Callable[[pa.Table, pa.Table, int], Classifier]
Metrics = Mapping[str, float]

LEAST_SHARE = 0.05


class Pool(Protocol):
    """The unlabelled texts."""

    def accept(self, model: Classifier, number: int) -> Mapping[str, int]:
        """Score the texts that no earlier round accepted, keep those within `quota`, and count them by label."""

    def sample(self, before: int) -> pa.Table:
        """`id`, `label`, `labels` and the model's columns for a capped sample of each class accepted so far."""


@dataclass(frozen=True)
class Round:
    number: int
    model: Classifier
    train: pa.Table
    metrics: Metrics
    """`dev_accuracy`, `kept` (0 or 1), `accepted`, and `accepted_LABEL` for each class."""


def self_train(
    train: pa.Table,
    dev: pa.Table,
    pool: Pool,
    fit: Learner,
    options: SelfTrainingOptions,
    seed: int,
    done: Sequence[Metrics] = (),
) -> Iterator[Round]:
    """The rounds after those that are `done`. The result is the last round that was kept."""
    history = list(done)
    while not is_finished(history, options):
        number = len(history) + 1
        examples, held_out = _add_own_labels(train, dev, pool.sample(number), options) if history else (train, dev)
        model = fit(examples, held_out, seed)
        score = accuracy(model, held_out)
        allowed = options.tolerance * math.sqrt(score * (1 - score) / held_out.num_rows)
        kept = not (options.guard and history and score + allowed < history[-1]["dev_accuracy"])
        accepted = pool.accept(model, number) if kept else {}
        metrics = {"dev_accuracy": score, "kept": float(kept), "accepted": sum(accepted.values())}
        history.append(metrics | {f"accepted_{label}": accepted.get(label, 0) for label in model.classes})
        yield Round(number, model, examples, history[-1])


def quota(confident: Mapping[str, int], classes: Sequence[str], options: SelfTrainingOptions) -> int:
    """How many of its confident texts each class may add. A class that the pool lacks does not stop the others."""
    counts = [confident.get(label, 0) for label in classes]
    return max(min(counts), math.ceil(max(counts) * LEAST_SHARE)) if options.balanced else max(counts)


def is_finished(history: Sequence[Metrics], options: SelfTrainingOptions) -> bool:
    if not history:
        return False
    scores = [metrics["dev_accuracy"] for metrics in history]
    stalled = options.patience is not None and len(scores) - 1 - scores.index(max(scores)) >= options.patience
    return len(history) >= options.rounds or not history[-1]["accepted"] or stalled


def _add_own_labels(
    train: pa.Table, dev: pa.Table, own: pa.Table, options: SelfTrainingOptions
) -> tuple[pa.Table, pa.Table]:
    weight = 1.0
    if options.own_weight is not None:
        weight = min(1.0, options.own_weight * float(train["weight"].to_numpy().sum()) / max(1, own.num_rows))
    own = own.append_column("weight", [np.full(own.num_rows, weight)])
    own = own.append_column("given", [np.zeros(own.num_rows, bool)]).select(train.column_names).cast(train.schema)
    # By id, so that a text stays on its side from round to round.
    for_dev = np.array([crc32(name.encode()) / 2**32 < options.dev_share for name in own["id"].to_pylist()], bool)
    return pa.concat_tables([train, own.filter(~for_dev)]), pa.concat_tables([dev, own.filter(for_dev)])


class MemoryPool:
    """A pool that fits in one table, with `id` and the model's columns."""

    def __init__(self, texts: pa.Table, options: SelfTrainingOptions) -> None:
        self.texts, self.options = texts, options
        self.accepted: dict[int, list[str]] = {}

    def accept(self, model: Classifier, number: int) -> Mapping[str, int]:
        confident = [
            (-prediction.confidence, row, prediction.labels)
            for row, prediction in enumerate(model.classify(self.texts))
            if row not in self.accepted and prediction.labels and prediction.confidence is not None
            if prediction.confidence >= self.options.threshold
        ]
        limit = quota(Counter(labels[0] for _, _, labels in confident), model.classes, self.options)
        taken = _first_of_each([(row, labels) for _, row, labels in sorted(confident)], limit)
        self.accepted |= taken
        return Counter(labels[0] for labels in taken.values())

    def sample(self, before: int) -> pa.Table:
        shuffled = sorted(self.accepted.items(), key=lambda entry: crc32(str(entry[0]).encode()))
        taken = _first_of_each(shuffled, self.options.sample_per_class)
        rows = self.texts.take(pa.array(taken, pa.int64()))
        rows = rows.append_column("label", pa.array([labels[0] for labels in taken.values()], pa.string()))
        return rows.append_column("labels", pa.array(taken.values(), pa.list_(pa.string())))


def _first_of_each(labelled: Sequence[tuple[int, list[str]]], limit: int) -> dict[int, list[str]]:
    """A text counts for its main label."""
    seen: Counter[str] = Counter()
    taken = {}
    for row, labels in labelled:
        seen[labels[0]] += 1
        if seen[labels[0]] <= limit:
            taken[row] = labels
    return taken
