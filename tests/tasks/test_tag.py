"""`tag`, and a task of the user's in it."""

import json
import uuid
from dataclasses import replace
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from registra import load_model, open_lake
from registra.lake.tag_table import TagTable

from ..faults.material import french, lines

ENGLISH = "Whisk the eggs with the sugar, fold in the flour, and bake the cake for twenty minutes."
LOUD = "THIS BRIDGE HAS BEEN CLOSED FOR A WHOLE YEAR NOW"
LABELS = [
    *("language", "formality", "formality_confidence", "formality_score"),
    *("register", "registers", "register_confidence", "register_probabilities"),
    *("quality", "quality_confidence", "quality_reason"),
]
ONLY_LANGUAGE = ("--task", "language")


@pytest.fixture
def tag(registra, spark, tmp_path):
    def command(*arguments, status=0):
        outcome = registra("tag", *arguments, "--output", tmp_path / "tags")
        assert outcome.status == status, outcome.err
        return json.loads(outcome.out) if status == 0 else outcome.err

    return command


@pytest.fixture
def tagged(tmp_path):
    return lambda *order: pl.read_delta(str(tmp_path / "tags")).sort(*order)


def parquet(path, ids, texts=None, **options):
    path.parent.mkdir(exist_ok=True)
    pq.write_table(pa.table({"id": ids, "text": texts or [ENGLISH] * len(ids)}), path, **options)
    return path


@pytest.mark.spark35
def test_each_row_gets_the_labels_that_the_corpus_would_have(registra, spark, tag, tagged, tmp_path):
    mostly_french = "\n".join(french() * 3 + [ENGLISH] * 30)
    texts = [*french()[:3], ENGLISH, mostly_french, "\n".join([ENGLISH] * 150 + french()[:6] * 4)]
    rows = {"Doc ID": pa.array(range(8), pa.int32()), "body": [*texts, None, ""], "year": [2020, 2021] * 4}
    write_deltalake(tmp_path / "posts", pa.table(rows), partition_by="year")

    assert tag(tmp_path / "posts")["new"] == {"files": 2, "rows": 8, "rejects": 0}
    found = tagged("Doc ID")
    assert found.columns == ["Doc ID", *LABELS]
    assert found["Doc ID"].dtype == pl.Int32
    assert found["language"].to_list() == ["fr", "fr", "fr", "en", "fr", "en", None, None]
    in_spark = spark.read.format("delta").load(str(tmp_path / "tags"))
    assert in_spark.where("register_probabilities[register] = register_confidence").count() == 5
    assert found.select("quality_reason", "register", "formality_score").row(5) == ("repetition", None, None)

    assert (
        registra("run", tmp_path / "posts", "--lake", tmp_path / "lake", "--set=duplicates.enabled=false").status == 0
    )
    corpus = open_lake(tmp_path / "lake").sql(f"SELECT {', '.join(LABELS)} FROM corpus ORDER BY source_id")
    plain = [name for name in LABELS if name != "register_probabilities"]
    assert found[:6].select(plain).to_dicts() == corpus.select(plain).to_pylist()


def test_vectors_come_on_request_and_not_for_junk_or_nothing(tag, tagged, tmp_path):
    posts = parquet(tmp_path / "posts.parquet", [1, 2, 3], [ENGLISH, " ", "Buy now! " * 40])
    tag(posts, "--task", "quality,style")
    vector, *others = tagged("id")["style_vector"].to_list()
    assert vector == pytest.approx(load_model("style").encode([ENGLISH])[0], abs=1 / 512)
    assert others == [None, None]


def test_a_new_quality_model_gives_back_the_labels_that_the_last_one_took(tag, tagged, tmp_path):
    posts = parquet(tmp_path / "posts.parquet", [1], [ENGLISH])
    replace(load_model("quality"), threshold=0, raised={}).save(tmp_path / "harsh")
    tag(posts, f"--set=models.quality={tmp_path / 'harsh'}")
    assert tagged("id").select("quality", "register").rows() == [("junk", None)]
    tag(posts)
    assert tagged("id").select("quality", "register").rows() == [("clean", "HI")]


def test_a_rerun_labels_only_what_is_new_and_follows_the_input_table(tag, tagged, tmp_path):
    write_deltalake(posts := tmp_path / "posts", pa.table({"id": ["a", "b"], "text": [ENGLISH, ENGLISH]}))
    tag(posts, *ONLY_LANGUAGE)
    version = DeltaTable(tmp_path / "tags").version()
    assert tag(posts, *ONLY_LANGUAGE)["new"]["rows"] == 0
    assert DeltaTable(tmp_path / "tags").version() == version

    write_deltalake(posts, pa.table({"id": ["c"], "text": french()[:1]}), mode="append")
    assert tag(posts, *ONLY_LANGUAGE)["new"]["rows"] == 1
    DeltaTable(posts).delete("id = 'a'")
    assert tag(posts, *ONLY_LANGUAGE)["new"]["rows"] == 1
    assert tagged("id").rows() == [("b", "en"), ("c", "fr")]

    tag(lines(tmp_path / "more.jsonl", [{"id": "d", "text": ENGLISH}]), *ONLY_LANGUAGE)
    assert tagged("id")["id"].to_list() == ["b", "c", "d"]


def test_a_job_that_dies_between_commits_goes_on_with_the_rest(tag, tagged, tmp_path, monkeypatch):
    texts = [f"{ENGLISH} {uuid.UUID(int=number**20)}" for number in range(60)]
    posts = parquet(tmp_path / "posts.parquet", range(60), texts, row_group_size=10, compression=None)
    commit = TagTable.commit

    def commit_two_and_die(table, parts, added, removed):
        commit(table, list(added)[:2], list(added)[:2], removed)
        raise OSError("killed")

    with monkeypatch.context() as patch:
        patch.setattr(TagTable, "commit", commit_two_and_die)
        tag(posts, *ONLY_LANGUAGE, "--set=batch.split_mb=0.001", status=1)
    kept = len(tagged("id"))
    assert 0 < kept <= 20
    assert tag(posts, *ONLY_LANGUAGE)["new"]["rows"] == 60 - kept
    assert tagged("id")["id"].to_list() == list(range(60))


def test_adding_a_task_keeps_the_others_without_their_models(tag, tagged, tmp_path, shouting):
    posts = parquet(tmp_path / "posts.parquet", [1, 2], [ENGLISH, LOUD])
    tag(posts, "--task", "register")
    before = tagged("id")
    assert tag(posts, "--task", "shouting")["models"].keys() == {"shouting"}
    assert tagged("id").select(before.columns).equals(before)
    assert tagged("id")["shouting"].to_list() == ["calm", "shouting"]
    assert tag(posts, "--task", "register,shouting")["new"]["rows"] == 0


def test_a_compacted_table_is_carried_on(tag, tagged, tmp_path):
    folder = tmp_path / "posts"
    parquet(folder / "a.parquet", [1])
    parquet(folder / "b.parquet", [2])
    tag(folder, *ONLY_LANGUAGE)
    DeltaTable(tmp_path / "tags").optimize.compact()
    parquet(folder / "c.parquet", [3])
    assert tag(folder, *ONLY_LANGUAGE)["new"]["rows"] == 1
    parquet(folder / "a.parquet", [4, 5])
    tag(folder, *ONLY_LANGUAGE)
    assert tagged("id")["id"].to_list() == [2, 3, 4, 5]


def test_without_ids_rows_are_named_by_file_and_row(tag, tagged, tmp_path):
    pq.write_table(pa.table({"text": [ENGLISH, french()[0]]}), one := tmp_path / "one.parquet")
    (two := tmp_path / "two.csv").write_text(f"Exported on Monday\n\nTEXT;stars\n{ENGLISH};5\n")
    tag(one, two, *ONLY_LANGUAGE)
    assert tagged("file", "row").rows() == [(str(one), 1, "en"), (str(one), 2, "fr"), (str(two), 4, "en")]


@pytest.mark.parametrize(
    ("ids", "stored"),
    [
        (pa.array([2**64 - 1], pa.uint64()), Decimal(2**64 - 1)),
        (pa.array([b"\xff\x00"]), b"\xff\x00"),
        (pa.array([" 007"], pa.large_string()).dictionary_encode(), " 007"),
    ],
)
def test_an_id_keeps_its_value(tag, tagged, tmp_path, ids, stored):
    tag(parquet(tmp_path / "posts.parquet", ids), *ONLY_LANGUAGE)
    assert tagged("id")["id"].to_list() == [stored]


def test_only_the_id_and_the_text_are_read(tag, tagged, tmp_path):
    table = pa.table({"id": [1], "text": [ENGLISH], "html": ["<p>" * 1000]})
    pq.write_table(table, posts := tmp_path / "posts.parquet", compression=None, use_dictionary=False)
    damaged = bytearray(posts.read_bytes())
    start = pq.read_metadata(posts).row_group(0).column(2).data_page_offset
    damaged[start : start + 40] = b"\xff" * 40
    posts.write_bytes(damaged)
    tag(posts, *ONLY_LANGUAGE)
    assert tagged("id").rows() == [(1, "en")]


def test_an_unreadable_file_is_named_and_the_others_are_kept(tag, tagged, tmp_path):
    parquet(tmp_path / "posts" / "a.parquet", [1])
    pq.write_table(pa.table({"id": [2], "review": [ENGLISH]}), tmp_path / "posts" / "b.parquet")
    message = tag(tmp_path / "posts", *ONLY_LANGUAGE, status=1)
    assert "b.parquet" in message and "no column named text" in message and "review" in message
    assert tagged("id").rows() == [(1, "en")]


@pytest.mark.parametrize("kind", ["table", "folder"])
def test_a_place_that_tag_did_not_write_is_refused_untouched(tag, tmp_path, kind):
    if kind == "table":
        write_deltalake(tmp_path / "tags", pa.table({"id": [1]}))
    else:
        parquet(tmp_path / "tags" / "mine.parquet", [1])
    before = sorted((tmp_path / "tags").rglob("*"))
    tag(parquet(tmp_path / "posts.parquet", [1]), status=2)
    assert sorted((tmp_path / "tags").rglob("*")) == before
