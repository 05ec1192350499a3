from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pytest
import torch

from registra.errors import RegistraError
from registra.learning.job import Job
from registra.learning.launcher import digest, train
from registra.learning.options import TrainingOptions

X = np.linspace(-1, 1, 40)
ROWS = pa.table({"x": X, "y": 3 * X - 1})


@dataclass
class Line(Job):
    epochs: int = 3
    seed: int = 0
    rate: float = 0.1
    dropout: float = 0.0
    best_by: str | None = None
    crash_after: int | None = None
    calls: int = 0

    def describe(self):
        return {"rate": self.rate}

    def network(self):
        return torch.nn.Sequential(torch.nn.Dropout(self.dropout), torch.nn.Linear(1, 1))

    def optimizer(self, network):
        return torch.optim.Adam(network.parameters(), lr=self.rate)

    def prepare(self, rows):
        return torch.tensor([rows["x"].to_pylist(), rows["y"].to_pylist()]).T

    def batches(self, prepared, random):
        return random.permutation(len(prepared)).reshape(-1, 8)

    def loss(self, network, prepared, batch, device):
        if self.calls == self.crash_after:
            raise MemoryError
        self.calls += 1
        return (network(prepared[batch, :1]) - prepared[batch, 1:]).square().mean()

    def learning_rate_factor(self, progress):
        return 1 - progress

    def evaluate(self, network, device):
        return {"slope": network[1].weight.item(), "flatness": -network[1].weight.item()}


def line(trained):
    return [weight.item() for weight in trained.network.parameters()]


def test_training_finds_the_line():
    trained = train(Line(epochs=40), ROWS)
    assert line(trained) == pytest.approx([3, -1], abs=0.01)
    assert (trained.steps, trained.finished) == (200, True)


def test_metrics_are_reported_with_their_step():
    reports = []
    train(Line(epochs=2), ROWS, TrainingOptions(report_steps=4), lambda metrics, step: reports.append((step, metrics)))
    assert [step for step, _ in reports] == [4, 5, 8, 10]
    assert [metrics["epoch"] for _, metrics in reports if "slope" in metrics] == [1, 2]


def test_the_best_epoch_is_kept():
    slopes = []
    trained = train(Line(best_by="flatness"), ROWS, report=lambda metrics, step: slopes.append(metrics["slope"]))
    assert line(trained)[0] == trained.metrics["slope"] == slopes[0] < slopes[-1]


@pytest.mark.parametrize("crash_after", [3, 5, 7])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, crash_after):
    options = TrainingOptions(checkpoints=str(tmp_path), checkpoint_seconds=0)
    with pytest.raises(MemoryError):
        train(Line(dropout=0.3, crash_after=crash_after), ROWS, options)
    again = Line(dropout=0.3)
    assert line(train(again, ROWS, options)) == line(train(Line(dropout=0.3), ROWS))
    assert again.calls == 15 - crash_after
    assert not list(tmp_path.iterdir())


def test_a_time_budget_stops_the_run_and_the_next_goes_on(tmp_path):
    options = TrainingOptions(checkpoints=str(tmp_path), minutes=1e-9)
    runs = [train(Line(epochs=1), ROWS, options) for _ in range(5)]
    assert [(run.steps, run.finished) for run in runs] == [(1, False), (2, False), (3, False), (4, False), (5, True)]
    assert line(runs[-1]) == line(train(Line(epochs=1), ROWS))


@pytest.mark.parametrize(("job", "rows"), [(Line(rate=0.2), ROWS), (Line(seed=1), ROWS), (Line(), ROWS[8:])])
def test_another_job_or_other_rows_do_not_resume(tmp_path, job, rows):
    options = TrainingOptions(checkpoints=str(tmp_path), minutes=1e-9)
    train(Line(), ROWS, options)
    assert train(job, rows, options).steps == 1


def test_a_damaged_checkpoint_is_named(tmp_path):
    options = TrainingOptions(checkpoints=str(tmp_path), minutes=1e-9)
    train(Line(), ROWS, options)
    [file] = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(RegistraError, match=f"{file} is damaged"):
        train(Line(), ROWS, options)


def test_a_diverging_loss_stops_training():
    with pytest.raises(RegistraError, match="lower the learning rate"):
        train(Line(rate=1e30), ROWS)


def test_no_rows_are_refused():
    with pytest.raises(RegistraError, match="nothing to train on"):
        train(Line(), ROWS[:0])


def test_the_digest_ignores_chunking():
    assert digest(pa.concat_tables([ROWS[:7], ROWS[7:]])) == digest(ROWS) != digest(ROWS[1:])
