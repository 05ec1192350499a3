from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pytest

from registra.learning.method import method_of
from registra.learning.model import Classifier
from registra.learning.options import SelfTrainingOptions
from registra.learning.self_training import MemoryPool, self_train
from registra.tasks import task_named


@dataclass
class Boundary(Classifier):
    """`cold` below a point and `hot` above it, the surer the farther."""

    at: float
    task, classes, reads = "weather", ("cold", "hot"), ("x",)

    def probabilities(self, batch):
        hot = 1 / (1 + np.exp(self.at - batch["x"].to_numpy()))
        return np.stack([1 - hot, hot], axis=1)

    def write(self, folder):
        return {"at": self.at}

    @classmethod
    def read(cls, folder, manifest, device):
        return cls(manifest["at"])


def examples(*xs):
    rows = [{"id": f"given{x}", "label": "hot" if x > 0 else "cold", "weight": 1.0, "given": True, "x": x} for x in xs]
    return pa.Table.from_pylist(rows)


def rounds(boundaries, pool, done=(), **settings):
    """The rounds, and the (train, dev) that each was given, for a learner that answers with these boundaries."""
    options, seen = SelfTrainingOptions(**settings), []

    def fit(train, dev, seed):
        seen.append((train, dev))
        return Boundary(boundaries[len(seen) - 1])

    texts = MemoryPool(pa.table({"id": [f"p{x}" for x in pool], "x": np.array(pool, float)}), options)
    return list(self_train(examples(-5.0, 5.0), examples(-1.0, 1.0), texts, fit, options, 0, done)), seen


def test_each_class_adds_as_many_as_the_rarest_the_surest_first_and_dev_stays_frozen():
    (first, _), seen = rounds([0, 0], [-9, -1, 1, 3, 8, 7], rounds=2)
    train, dev = seen[1]
    assert (first.metrics["accepted_cold"], first.metrics["accepted_hot"]) == (1, 1)
    assert {row["id"]: (row["label"], row["weight"]) for row in train.to_pylist() if not row["given"]} == {
        "p-9": ("cold", 0.5),
        "p8": ("hot", 0.5),
    }
    assert dev == examples(-1.0, 1.0)


def test_a_round_that_makes_dev_worse_is_dropped_and_ends_the_loop():
    done, _ = rounds([0, 2, 0], [-9, -8, 7, 8, 9])
    assert [(r.metrics["dev_accuracy"], r.metrics["kept"], r.metrics["accepted"]) for r in done] == [
        (1, 1, 4),
        (0.5, 0, 0),
    ]


@pytest.mark.parametrize(("tolerance", "kept"), [(1, 0), (1.5, 1)])
def test_a_loss_within_the_tolerance_is_kept(tolerance, kept):
    # One of dev's two texts is lost, which is 1.41 standard errors.
    done, _ = rounds([0, 2], [-9, -8, 7, 8, 9], rounds=2, tolerance=tolerance)
    assert done[1].metrics["kept"] == kept


def test_the_loop_stops_when_dev_gains_nothing_for_a_while():
    done, _ = rounds([0] * 5, [-9, 5, 6, 7, 8, 9], patience=2)
    assert [each.metrics["accepted"] for each in done] == [2, 1, 1]
    assert len(rounds([0] * 5, [-9, 5, 6, 7, 8, 9], patience=1)[0]) == 2


def test_a_class_without_confident_texts_holds_the_others_to_a_twentieth():
    (only,), _ = rounds([0], range(10, 110), rounds=1)
    assert (only.metrics["accepted_cold"], only.metrics["accepted_hot"]) == (0, 5)


def test_the_paper_takes_every_confident_text_and_gives_a_fifth_to_dev():
    _, seen = rounds([0, 0], [-9, *range(10, 1009)], **SelfTrainingOptions.PAPER)
    train, dev = seen[1]
    assert train.num_rows + dev.num_rows == 1004
    assert 160 < dev.num_rows < 240
    assert set(train["weight"].to_pylist()) == {1}


def test_a_round_trains_on_no_more_than_the_cap_of_each_class():
    _, seen = rounds([0, 0], [-9, *range(10, 50)], rounds=2, balanced=False, sample_per_class=3)
    assert sorted(seen[1][0]["label"].to_pylist()) == ["cold"] * 2 + ["hot"] * 4


def test_rounds_that_are_done_are_not_repeated():
    done, _ = rounds([0], [-9, 9], done=[{"dev_accuracy": 0.5, "kept": 1, "accepted": 2}], rounds=2)
    assert [each.number for each in done] == [2]


def test_a_task_has_its_own_defaults_for_what_nobody_set():
    given = SelfTrainingOptions(rounds=7)
    own, french = (method_of(task_named(name)).self_training(given) for name in ("topic", "formality"))
    assert (own.rounds, own.balanced, french) == (7, False, given)
