"""The driver dies after each commit in turn, and the same command takes up what it left."""

import gzip
import json

import deltalake
import mlflow
import pyarrow.parquet as pq
import pytest
from delta.tables import DeltaMergeBuilder
from fsspec.implementations.local import LocalFileSystem
from pyspark.sql import DataFrameWriter

from registra.lake.store import Lake
from registra.lake.tables.records import EVALUATIONS
from registra.pipelines.collect import crawl
from registra.pipelines.training.promote import was_refused

from .scenario import state

# A job that still finds new states after this many repeats some commit on every start.
MOST_GAPS = 80
WRITES = {
    DataFrameWriter: ("save", "parquet"),
    DeltaMergeBuilder: ("execute",),
    Lake: ("create", "append_rows", "replace_rows", "set_property"),
    deltalake.DeltaTable: ("delete", "vacuum"),
    deltalake.table.TableMerger: ("execute",),
    crawl: ("write_deltalake",),
    LocalFileSystem: ("mv", "put", "rm", "rm_file"),
    mlflow.MlflowClient: ("create_run", "create_model_version", "set_registered_model_alias", "set_terminated"),
}
long = pytest.mark.long


class Killed(BaseException):
    pass


class Killer:
    """Ends the job at each state that it has not seen. Nothing is written while the job unwinds, as after a kill."""

    def __init__(self, lake, monkeypatch, long):
        self.lake, self.long, self.dead = lake, long, False
        self.seen = {self.state()}
        for owner, names in WRITES.items():
            for name in names:
                monkeypatch.setattr(owner, name, self.guard(getattr(owner, name), owner is mlflow.MlflowClient))

    def state(self):
        """The quick run passes over empty new tables, and files that no commit names yet."""
        # A vacuum logs itself every time, whether or not anything is left to delete.
        paths = {p for p in state(self.lake) if "_delta_log" not in p or "VACUUM" not in (self.lake / p).read_text()}
        return frozenset(path for path in paths if self.long or (path.endswith(".json") and "0" * 20 not in path))

    def guard(self, write, in_mlflow):
        def guarded(*arguments, **named):
            if self.dead:
                raise Killed
            result = write(*arguments, **named)
            now = (self.state(), write.__name__) if in_mlflow and self.long else self.state()
            if write.__name__ == "vacuum":
                now = arguments[0].table_uri
            if now not in self.seen:
                self.seen.add(now)
                self.dead = True
                raise Killed
            return result

        return guarded


@pytest.fixture
def through_every_gap(scenario, registra, monkeypatch, tmp_path, pytestconfig):
    def carry(name):
        scenario.undisturbed(name)
        lake = scenario.before(name, tmp_path / "lake")
        with monkeypatch.context() as patch:
            killer = Killer(lake, patch, pytestconfig.getoption("--long"))
            for deaths in range(MOST_GAPS):
                killer.dead = False
                try:
                    outcome = registra(*scenario.command(name, lake))
                except Killed:
                    continue
                assert outcome.status == 0, outcome.err
                assert deaths > 1
                break
            else:
                pytest.fail("the job never ends")
        print(f"{name}: {deaths} gaps")
        scenario.verify(name, lake)
        return lake, json.loads(outcome.out)

    return carry


@pytest.mark.parametrize("name", ["run", pytest.param("run again", marks=long), "crawl"])
def test_no_row_is_lost_or_doubled(through_every_gap, name):
    through_every_gap(name)


@pytest.mark.parametrize(
    "name", ["train register", pytest.param("self-train", marks=long), pytest.param("train style", marks=long)]
)
def test_training_ends_with_the_same_model_registered_once(through_every_gap, name):
    lake, _ = through_every_gap(name)
    [version] = mlflow.MlflowClient(*[f"sqlite:///{lake}/mlflow.db"] * 2).search_model_versions()
    assert [row["model_version"] for row in Lake(lake).rows("models", registry_version=1)] == [
        version.tags["model_version"]
    ]


@long
def test_forgetting_leaves_no_trace(through_every_gap):
    lake, _ = through_every_gap("forget")
    stored = [str(pq.read_table(file).to_pydict()) for file in lake.glob("[a-z]*/*.parquet")]
    stored += [gzip.decompress(file.read_bytes()).decode() for file in lake.glob("archives/*")]
    assert "mirror.example" in str(stored) and "Page /b" in str(stored)
    assert "secret" not in str(stored)


@long
def test_forgetting_still_names_the_models_that_learned_from_the_texts(through_every_gap):
    lake, summary = through_every_gap("forget authors")
    assert summary["models_trained_on_it"] == [row["model_version"] for row in Lake(lake).rows("models", task="style")]
    assert not [*lake.glob("triplets/*.parquet"), *lake.glob("style_texts/*.parquet")]


def test_a_model_that_was_measured_just_before_a_kill_is_still_a_candidate(tmp_path):
    lake = Lake(tmp_path)
    for version, score in {"better": 0.9, "worse": 0.7}.items():
        rows = [
            {"setting": "candidate", "model_version": version, "value": score},
            {"setting": "current", "value": 0.8},
        ]
        lake.append_rows(EVALUATIONS, [row | {"experiment": "promote", "run_id": version} for row in rows])
    assert [was_refused(lake, version) for version in ("better", "worse", "new")] == [False, True, False]
