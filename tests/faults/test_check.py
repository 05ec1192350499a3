"""`status --check` notices each way in which a lake can be broken."""

import shutil

import pytest
from deltalake import write_deltalake

from registra.lake.store import PLAIN_STRINGS, Lake
from registra.pipelines.upkeep.check import check


@pytest.fixture
def lake(scenario, tmp_path):
    return Lake(shutil.copytree(scenario.undisturbed("run"), tmp_path / "lake"))


@pytest.mark.parametrize(
    ("table", "doubled", "emptied"),
    [
        ("documents", "1 documents share an id", "labels have no document"),
        ("segments", "1 segments share an id", "documents have no segment"),
        ("labels", "1 texts have several labels from one model", "segments lack their formality"),
        ("corpus", "1 documents are in the corpus twice", "survivors are not in the corpus"),
        ("rejects", "1 inputs disagree with their rejects", "inputs disagree with their rejects"),
        ("inputs", "1 inputs are counted twice", "inputs disagree with their documents"),
        ("models", "1 models are listed twice", "labels have no model"),
    ],
)
def test_doubled_and_lost_rows_are_found(lake, table, doubled, emptied):
    write_deltalake(lake.delta(table), lake.table(table).slice(0, 1), mode="append")
    assert doubled in check(lake)
    lake.delta(table).delete()
    assert emptied in "\n".join(check(lake))


def test_a_wrong_count_and_a_changed_model_fail_the_command(lake, registra, tmp_path):
    assert registra("status", "--check", "--lake", lake.uri).status == 0
    lake.delta("inputs").update({"present": "present + 1"}, predicate="dataset = 'posts'", session_config=PLAIN_STRINGS)
    next((tmp_path / "lake").glob("_models/*/network.onnx")).write_bytes(b"")
    outcome = registra("status", "--check", "--lake", lake.uri)
    assert outcome.status == 1
    assert "1 inputs do not add up" in outcome.err and "has changed since it was stored" in outcome.err
