"""The shipped model, on model-written texts."""

import pickle
import shutil
import subprocess
import sys
import unicodedata

import pyarrow as pa
import pytest

from registra.catalog import load_folder
from registra.errors import RegistraError
from registra.formality.model import FormalityModel
from registra.formality.passages import cut_passages, load_rows
from registra.shipped import SHIPPED
from registra.sources.rows import read_rows

FOLDER = SHIPPED / "formality"
TEXTS = {
    "casual": "Ouais bof, j'sais pas trop, c'est chelou ton truc mdr. T'inquiète, on en reparle demain !",
    "neutral": "Le conseil municipal a voté mardi le budget de la nouvelle école, qui ouvrira en septembre.",
    "formal": "Nul ne saurait se prévaloir des dispositions du présent article s'il n'en a informé le bailleur.",
}


@pytest.fixture(scope="module")
def model():
    return load_folder(FOLDER)


@pytest.mark.parametrize("repeats", [1, 10, 50])
def test_plain_cases_get_their_label_at_any_length(model, repeats):
    assert [each.label for each in model.predict([f"{text} " * repeats for text in TEXTS.values()])] == list(TEXTS)


def test_a_text_without_letters_or_in_an_unknown_language_gets_no_label(model):
    texts, languages = ["Ẹ kú àárọ̀ o", TEXTS["casual"], " ", None, "?"], ["yo", "fr", "fr", "fr", None]
    answers = [(each.label, each.confidence is None) for each in model.predict(texts, languages)]
    assert answers == [("undetermined", True), ("casual", False), *[("undetermined", True)] * 3]
    assert model.predict(texts[:1], languages[:1])[0].probabilities == {}


def test_typography_and_neighbours_change_no_answer(model):
    text = TEXTS["casual"]
    typeset = unicodedata.normalize("NFD", text).replace("'", "’").replace(" !", "\xa0!")
    assert model.predict([TEXTS["formal"], typeset], ["fr", "fr"])[1] == model.predict([text], ["fr"])[0]


def test_the_two_halves_answer_apart_as_they_do_together(model):
    inputs, network = pickle.loads(pickle.dumps((model.inputs, model.network)))
    texts = list(TEXTS.values())
    assert network.classify(pa.table(inputs.columns(texts))) == model.predict(texts)


def test_a_saved_model_carries_all_that_it_needs(model, tmp_path):
    copy = FormalityModel.load(model.save(tmp_path))
    assert copy.inputs.version == model.inputs.version
    assert copy.predict(list(TEXTS.values())) == model.predict(list(TEXTS.values()))


@pytest.mark.parametrize(
    ("file", "content", "problem"),
    [
        ("inputs.json", '{"definition": "0.1"}', "features of version 0.1"),
        ("ngrams.npz", "", "missing or damaged"),
        ("network.onnx", "cut short", "missing or damaged"),
    ],
)
def test_a_model_that_could_not_answer_as_it_did_is_refused(tmp_path, file, content, problem):
    folder = shutil.copytree(FOLDER, tmp_path / "model")
    (folder / file).write_text(content)
    with pytest.raises(RegistraError, match=problem):
        load_folder(folder)


def test_scoring_imports_no_training_library():
    script = (
        "import sys; from registra.formality.model import FormalityModel;"
        "FormalityModel.load(sys.argv[1]).predict(['Salut, ça va ?'], ['fr']);"
        "print({'torch', 'sklearn', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, FOLDER], text=True) == "set()\n"


def test_the_shipped_rows_are_what_the_inputs_compute_today(model, data):
    pool = {row["id"]: row["text"] for row in read_rows(data / "french/pool.jsonl.gz", {"id": [], "text": []})}
    dev = [passage.example for passage in cut_passages(pool) if passage.example.split == "dev"]
    rows = load_rows(FOLDER).slice(0, len(dev))
    assert rows["id"].to_pylist() == [example.id for example in dev]
    for name, values in model.inputs.columns([example.text for example in dev]).items():
        assert rows[name].to_numpy() == pytest.approx(values, abs=1e-6), f"{name} changed: train the model again"
