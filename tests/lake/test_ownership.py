"""Registra deletes and overwrites only what it wrote."""

import os
import shutil

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from registra.errors import UsageError
from registra.lake import upkeep
from registra.lake.store import Lake
from registra.lake.tables.records import FORGOTTEN, INPUTS, MODELS
from registra.sources.listing import list_inputs

SPARK_NAME = "part-00000-3f2b8c1e-5a47-4d09-9c3e-7b1a6e0d4f52-c000.snappy.parquet"


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def put(path, content=b"text\nLe chat dort sur le radiateur.\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(pa.table({"text": ["Le chien aussi."], "source": ["mine"]}), path)
    else:
        path.write_bytes(content)
    os.utime(path, (1e9, 1e9))
    return path


@pytest.fixture
def lake(tmp_path):
    """With two versions of `inputs`."""
    lake = Lake(tmp_path / "un lac")
    lake.append_rows(INPUTS, [{"source": "old.csv"}])
    lake.replace_rows(INPUTS, [{"source": "new.csv"}])
    return lake


@pytest.mark.parametrize(
    "name",
    [
        *("inputs/a.csv", "models/best/weights.bin", "labels/gold.parquet", "corpus", "archives/old.warc.gz"),
        *("_work/notes.txt", "_checkpoints/1.pt", "_models/m.bin", "_dev/formality.parquet", "mlflow.db", "_lease"),
    ],
)
def test_a_new_lake_is_refused_where_it_needs_a_name_of_the_users(registra, tmp_path, name):
    put(tmp_path / name)
    texts, before = put(tmp_path / "texts.csv"), files_in(tmp_path)
    outcome = registra("run", texts, "--lake", tmp_path)
    assert outcome.status == 2
    assert str(tmp_path / name.partition("/")[0]) in outcome.err
    assert "give --lake a new or empty folder" in outcome.err
    assert files_in(tmp_path) == before


def test_a_later_table_is_not_made_on_top_of_the_users_folder(lake, tmp_path):
    put(tmp_path / "un lac/models/mine.bin")
    put(tmp_path / "un lac/forgotten/.DS_Store")
    lake.create(FORGOTTEN)
    with pytest.raises(UsageError, match=r"models holds mine\.bin"):
        lake.create(MODELS)


def test_maintain_deletes_old_versions_and_killed_commits_but_no_file_of_the_users(registra, lake, tmp_path):
    table = tmp_path / "un lac/inputs"
    (current,) = pa.table(lake.delta(INPUTS).get_add_actions())["path"].to_pylist()
    # What killed commits leave: a whole file, its checksum, and halves.
    shutil.copy(table / current, table / SPARK_NAME.replace("00000", "00001"))
    put(table / f".{SPARK_NAME.replace('00000', '00001')}.crc")
    (table / SPARK_NAME.replace("00000", "00002")).write_bytes(b"PAR1 cut off")
    (table / f"{SPARK_NAME}#1").write_bytes(b"PAR1 cut off")
    names = ["a.csv", "é #1 [x] 5%.txt", "mine.parquet", SPARK_NAME, f"2024/{SPARK_NAME}", "2024/b.csv"]
    theirs = {name: put(table / name).read_bytes() for name in names}
    theirs["backup.parquet"] = shutil.copy(table / current, table / "backup.parquet").read_bytes()

    assert upkeep.vacuum(lake, keep_hours=1) == {"inputs": 1}
    assert registra("maintain", "--lake", lake.uri, "--keep-hours=0").status == 0
    left = {name: content for name, content in files_in(table).items() if not name.startswith("_delta_log")}
    assert left.pop(current)
    assert left == theirs
    assert [row["source"] for row in lake.rows(INPUTS)] == ["new.csv"]


def test_clearing_the_work_folder_leaves_the_users_files(lake, tmp_path):
    work = tmp_path / "un lac/_work"
    for name in ("batch.json", "parsed/part.parquet", "notes.txt", "drafts/a.txt"):
        put(work / name)
    lake.remove(lake.path("_work"))
    assert sorted(files_in(work)) == ["drafts/a.txt", "notes.txt"]


@pytest.mark.parametrize("pattern", ["un lac", "", "un lac/*", "un lac/**/*.*"])
def test_the_users_files_inside_the_lake_are_inputs_and_the_lakes_own_are_not(lake, tmp_path, pattern):
    theirs = ["a.csv", "archives/mine.warc.gz", "inputs/b.csv", f"inputs/{SPARK_NAME}", "texts/c.csv"]
    for name in [*theirs, "archives/000001-0-0000.warc.gz", "mlflow.db", "_work/parsed/a.parquet"]:
        put(tmp_path / "un lac" / name)
    assert [file.uri for file in list_inputs([tmp_path / pattern], skip=lake.uri)] == list(map(lake.path, theirs))


@pytest.mark.parametrize(
    ("query", "parameters"),
    [
        ("COPY inputs TO 'it''s.csv'", ()),
        ("select 'é'; copy (FROM inputs) /* to 'new.csv' */ To './data/../it''s.csv' (FORMAT json)", ()),
        ("COPY inputs TO ('it' || '''s.csv')", ()),
        ("COPY (FROM inputs WHERE source != ?) TO ?", ["a", "it's.csv"]),
        ("COPY inputs TO $out", {"out": "it's.csv"}),
        ("COPY inputs TO data/schema.sql", ()),
        ("EXPLAIN ANALYZE COPY inputs TO 'it''s.csv'", ()),
        ("PREPARE p AS COPY inputs TO 'it''s.csv'; EXECUTE p", ()),
        ("COPY inputs TO 'data' (PARTITION_BY source, OVERWRITE)", ()),
        ("COPY inputs TO 'un lac/inputs/new.parquet'", ()),
        ("EXPORT DATABASE 'data'", ()),
        ("SET enable_profiling = 'json'; SET profiling_output = 'notes.json'; FROM inputs", ()),
        ("ATTACH 'theirs.duckdb' AS d; CREATE OR REPLACE TABLE d.t AS FROM inputs", ()),
        ("ATTACH 'theirs.duckdb' AS d (READ_ONLY false); DROP TABLE d.t", ()),
    ],
)
def test_a_query_writes_over_no_file_of_the_users(lake, tmp_path, monkeypatch, query, parameters):
    monkeypatch.chdir(tmp_path)
    for name in ("it's.csv", "data/schema.sql", "notes.json"):
        put(tmp_path / name)
    duckdb.connect("theirs.duckdb").execute("CREATE TABLE t AS SELECT 7 AS n").close()
    before = files_in(tmp_path)
    with pytest.raises(UsageError, match=r"no record of writing|in single quotes|in the Delta table|read-only mode"):
        lake.sql(query, parameters)
    assert files_in(tmp_path) == before


@pytest.mark.parametrize(
    ("write", "read"),
    [
        ("COPY (SELECT {n} AS n) TO 'out.csv'", "FROM 'out.csv'"),
        ("COPY (SELECT {n} AS n, 1 AS p) TO 'out' (PARTITION_BY p, OVERWRITE)", "SELECT n FROM 'out/*/*.csv'"),
        ("CREATE TABLE t AS SELECT {n} AS n; EXPORT DATABASE 'out'", "FROM 'out/t.csv'"),
        ("ATTACH 'out.duckdb'; CREATE OR REPLACE TABLE out.t AS SELECT {n} AS n", "ATTACH 'out.duckdb'; FROM out.t"),
    ],
)
def test_a_query_writes_a_new_file_and_again_over_its_own(lake, tmp_path, monkeypatch, write, read):
    monkeypatch.chdir(tmp_path)
    for number in (1, 2):
        lake.sql(write.format(n=number))
        assert lake.sql(read).to_pylist() == [{"n": number}]


def test_a_query_reads_the_users_database_and_takes_no_text_for_a_command(lake, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    duckdb.connect("theirs.duckdb").execute("CREATE TABLE t AS SELECT 7 AS n").close()
    query = "ATTACH 'theirs.duckdb' AS d -- theirs\n; SELECT n, '; COPY t TO ''theirs.duckdb''' AS copy FROM d.t"
    assert lake.sql(query).to_pylist() == [{"n": 7, "copy": "; COPY t TO 'theirs.duckdb'"}]
