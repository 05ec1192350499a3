"""What a repeated command leaves alone: the current model, `evaluations`, and a shared MLflow file. No Spark."""

import subprocess
import sys
import tempfile

import mlflow
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from registra.lake.models import StoredModel, current_version, store_model
from registra.lake.store import Lake
from registra.lake.tables.collection import FETCHES
from registra.lake.tables.records import EVALUATIONS
from registra.learning.launcher import Trained
from registra.pipelines import launching
from registra.pipelines.choosing import choose_model
from registra.pipelines.evaluations import record_figures
from registra.pipelines.job import Job, open_job
from registra.pipelines.training import promote
from registra.settings import load_settings

RESULTS = {"a": ("first seed", 1), "a-grown": ("first seed", 2), "b": ("second seed", 1)}
SCORES = {"a": 0.8, "a-grown": 0.7, "b": 0.6}


@pytest.fixture
def play(registra, tmp_path, monkeypatch):
    """Carries out steps such as `run a` on a lake that holds RESULTS, and returns its current model."""
    options, lake = load_settings(lake=str(tmp_path)), Lake(tmp_path)
    folder = choose_model("shipped", "formality", options).folder
    for version, (training, pool) in RESULTS.items():
        store_model(lake, StoredModel(folder, version), "formality", training=training, pool_batch=pool)
    monkeypatch.setattr(promote, "_on_dev_set", lambda *_: lambda model: SCORES.get(model.version, 0.5))

    def carry_out(steps):
        for command, version in map(str.split, steps.split(", ")):
            if command in ("run", "self-train"):
                with open_job(command, options) as job:
                    same = ["training"] if command == "run" else ["training", "pool_batch"]
                    promote.adopt_self_trained(job, StoredModel(folder, version), same)
            else:
                registra("promote", version, "--lake", tmp_path, *["--force"] * (command == "force"))
        return current_version(lake, "formality")

    return carry_out


@pytest.mark.parametrize(
    ("steps", "current"),
    [
        ("run a, force b, run a, self-train a", "b"),
        ("run a, force b, run a-grown", "b"),
        ("run a, promote a-grown, run a-grown", "a"),
        ("run a, force b, self-train a-grown", "a-grown"),
        ("force a, run b", "b"),
        ("run a, run b, run a", "a"),
        ("run a, run b, promote b, run a", "b"),
    ],
)
def test_only_a_new_result_replaces_a_promoted_model(play, steps, current):
    assert play(steps) == current


def test_promotions_record_each_score_once_and_a_refusal_is_remembered(play, tmp_path):
    assert play("promote a, promote a, promote b, promote b, promote a-grown") == "a"
    lake = Lake(tmp_path)
    rows = sorted((row["setting"], row["value"]) for row in lake.rows(EVALUATIONS))
    assert rows == [("candidate", 0.6), ("candidate", 0.7), ("candidate", 0.8), ("current", 0.5), ("current", 0.8)]
    assert [promote.was_refused(lake, version) for version in RESULTS] == [False, True, True]


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.sampled_from(["m", None]), st.lists(st.sampled_from([1, float("nan")]), min_size=1, max_size=2)),
        max_size=5,
    )
)
def test_evaluations_holds_the_last_measurement_of_each_model_and_a_repeat_commits_nothing(measurements):
    with tempfile.TemporaryDirectory() as folder:
        options, lake = load_settings(lake=folder), Lake(folder)
        for model, values in measurements:
            figures = [{"model_version": model, "repeat": n, "value": value} for n, value in enumerate(values)]
            record_figures(Job(options), figures)
            version = lake.delta(EVALUATIONS).version()
            record_figures(Job(options), [figure | {"mlflow_run_id": "another"} for figure in figures])
            assert lake.delta(EVALUATIONS).version() == version
        expected = [(model, n, float(v)) for model, values in dict(measurements).items() for n, v in enumerate(values)]
        stored = [(row["model_version"], row["repeat"], row["value"]) for row in lake.rows(EVALUATIONS)]
        assert sorted(map(str, stored)) == sorted(map(str, expected))


START = """
import sys
from pathlib import Path
from registra.tracking.runs import Tracker
print(flush=True)
input()
with Tracker(sys.argv[1], None, "registra", sys.argv[2]).run("train", key="same") as run:
    run.register(Path(sys.argv[3]), "formality", sys.argv[2])
"""


def test_two_lakes_start_at_once_on_one_new_sqlite_file(tmp_path):
    uri = f"sqlite:///{tmp_path}/not yet/runs.db"
    (model := tmp_path / "model").mkdir()
    (model / "model.json").write_text("{}")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": tmp_path}
    jobs = [subprocess.Popen([sys.executable, "-c", START, uri, lake, model], **pipes) for lake in ("one", "two")]
    for job in jobs:
        job.stdout.readline()
    for job in jobs:
        job.stdin.write(b"\n")
        job.stdin.flush()
    for job in jobs:
        job.communicate()
    assert [job.returncode for job in jobs] == [0, 0]
    registered = mlflow.MlflowClient(uri, uri).search_model_versions()
    assert sorted(each.tags["model_version"] for each in registered) == ["one", "two"]


def test_a_run_shows_the_scores_of_the_epoch_that_was_kept(tmp_path, monkeypatch):
    def launch(spark, training, rows, options, report, device):
        report({"dev_auc": 0.9}, 10)
        report({"dev_auc": 0.6}, 20)
        return Trained(None, {"dev_auc": 0.9}, 20, True)

    monkeypatch.setattr(launching, "launch", launch)
    job = Job(load_settings(lake=str(tmp_path)))
    with job.tracker.run("train") as run:
        launching.launch_tracked(job, run, None, None)
    assert run.client.get_run(run.id).data.metrics == {"dev_auc": 0.9}


def test_passwords_that_an_earlier_crawl_stored_are_removed(registra, tmp_path):
    lake, seed, page = Lake(tmp_path), "http://me:a/hunter2@site.example/", "http://site.example/@ada"
    refusals = [
        {"url": seed, "detail": "no port"},
        {"url": page, "detail": "no: redirected to //me:hunter2@b.example/"},
    ]
    lake.append_rows(FETCHES, [row | {"requested_url": row["url"], "outcome": "bad_url"} for row in refusals])
    lake.set_property(FETCHES, "format_version", "1")
    assert registra("maintain", "--lake", tmp_path).status == 0
    assert sorted((row["url"], row["detail"]) for row in lake.rows(FETCHES)) == [
        ("http://...@site.example/", "no port"),
        (page, "no: redirected to //...@b.example/"),
    ]
    assert "hunter2" not in str([pq.read_table(file).to_pylist() for file in tmp_path.glob("fetches/*.parquet")])


def test_looking_a_model_up_makes_no_sqlite_file(registra, tmp_path):
    (tmp_path / "texts.csv").write_text("text\nBonjour\n")
    where = f"--set=tracking.uri=sqlite:///{tmp_path}/runs.db"
    outcome = registra("label", tmp_path / "texts.csv", "--task=formality", "--model=models:/any/1", where)
    assert (outcome.status, "nothing was trained" in outcome.err) == (2, True)
    assert not (tmp_path / "runs.db").exists()
