from dataclasses import replace

import pytest

from registra import open_lake
from registra.lake import migration
from registra.lake.store import Lake, Mark, format_version
from registra.lake.tables.records import FORGOTTEN, REJECTS

LACKING = ("url", "batch")


def older_lake(folder, version):
    """Its `rejects` lacks a column in the middle, and one with statistics."""
    lake = Lake(folder)
    narrow = replace(REJECTS, columns=tuple(column for column in REJECTS.columns if column.name not in LACKING))
    lake.append_rows(narrow, [{"source": "old.csv", "reason": "no_text"}], Mark("ingest", 1))
    lake.append_rows(FORGOTTEN, [{"digest": "a"}])
    for table in (narrow, FORGOTTEN):
        lake.set_property(table, "format_version", str(version))
    return lake


def test_reading_an_older_lake_gives_nulls_for_new_columns_and_writes_nothing(registra, tmp_path):
    older_lake(tmp_path, 1)
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    lake = open_lake(tmp_path)
    assert lake.table("rejects").column_names == REJECTS.names
    found = lake.sql("SELECT source, url FROM rejects WHERE batch IS NULL").to_pylist()
    assert found == [{"source": "old.csv", "url": None}]
    assert "no_text 1" in registra("status", "--lake", tmp_path).out
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


@pytest.mark.parametrize("version", [1, 2])
def test_a_writing_job_adds_the_missing_columns(registra, read_alike, tmp_path, version):
    lake = older_lake(tmp_path, version)
    assert registra("maintain", "--lake", tmp_path).status == 0
    assert {format_version(delta) for delta in lake.tables().values()} == {2}
    assert lake.progress(REJECTS, "ingest") == 1
    lake.append_rows(REJECTS, [{"source": "new.csv", "url": "https://example.org/", "batch": 2}])
    empty = dict.fromkeys(REJECTS.names)
    old, new = {"source": "old.csv", "reason": "no_text"}, {"source": "new.csv", "url": "https://example.org/"}
    read_alike(tmp_path, known={"rejects": [empty | old, empty | new | {"batch": 2}]})


def step_that_dies_once(job):
    if not job.lake.rows(FORGOTTEN, digest="first try"):
        job.lake.append_rows(FORGOTTEN, [{"digest": "first try"}])
        raise OSError("the disk is full")
    job.lake.append_rows(FORGOTTEN, [{"digest": "second try"}])


def test_an_interrupted_migration_is_finished_by_the_next_job_and_then_left(registra, tmp_path, monkeypatch):
    lake = older_lake(tmp_path, 1)
    monkeypatch.setitem(migration.STEPS, "a fragile step", f"{__name__}:step_that_dies_once")
    assert [registra("maintain", "--lake", tmp_path).status for _ in range(3)] == [1, 0, 0]
    assert sorted(row["digest"] for row in lake.rows(FORGOTTEN)) == ["a", "first try", "second try"]
