import os
import signal
import socket
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import pyarrow as pa
import pytest
import torch
from deltalake import write_deltalake

from registra.errors import RegistraError, UsageError
from registra.learning.job import Job
from registra.learning.options import TrainingOptions
from registra.learning.rendezvous import Place, free_port, join, leave
from registra.stages.launch import channel, launch
from registra.stages.launch.channel import listen
from registra.stages.launch.processes import run_processes
from registra.stages.launch.worker import Snapshot

VALUES = [1.0, 2.0, 4.0, 8.0, 16.0]


def mean_job(fuse):
    """Defined in a function, so that it travels by value to workers that cannot import the tests."""

    @dataclass
    class Mean(Job):
        epochs: int = 2
        seed: int = 0

        def describe(self):
            return {}

        def network(self):
            return torch.nn.ParameterList([torch.zeros(())])

        def optimizer(self, network):
            return torch.optim.SGD(network.parameters(), lr=0.5)

        def batches(self, prepared, random):
            return prepared["value"].to_pylist()

        def loss(self, network, prepared, batch, device):
            if batch == 8 and Path(fuse).exists():
                Path(fuse).unlink()
                os.kill(os.getpid(), signal.SIGKILL)
            return (network[0] - batch) ** 2 / 2

        def evaluate(self, network, device):
            return {"process": os.getpid()}

    return Mean()


@pytest.mark.spark35
def test_two_workers_train_together_and_resume_after_one_dies(spark, tmp_path):
    rows, fuse = pa.table({"value": VALUES}), tmp_path / "fuse"
    options = TrainingOptions(workers=2, checkpoints=str(tmp_path / "kept"), checkpoint_seconds=0, report_steps=1)
    reports = []

    def report(metrics, step):
        reports.append((step, metrics))

    fuse.touch()
    with pytest.raises(RegistraError, match=r"worker \d on .* resumes from the last checkpoint"):
        launch(spark, mean_job(fuse), rows, options, report)
    assert reports == [(1, {"loss": (1**2 / 2 + 2**2 / 2) / 2})]

    trained = launch(spark, mean_job(fuse), rows, options, report)
    expected = 0
    for target in [1.5, 6, 16] * 2:  # The workers hold 1, 4, 16 and 2, 8; each step goes half way to their mean.
        expected = (expected + target) / 2
    assert trained.network[0].item() == expected
    assert (trained.steps, trained.finished) == (6, True)
    assert trained.metrics["process"] != os.getpid()
    assert [step for step, metrics in reports if "loss" in metrics] == [1, 2, 3, 4, 5, 6]
    assert not list((tmp_path / "kept").iterdir())


def test_with_no_workers_the_driver_trains(tmp_path):
    trained = launch(None, mean_job(tmp_path / "no-fuse"), pa.table({"value": [4.0]}), TrainingOptions())
    assert (trained.network[0].item(), trained.metrics["process"]) == (3, os.getpid())


@pytest.mark.spark35
def test_too_few_slots_are_refused(spark, tmp_path):
    with pytest.raises(UsageError, match=r"training\.workers is 3, but Spark can run 2 at once"):
        launch(spark, mean_job(""), pa.table({"value": VALUES}), TrainingOptions(workers=3, checkpoints=str(tmp_path)))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("setting", "message"),
    [("spark.dynamicAllocation.enabled", "dynamic allocation"), ("spark.ssl.enabled", "is not encrypted")],
)
def test_a_cluster_that_cannot_train_as_it_is_set_up_is_refused(spark, tmp_path, monkeypatch, setting, message):
    conf = spark.sparkContext.getConf()
    changed = type(conf)().setAll([*conf.getAll(), (setting, "true")])
    monkeypatch.setattr(spark.sparkContext, "getConf", lambda: changed)
    with pytest.raises(UsageError, match=message):
        launch(spark, mean_job(""), pa.table({"value": VALUES}), TrainingOptions(workers=2, checkpoints=str(tmp_path)))


@pytest.mark.parametrize("size", [1, 2, 3, 7])
def test_shards_divide_the_pinned_version_evenly(tmp_path, size):
    for start in range(0, 30, 10):
        numbers = np.arange(start, start + 10)
        write_deltalake(tmp_path, pa.table({"n": numbers}), mode="append")
    shards = [Snapshot(str(tmp_path), 1).shard(rank, size) for rank in range(size)]
    assert sorted(row["n"] for shard in shards for row in shard.to_pylist()) == list(range(20))
    assert max(map(len, shards)) - min(map(len, shards)) <= 1


def test_a_silent_worker_is_reported_and_a_stranger_is_ignored(monkeypatch):
    monkeypatch.setattr(channel, "HEARTBEAT_SECONDS", 0.05)
    events = SimpleQueue()
    with listen("127.0.0.1", "127.0.0.1", events) as driver:
        place = (driver.host, driver.port)
        with socket.create_connection(place) as stranger, socket.create_connection(place) as worker:
            stranger.sendall(b'wrong worker 0\n{"error": "forged"}\n')
            worker.sendall(f"{driver.token} worker 1\n".encode())
            assert events.get()["error"].startswith("worker 1 died or stopped answering")
    assert events.empty()


def test_the_rendezvous_listens_at_its_own_address_alone():
    port = free_port("127.0.0.1")
    join(Place(0, 1, "cpu", "127.0.0.1", port, "gloo"), on_loopback=True)
    try:
        # A listener on every interface would hold this address too.
        socket.create_server(("127.0.0.2", port)).close()
    finally:
        leave()


@pytest.mark.parametrize(
    ("gpus", "seen"),
    [
        (["cuda:0"], ["0 gloo", "0 gloo"]),
        pytest.param(["cuda:0", "cuda:2"], ["0 nccl", "2 nccl"], marks=pytest.mark.long),
    ],
)
def test_workers_take_the_machines_gpus_in_turn_and_use_nccl_unless_they_share_one(spark, tmp_path, gpus, seen):
    def note(place):
        (tmp_path / str(place.rank)).write_text(f"{os.environ['CUDA_VISIBLE_DEVICES']} {place.backend}")

    run_processes(spark, 2, gpus, note)
    assert [(tmp_path / rank).read_text() for rank in "01"] == seen
