import os
import time
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest

from registra import load_model
from registra.errors import UsageError
from registra.shipped import SHIPPED
from registra.spark import seats
from registra.spark.options import SparkOptions
from registra.spark.seats import compute_in, seat
from registra.spark.session import TASK_GPUS, spark_session
from registra.spark.shipping import ship
from registra.stages.score import predictions, score


@pytest.mark.parametrize(
    ("free_gib", "device", "expected"),
    [
        ([80], "auto", ["cuda:0", "cuda:0"]),  # One for each of the two cores.
        ([5], "auto", ["cuda:0"]),
        ([1], "auto", ["cuda:0"]),
        ([80, 80], "auto", ["cuda:0", "cuda:1"]),
        ([80, 5], "cuda:1", ["cuda:1"]),
        ([80], "cpu", []),
    ],
)
def test_a_local_master_scores_on_the_gpus_in_as_many_processes_as_fit(
    spark, cards, tmp_path, free_gib, device, expected
):
    cards(*[(9, 0)] * len(free_gib), free_gib=free_gib)
    (tmp_path / "model.safetensors").write_bytes(b"weights")
    found = ship(spark, tmp_path, device).seats
    assert [each.device for each in found] == expected
    assert len(set(found)) == len(found)
    assert not ship(spark, SHIPPED / "register", device).seats


@pytest.mark.spark35
def test_tasks_that_share_one_seat_score_in_one_process(spark):
    def with_process(model, batch):
        return {"label": predictions(model, batch)["label"], "process": [os.getpid()] * len(batch)}

    texts = [f"Stir {count} eggs into the flour, then bake the cake for half an hour." for count in range(4)]
    rows = spark.createDataFrame([(text, "en") for text in texts], "text string, language string").repartition(4)
    shipped = replace(ship(spark, SHIPPED / "register"), seats=(seat("cpu", 0),))
    output = pa.schema([("label", pa.string()), ("process", pa.int64())])
    found = score(rows, shipped, with_process, output, ["text"]).orderBy("text").collect()
    assert [row.label for row in found] == [each.label for each in load_model("register").predict(texts, ["en"] * 4)]
    assert {row.process for row in found} == {compute_in(shipped.seats, lambda device: os.getpid())}


def test_a_seat_gets_a_new_process_after_an_error_a_death_or_a_pause(monkeypatch):
    only = [seat("cpu", 1)]
    first = compute_in(only, lambda device: os.getpid())
    with pytest.raises(ValueError, match="'cpu'"):
        compute_in(only, int)
    assert compute_in(only, lambda device: os.getpid()) != first
    with pytest.raises(ChildProcessError, match="scores on cpu died"):
        compute_in(only, lambda device: os._exit(1))
    monkeypatch.setattr(seats, "IDLE_SECONDS", 0.05)
    last = compute_in(only, lambda device: os.getpid())
    for _ in range(1000):
        if not Path(f"/proc/{last}/cmdline").read_bytes():
            return
        time.sleep(0.02)
    pytest.fail("the idle process stayed")


def test_gpu_scheduling_is_refused_under_a_local_master_where_it_would_hang(spark, monkeypatch):
    conf = spark.sparkContext.getConf()
    changed = type(conf)().setAll([*conf.getAll(), (TASK_GPUS, "1")])
    monkeypatch.setattr(spark.sparkContext, "getConf", lambda: changed)
    with pytest.raises(UsageError, match="remove that property"):
        spark_session(SparkOptions())
