"""The commands that start no Spark."""

import csv
import gzip
import io
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import registra as api
from registra.lake.store import Lake
from registra.lake.tables.texts import CORPUS

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "docs" / "sample"


def lines(outcome):
    assert outcome.status == 0, outcome.err
    return [json.loads(line) for line in outcome.out.splitlines()]


@pytest.fixture
def lake(tmp_path):
    def row(name, language, formality, confidence, registers, text="words"):
        labels = {"formality": formality, "formality_confidence": confidence, "registers": list(registers)}
        return {"doc_id": name, "language": language, "text": text, "register_probabilities": registers, **labels}

    rows = [
        row("a", "fr", "casual", 0.95, {"OP": 0.6}, "=1+1"),
        row("b", "fr", "casual", 0.5, {"HI": 0.9, "MT": 0.8}),
        row("c", "en", None, None, {"NA": 0.9, "HI": 0.55}),
        row("d", None, None, None, {}),
    ]
    Lake(tmp_path / "lake").append_rows(CORPUS, rows)
    return tmp_path / "lake"


def test_label_answers_every_row_in_order_with_a_formality(registra):
    found = lines(registra("label", SAMPLE / "texts" / "texts.jsonl", "--task", "formality"))
    assert [line["id"] for line in found] == [str(n) for n in range(1, 12)]
    french = ["casual", "casual", "neutral", "neutral", "formal", "formal"]
    assert [line["label"] for line in found[:7]] == [*french, "neutral"]
    assert found[0]["score"] < found[2]["score"] < found[4]["score"]
    assert found[0]["confidence"] == found[0]["probabilities"]["casual"]
    assert found[10] == {"id": "11", "label": "undetermined", "confidence": None, "probabilities": {}}


def test_label_gives_languages_and_registers(registra):
    texts = SAMPLE / "texts" / "texts.jsonl"
    languages = lines(registra("label", texts, "--task", "language"))
    assert [line["label"] for line in languages[5:9]] == ["fr", "en", "en", "de"]
    assert "HI" in lines(registra("label", texts, "--task", "register"))[6]["labels"]


def test_extract_is_the_same_by_command_and_in_python(registra):
    page = SAMPLE / "texts" / "market.html"
    [line] = lines(registra("extract", page))
    assert line["title"] == "Le marché couvert rouvre samedi"
    assert line["text"].endswith("au printemps prochain.")
    assert line["text"] == api.extract(page.read_bytes()).text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.jsonl"], "missing.jsonl matches no file"),
        ([SAMPLE / "texts", "--set", "segments.size=big"], "segments.size='big'"),
        ([SAMPLE / "texts", "--set", "models.formality=v7"], "no model 'v7'"),
        ([SAMPLE / "texts", "--seed", SAMPLE / "seed.jsonl", "--set", "self_training.rounds=0"], "rounds='0'"),
    ],
)
def test_wrong_usage_is_refused_before_spark_starts(registra, tmp_path, monkeypatch, arguments, message):
    monkeypatch.setattr("registra.spark.session.spark_session", lambda *_, **__: pytest.fail("Spark was started"))
    outcome = registra("run", *arguments, "--lake", tmp_path)
    assert outcome.status == 2
    assert message in outcome.err


@pytest.mark.parametrize("entry", [["-m", "registra", "run"], [ROOT / "jobs" / "run.py"]])
def test_help_imports_nothing_heavy(entry):
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", *entry, "--help"], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in shown.stderr.splitlines()}
    assert "Usage: registra run" in shown.stdout
    assert "click" in imported
    assert not imported & {"numpy", "pyarrow", "pydantic", "pyspark", "torch", "mlflow"}


def test_sql_prints_each_format_and_a_formula_stays_text(registra, lake):
    query = "SELECT doc_id, text, registers FROM corpus WHERE doc_id = 'a'"
    assert lines(registra("sql", query, "--lake", lake, "--format", "jsonl")) == [
        {"doc_id": "a", "text": "=1+1", "registers": ["OP"]}
    ]
    sheet = registra("sql", query, "--lake", lake, "--format", "csv").out
    assert list(csv.reader(io.StringIO(sheet)))[1] == ["a", "'=1+1", '["OP"]']
    assert registra("sql", query, "--lake", lake).out.splitlines()[2].split() == ["a", "=1+1", '["OP"]']
    wrong = registra("sql", "FROM corpse", "--lake", lake)
    assert (wrong.status, wrong.err.splitlines()[-1]) == (2, "The tables are corpus.")


def test_status_counts_rows_and_labels(registra, lake):
    [found] = lines(registra("status", "--json", "--lake", lake))
    assert (found["tables"], found["languages"], found["formality"]) == (
        {"corpus": 4},
        {"fr": 2, "en": 1},
        {"casual": 2},
    )


@pytest.mark.parametrize(
    ("selection", "ids"),
    [
        ([], "abcd"),
        (["--language", "FR"], "ab"),
        (["--register", "hi,OP", "--without-register", "MT"], "ac"),
        (["--register", "HI", "--min-confidence", "0.8"], "b"),
        (["--formality", "Casual", "--min-confidence", "0.9"], "a"),
        (["--where", "language IS NULL"], "d"),
    ],
)
def test_export_writes_the_selection(registra, lake, tmp_path, selection, ids):
    lines(registra("export", "--lake", lake, "--output", tmp_path / "mix.parquet", *selection))
    assert "".join(pq.read_table(tmp_path / "mix.parquet")["doc_id"].to_pylist()) == ids


def test_export_writes_labels_in_hplts_shape(registra, lake, tmp_path):
    lines(registra("export", "--lake", lake, "-o", tmp_path / "l.jsonl.gz", "--format", "hplt", "--language", "en"))
    expected = {"id": "c", "register_probabilities": {"NA": 0.9, "HI": 0.55}}
    assert json.loads(gzip.decompress((tmp_path / "l.jsonl.gz").read_bytes())) == expected


def test_only_a_model_that_is_no_worse_on_dev_is_promoted(registra, lake, tmp_path):
    shipped = api.load_model("formality")
    worse = replace(shipped, network=replace(shipped.network, undetermined_below=1.0)).save(tmp_path / "worse")
    assert "no formality dev set" in registra("promote", worse, "--lake", lake).err
    refused = registra("promote", worse, "--lake", lake, "--dev", SAMPLE / "seed.jsonl")
    assert refused.status == 1
    assert "scores 0.0 on the dev set" in refused.err
    assert api.load_model("formality", lake).network.undetermined_below < 1

    equal = replace(shipped, network=replace(shipped.network, undetermined_below=0.001)).save(tmp_path / "equal")
    lines(registra("promote", equal, "--lake", lake))
    assert api.load_model("formality", lake).network.undetermined_below == 0.001
