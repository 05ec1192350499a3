"""What release 0.2.0 stored opens whole, and gives what it gave then. Only public interfaces are used.

make.py says what the archive holds. It borrows nothing from the models that ship today."""

import json
import shutil
import tarfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from registra import load_model, open_lake

from .material import FETCHES, STAGED, TEXTS

TEXT_MODELS = [
    *("formality", "register-fast", "register-accurate", "register-ready", "register-cascade", "register-cnn"),
    *("style-encoder", "style-encoder-transformer"),
]
# Transformers compute in 16 bits where the processor can.
CLOSE = 0.02


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    with tarfile.open(Path(__file__).with_name("0.2.0.tar.xz")) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("release"), filter="data")
    return folder


@pytest.fixture(scope="module")
def recorded(stored):
    return json.loads((stored / "recorded.json").read_text())


@pytest.fixture
def lake(stored, tmp_path):
    return shutil.copytree(stored / "lake", tmp_path / "lake")


def assert_same_answers(answers, recorded, within=1e-3):
    assert [(one["label"], one["labels"]) for one in answers] == [(one["label"], one["labels"]) for one in recorded]
    for now, then in zip(answers, recorded, strict=True):
        assert now["confidence"] == pytest.approx(then["confidence"], abs=within)
        assert now["probabilities"] == pytest.approx(then["probabilities"], abs=within)


def result(outcome):
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


@pytest.mark.parametrize("name", TEXT_MODELS)
def test_a_model_answers_as_it_did(stored, recorded, name):
    model, texts = load_model(stored / "models" / name), recorded["models"]["texts"]
    expected = recorded["models"]["answers"][name]
    if name.startswith("style"):
        np.testing.assert_allclose(model.encode(texts), expected, atol=CLOSE)
    else:
        assert any(one["probabilities"] for one in expected)
        assert_same_answers([asdict(one) for one in model.predict(texts)], expected, CLOSE)


def test_a_rounds_network_answers_as_it_did(stored, recorded):
    then = recorded["models"]["formality-network"]
    answers = load_model(stored / "models" / "formality-network").classify(pa.table(then["features"]))
    assert_same_answers([asdict(one) for one in answers], then["answers"])


def test_an_extractor_takes_what_it_was_taught(registra, stored, recorded):
    model = f"--set=extraction.model={stored / 'models' / 'block-extractor'}"
    page = result(registra("extract", stored / "inputs" / "notes.html", model))
    assert page["text"] == recorded["models"]["block-extractor"]


def test_the_lake_opens_whole_and_its_models_give_its_labels(registra, lake, recorded):
    opened, then = open_lake(lake), recorded["lake"]
    assert {name: opened.table(name).num_rows for name in then["rows"]} == then["rows"]
    for table in ("documents", "corpus"):
        rows = opened.sql(f"SELECT {', '.join(then[table][0])} FROM {table} ORDER BY doc_id").to_pylist()
        assert rows == sorted(then[table], key=lambda row: row["doc_id"])
    assert result(registra("status", "--json", "--check", "--lake", lake))["faults"] == []

    texts = opened.sql("FROM corpus JOIN style_vectors USING (doc_id) WHERE language = 'fr'").to_pydict()
    for task in ("formality", "register"):
        made = load_model(task, lake).predict(texts["text"], texts["language"])
        assert [one.label for one in made] == texts[task]
        assert [one.confidence for one in made] == pytest.approx(texts[f"{task}_confidence"], abs=1e-3)
    vectors = load_model("style", lake).encode(texts["text"])
    assert (vectors * np.array(texts["vector"])).sum(axis=1).min() > 0.99


def test_the_lake_is_carried_on_from_its_unfinished_batch(spark, registra, lake, recorded, tmp_path):
    (tmp_path / "new.csv").write_text(f'text\n"{TEXTS[0]}"\n')
    result(registra("run", tmp_path / "new.csv", "--lake", lake))
    result(registra("embed", "--lake", lake))

    opened, then = open_lake(lake), recorded["lake"]
    assert {row["text"] for row in then["documents"]} <= set(opened.table("documents")["text"].to_pylist())
    corpus = {row["text"]: row for row in opened.sql("FROM corpus JOIN style_vectors USING (doc_id)").to_pylist()}
    for row in then["corpus"]:
        assert [corpus[row["text"]][name] for name in ("formality", "register")] == [row["formality"], row["register"]]
    assert all(corpus[text]["formality"] and corpus[text]["register"] for text in (STAGED, TEXTS[0]))
    assert {row["quality"] for row in corpus.values()} == {"clean"}
    assert [text in corpus for text in FETCHES.values()] == [False, True]
    assert result(registra("status", "--json", "--check", "--lake", lake))["faults"] == []


@pytest.mark.spark35
def test_a_saved_pipeline_gives_the_rows_that_it_gave(spark, stored, recorded):
    from pyspark.ml import PipelineModel

    then = recorded["pipeline"]
    texts = spark.createDataFrame(sorted({(row["id"], row["text"]) for row in then}), "id int, text string")
    found = PipelineModel.load(str(stored / "pipeline")).transform(texts.coalesce(1)).collect()
    now = [row.asDict(recursive=True) for row in found]
    for name in ("id", "position", "segment", "language"):
        assert [row[name] for row in now] == [row[name] for row in then]
    for name in ("formality", "register"):
        assert_same_answers([row[name] for row in now], [row[name] for row in then])
    for name in ("features", "style"):
        assert [row[name] is None for row in now] == [row[name] is None for row in then]
        vectors = [row[name].toArray() for row in now if row[name] is not None]
        np.testing.assert_allclose(vectors, [row[name] for row in then if row[name]], rtol=1e-3, atol=1e-3)
