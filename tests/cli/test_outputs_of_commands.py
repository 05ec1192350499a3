"""What each command will and will not write over, and the ids that it prints."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from registra import load_model
from registra.lake.store import Lake
from registra.lake.tables.texts import CORPUS

SAMPLE = Path(__file__).parents[2] / "docs" / "sample"


def lines(outcome):
    assert outcome.status == 0, outcome.err
    return [json.loads(line) for line in outcome.out.splitlines()]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Two data sets in which the id 1 means different texts."""
    monkeypatch.chdir(tmp_path)
    rows = [{"doc_id": name * 2, "dataset": name, "source_id": "1", "text": name} for name in "ab"]
    Lake(tmp_path / "lake").append_rows(CORPUS, [row | {"register_probabilities": {"OP": 0.5}} for row in rows])
    shutil.copy(SAMPLE / "seed.jsonl", tmp_path)
    return tmp_path.resolve()


@pytest.mark.parametrize(
    ("command", "mine"),
    [
        ("export --lake lake -o mine.jsonl", "mine.jsonl"),
        ("export --lake lake -o mine.parquet", "mine.parquet"),
        ("report --lake lake", "report.html"),
        ("review --lake lake -o mine.csv", "mine.csv"),
        ("review --seed seed.jsonl --apply sheet.csv", "seed.jsonl.bak"),
        ("annotate --lake lake --treebank absent.conllu -o mine.conllu", "mine.conllu"),
        ("lexicon absent.jsonl --output out", "out/forms.parquet"),
        ("train extractor absent.warc --gold absent.csv --output out", "out/vocabulary.json"),
        ("train formality --seed absent.csv --pool absent.csv --output out", "out/model.json"),
        ("train register absent.csv --output out", "out/encoder/notes.txt"),
        ("train vectors seed.jsonl --encoder absent --out out", "out/fr.vec"),
        ("evaluate register-paper --source a --target b --vectors . --figure mine.png --lake lake", "mine.png"),
        ("stel --lake lake --formality pairs.csv --output out", "out/formality.tsv"),
        ("stel --lake lake --formality pairs.csv --output out", "out/formality-review.csv"),
    ],
)
def test_a_users_file_is_refused_before_the_work_and_kept(registra, home, command, mine):
    (home / "pairs.csv").write_text("informal,formal\nhoi,Goedendag.\ndoei,Tot ziens.\n")
    (home / "sheet.csv").write_text("text,label\nWesh ça roule ou quoi les potos,casual\n")
    (home / mine).parent.mkdir(parents=True, exist_ok=True)
    (home / mine).write_text("an hour of work")
    outcome = registra(*command.split())
    assert (outcome.status, "no record of writing" in outcome.err) == (2, True), outcome.err
    assert (home / mine).read_text() == "an hour of work"
    assert (home / "seed.jsonl").read_bytes() == (SAMPLE / "seed.jsonl").read_bytes()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("export --lake lake -o lake/corpus/mix.parquet", "lies in the Delta table"),
        ("fetch stel --output lake/corpus --mirror absent", "lies in the Delta table"),
        ("review --lake lake --seed seed.csv -o seed.csv", "seed.csv is an input"),
        ("train register --tier cascade --accurate out/accurate --output out", "out/accurate is an input"),
        ("export --lake lake -o mix.parquet --format jsonl", "would hold JSON Lines"),
        ("export --lake lake -o mix.jsonl.gz --format parquet", "would hold Parquet"),
        ("export --lake lake -o mix.csv --format hplt", "would hold JSON Lines"),
        ("export --lake lake -o mix.jsonl.gzip", "to compress it, end the name in .gz"),
        ("annotate --lake lake -o mix.parquet", "would hold CoNLL-U"),
    ],
)
def test_a_wrong_place_or_name_is_refused(registra, home, command, message):
    before = set(home.rglob("*"))
    outcome = registra(*command.split())
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err
    assert set(home.rglob("*")) == before


def test_an_export_is_written_again(registra):
    for dataset in "ab":
        lines(registra("export", "--lake", "lake", "-o", "mix.parquet", "--where", f"dataset = '{dataset}'"))
    assert pq.read_table("mix.parquet")["text"].to_pylist() == ["b"]


def test_a_model_without_a_record_is_replaced_and_notes_beside_it_stay(home):
    model = load_model("formality")
    (model.save(home / "model") / ".registra").unlink()
    (home / "model" / "notes.txt").write_text("mine")
    model.network.save(home / "model")
    assert load_model(home / "model").kind == "formality-network"
    assert (home / "model" / "notes.txt").read_text() == "mine"


def test_hplts_ids_tell_data_sets_apart_in_either_format(registra, home):
    for name in ("labels.jsonl", "labels.parquet"):
        lines(registra("export", "--lake", "lake", "--format", "hplt", "-o", name))
    expected = [{"id": n * 2, "register_probabilities": {"OP": 0.5}, "dataset": n, "source_id": "1"} for n in "ab"]
    assert [json.loads(line) for line in (home / "labels.jsonl").read_text().splitlines()] == expected
    assert pq.read_table("labels.parquet").to_pylist(maps_as_pydicts="strict") == expected

    own = {"doc_id": "cc", "dataset": "c", "source_id": "2", "register_probabilities": {"OP": 0.5}}
    Lake(home / "lake").append_rows(CORPUS, [own])
    lines(registra("export", "--lake", "lake", "--format", "hplt", "-o", "labels.jsonl", "--where", "dataset = 'c'"))
    assert json.loads((home / "labels.jsonl").read_text()) == {"id": "2", "register_probabilities": {"OP": 0.5}}


def test_the_rows_of_a_table_of_two_files_are_told_apart(registra):
    for texts in (["The cat is asleep.", "Le chat dort encore."], ["Die Katze schläft noch."]):
        write_deltalake("table", pa.table({"text": texts}), mode="append")
    found = lines(registra("label", "table", "--task", "language"))
    by_text = {pq.read_table(line["file"])["text"][line["position"] - 1].as_py(): line["label"] for line in found}
    assert by_text == {"The cat is asleep.": "en", "Le chat dort encore.": "fr", "Die Katze schläft noch.": "de"}
    assert [line["id"] for line in found] == [f"{line['file']}:{line['position']}" for line in found]


def test_own_ids_stay_and_a_file_named_twice_is_read_once(registra, home):
    for name in "ab":
        (home / f"{name}.jsonl").write_text('{"id": 7, "html": "<p>The cat is asleep on the sofa.</p>"}\n')
    places = [(str(home / "b.jsonl"), 1), (str(home / "a.jsonl"), 1)]
    labelled = lines(registra("label", "b.jsonl", "[ab].jsonl", "--task", "language"))
    assert [(line["id"], line["file"], line["position"]) for line in labelled] == [("7", *place) for place in places]
    assert [(line["file"], line["position"]) for line in lines(registra("extract", "b.jsonl", "a.jsonl"))] == places
