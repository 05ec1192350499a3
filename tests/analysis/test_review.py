"""From a lake to a sheet and back into a seed, on model-written texts."""

import csv
import gzip
import json
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from registra.formality import FORMALITY
from registra.lake.dev_sets import fix_dev_set
from registra.lake.store import Lake
from registra.lake.tables.records import MODELS
from registra.lake.tables.texts import CORPUS
from registra.learning.method import method_of
from registra.learning.teaching import by_worth

SAMPLE = Path(__file__).parents[2] / "docs" / "sample"
SEED = [json.loads(line) | {"note": "kept"} for line in (SAMPLE / "seed.jsonl").read_text("utf-8").splitlines()]
FRENCH = [json.loads(line)["text"] for line in (SAMPLE / "texts" / "texts.jsonl").read_text("utf-8").splitlines()[:6]]
FORMULA = '=SOMME(A1;A2), c\'est la "formule" que je tape <b>tous les jours</b>\net elle ne marche toujours pas.'
NEW = "Le musée ouvrira ses portes au public dès le premier dimanche du mois de mars."


def write_csv(path, rows, **dialect):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def result(outcome):
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


def texts_of(seed):
    return {example.text: (example.label, example.split) for example in method_of(FORMALITY).read_seed(seed, 0)}


def write_seed(path):
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist([row | {"id": n} for n, row in enumerate(SEED)]), path)
    elif path.suffix in (".csv", ".tsv"):
        rows = [["Texte", "Class", "note"], *([row["text"], row["label"].title(), "kept"] for row in SEED)]
        write_csv(path, rows, delimiter=";" if path.suffix == ".csv" else "\t")
    else:
        data = (json.dumps(SEED) if path.suffix == ".json" else "\n".join(map(json.dumps, SEED))).encode()
        path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


@pytest.fixture
def seed(tmp_path):
    return write_seed(tmp_path / "seed.jsonl")


@pytest.fixture
def lake(tmp_path):
    quoting = [f"Lu ailleurs ce matin : {row['text']} Voilà." for row in SEED]
    texts = [FORMULA, *FRENCH, FRENCH[0].upper(), *quoting]
    rows = [{"doc_id": f"d{n}", "text": text, "language": "fr", "word_count": 50} for n, text in enumerate(texts)]
    english = {"doc_id": "e", "text": "The museum will open on the first Sunday of March.", "language": "en"}
    Lake(tmp_path / "lake").append_rows(CORPUS, [*rows, english])
    return tmp_path / "lake"


def test_doubtful_texts_come_first_unless_short_or_like_an_earlier_one():
    casual = np.array([0.99, 0.5, 0.51, 0.6, 0.5])
    features = np.array([[0, 0], [1, 1], [1, 1], [-1, 1], [1, -1]])
    order = by_worth(1 - abs(2 * casual - 1), features, np.array([900, 900, 900, 900, 30]))
    assert list(order) == [1, 3, 4, 0, 2]


@given(st.lists(st.tuples(st.sampled_from([0, 0.5, 1]), st.integers(0, 1), st.integers(0, 400)), min_size=1))
def test_every_text_is_ranked_once(rows):
    casual, features, lengths = np.array(rows).T
    assert sorted(by_worth(1 - abs(2 * casual - 1), features[:, None], lengths)) == list(range(len(rows)))


def test_a_sheet_has_no_copy_and_nothing_of_the_seed_or_the_dev_set(registra, lake, seed, tmp_path):
    fix_dev_set(Lake(lake), "formality", pa.table({"text": FRENCH[5:], "language": ["fr"], "label": ["formal"]}))
    result(registra("review", "--lake", lake, "--seed", seed, "-o", tmp_path / "sheet.csv"))
    rows = read_csv(tmp_path / "sheet.csv")
    assert sorted(row["text"].lower() for row in rows) == sorted(text.lower() for text in [f"'{FORMULA}", *FRENCH[:5]])
    assert {row["label"] for row in rows} == {""}
    assert result(registra("review", "--lake", lake, "-o", tmp_path / "two.csv", "--count", 2))["rows"] == 2


def test_a_formula_stays_text_in_a_workbook_and_comes_back_once(registra, lake, seed, tmp_path):
    sheet = tmp_path / "sheet.xlsx"
    result(registra("review", "--lake", lake, "--seed", seed, "-o", sheet))
    book = openpyxl.load_workbook(sheet)
    [(label, text, *_)] = [row for row in book.active.iter_rows() if row[-1].value == "d0-p1"]
    assert (text.value, text.data_type) == (FORMULA, "s")
    label.value = "Casual"
    book.save(sheet)

    assert result(registra("review", "--apply", sheet, "--seed", seed))["added"] == 1
    last = json.loads(seed.read_text("utf-8").splitlines()[-1])
    assert last == {"id": "d0-p1", "text": FORMULA, "label": "casual", "split": "train"}
    once = seed.read_bytes()
    assert result(registra("review", "--apply", sheet, "--seed", seed))["unchanged"] == 1
    assert seed.read_bytes() == once
    assert result(registra("review", "--lake", lake, "--seed", seed, "-o", tmp_path / "next.csv"))["rows"] == 6


@pytest.mark.parametrize("suffix", ["jsonl", "jsonl.gz", "json", "csv", "tsv", "parquet"])
def test_a_seed_keeps_its_rows_columns_and_splits(registra, tmp_path, suffix):
    seed = write_seed(tmp_path / f"seed.{suffix}")
    before, stored = texts_of(seed), seed.read_bytes()
    trained, tested = (next(t for t in before if before[t] == ("casual", split)) for split in ("train", "test"))
    answers = [[f"'{FORMULA}", "casual"], [NEW, "None"], [trained, "neutral"], [tested, "formal"], [FRENCH[0], ""]]
    sheet = write_csv(tmp_path / "sheet.csv", [["text", "label"], *answers, [f"{tested} Eh oui.", "casual"]])
    counts = {"added": 2, "relabelled": 1, "unchanged": 0, "held_out": 2, "texts": 20}
    assert result(registra("review", "--apply", sheet, "--seed", seed)) == {"seed": str(seed), **counts}
    changes = {FORMULA: ("casual", "train"), NEW: ("undetermined", "train"), trained: ("neutral", "train")}
    assert texts_of(seed) == before | changes
    assert Path(f"{seed}.bak").read_bytes() == stored
    if suffix == "csv":
        rows = read_csv(seed)
        assert ([row["note"] for row in rows], rows[-2]["Texte"]) == (["kept"] * 18 + ["", ""], f"'{FORMULA}")
    elif suffix == "json":
        assert [row.get("note") for row in json.loads(seed.read_bytes())] == ["kept"] * 18 + [None, None]


def test_a_seed_keeps_its_column_types_and_its_kind_of_json(registra, tmp_path):
    sheet = write_csv(tmp_path / "sheet.csv", [["text", "label"], [NEW, "neutral"]])
    tags = pa.array([[("votes", 2)]] * len(SEED), pa.map_(pa.string(), pa.int8()))
    table = pa.Table.from_pylist(SEED).append_column("tags", tags).append_column("rank", [np.ones(len(SEED), "int8")])
    pq.write_table(table, tmp_path / "seed.parquet")
    lines = write_seed(tmp_path / "seed.jsonl").rename(tmp_path / "lines.json")
    for seed in (tmp_path / "seed.parquet", lines):
        result(registra("review", "--apply", sheet, "--seed", seed))
    assert pq.read_table(tmp_path / "seed.parquet").select(table.column_names)[:-1] == table
    assert [json.loads(line)["text"] for line in lines.read_bytes().splitlines()] == [*table["text"].to_pylist(), NEW]


def test_a_workbook_offers_the_seeds_own_labels(registra, lake, tmp_path):
    seed = write_csv(tmp_path / "seed.csv", [["text", "label"], [NEW, "Soutenu"], [FRENCH[0], "familier"]])
    result(registra("review", "--lake", lake, "--seed", seed, "-o", tmp_path / "sheet.xlsx"))
    [choices] = openpyxl.load_workbook(tmp_path / "sheet.xlsx").active.data_validations.dataValidation
    assert choices.formula1 == '"familier,soutenu,none"'


@pytest.mark.parametrize("text", [FORMULA, f"'{FORMULA}"])
def test_a_text_comes_back_from_a_sheet_that_was_saved_in_the_other_format(registra, seed, tmp_path, text):
    Lake(tmp_path / "lake").append_rows(CORPUS, [{"doc_id": "a", "text": text, "language": "fr"}])
    for name in ("out.csv", "out.xlsx"):
        result(registra("review", "--lake", tmp_path / "lake", "-o", tmp_path / name))
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    write_csv(tmp_path / "in.csv", [["text", "label"], [book.active["B2"].value, "casual"]])
    book.active["A2"], book.active["B2"] = "casual", read_csv(tmp_path / "out.csv")[0]["text"]
    book.save(tmp_path / "in.xlsx")
    assert result(registra("review", "--apply", tmp_path / "in.csv", "--seed", seed))["added"] == 1
    assert result(registra("review", "--apply", tmp_path / "in.xlsx", "--seed", seed))["unchanged"] == 1
    assert text in texts_of(seed)


def test_a_sheet_as_a_spreadsheet_saves_it_gives_the_same_labels(registra, seed, tmp_path):
    before = texts_of(seed)
    rows = [["Relecture de mars"], [], ["ID", "Text", " LABEL"], ["1,2E+15", NEW, "NEUTRAL "], ["", "", ""]]
    sheet = write_csv(tmp_path / "sheet.csv", [*rows, ["1,2E+15", FORMULA, "Casual"]], delimiter=";")
    result(registra("review", "--apply", sheet, "--seed", seed))
    assert texts_of(seed) == before | {NEW: ("neutral", "train"), FORMULA: ("casual", "train")}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["", NEW, "casual"], ["", FRENCH[0], "casaul"]], "line 3: the seed has no label 'casaul'"),
        ([["", NEW, "casual"], ["", NEW, "formal"]], "line 3: line 2 has this text with another label"),
        ([["a-p1", NEW, "casual"], ["a-p1", FRENCH[0], "casual"]], "line 3: another text has the id a-p1"),
        ([["", "#NAME?", "casual"]], "line 2: the text is #NAME?"),
        ([["", NEW, ""]], "has no label yet"),
        ([["", row["text"], "neutral"] for row in SEED], "no text in train with the label 'casual'"),
    ],
)
def test_a_faulty_sheet_is_refused_and_changes_nothing(registra, seed, tmp_path, rows, message):
    stored = seed.read_bytes()
    sheet = write_csv(tmp_path / "sheet.csv", [["id", "text", "label"], *rows])
    refused = registra("review", "--apply", sheet, "--seed", seed)
    assert (refused.status, seed.read_bytes()) == (1, stored)
    assert message in refused.err


def test_no_sheet_is_overwritten_and_a_self_trained_lake_needs_its_seed(registra, lake, tmp_path):
    sheet = write_csv(tmp_path / "sheet.csv", [["an hour of work"]])
    assert "exists" in registra("review", "--lake", lake, "-o", sheet).err
    assert sheet.read_text() == "an hour of work\n"
    Lake(lake).append_rows(MODELS, [{"model_version": "v", "task": "formality", "training": "t"}])
    assert "add --seed" in registra("review", "--lake", lake, "-o", tmp_path / "other.csv").err


def test_a_lake_without_french_says_so(registra, tmp_path):
    Lake(tmp_path / "lake").create(CORPUS)
    assert "has no French text" in registra("review", "--lake", tmp_path / "lake", "-o", tmp_path / "sheet.csv").err
