import json

import numpy as np
import pytest
from mlflow import MlflowClient

from registra.catalog import load_folder
from registra.lake.store import Lake
from registra.lake.tables.records import EVALUATIONS
from registra.register.cnn.vectors import Vectors, read_vectors
from registra.register.scheme import PAPER_CLASSES

WORDS = {
    "en": ["yesterday", "species", "awful", "thanks", "stir", "buy"],
    "fi": ["eilen", "laji", "kamala", "kiitos", "sekoita", "osta"],
}
QUICK = ["--set", "cnn.learning_rate=0.05", "--set", "cnn.filters=16", "--set", "cnn.batch_size=8"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """One word gives each register away. The Finnish vectors of HI and IP are swapped, as if badly aligned."""
    for language, words in WORDS.items():
        lines = [f"{code}\t{word} n{n}\n" for code, word in zip(PAPER_CLASSES, words, strict=True) for n in range(20)]
        (tmp_path / language).mkdir()
        (tmp_path / language / "train.tsv").write_text("".join(lines))
        order = [0, 1, 2, 3, 4, 5] if language == "en" else [0, 1, 2, 3, 5, 4]
        Vectors(words, np.eye(6, dtype="f")[order]).write(tmp_path / "vectors" / f"{language}.vec")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_train_cnn_registers_a_model_that_reads_every_language_of_the_vectors(registra, folder):
    outcome = registra("train", "cnn", "en", "--vectors", "vectors", "--lake", "lake", *QUICK)
    assert outcome.status == 0, outcome.err
    result = json.loads(outcome.out)
    assert result["test_auc"] == dict.fromkeys([*PAPER_CLASSES, "average"], 1)
    model = load_folder(folder / "lake" / "_models" / result["model_version"])
    assert [prediction.label for prediction in model.predict(["eilen", "osta"], ["fi", "fi"])] == ["NA", "HI"]
    [stored] = Lake("lake").rows("models")
    history = MlflowClient(f"sqlite:///{folder}/lake/mlflow.db").get_metric_history(stored["mlflow_run_id"], "dev_auc")
    assert [metric.step for metric in history] == list(range(11, 111, 11))  # 84 texts are 11 batches.


def test_a_malformed_vector_file_stops_the_command(registra, folder):
    (folder / "vectors" / "fi.vec").write_text("1 6\neilen 1 2\n")
    outcome = registra("train", "cnn", "en", "--vectors", "vectors", "--lake", "lake")
    assert outcome.status == 1
    assert "fi.vec, line 2: expected a word and 6 numbers, found 2" in outcome.err


def test_a_test_set_without_vectors_is_refused(registra, folder):
    (folder / "vectors" / "fi.vec").unlink()
    outcome = registra("train", "cnn", "en", "--test", "fi/train.tsv", "--vectors", "vectors", "--lake", "lake")
    assert outcome.status == 1
    assert "holds no fi.vec" in outcome.err


def test_a_corpus_in_another_language_than_the_one_named_is_refused(registra, folder):
    data = ["--source", "fi", "--target", "en", "--vectors", "vectors"]
    outcome = registra("evaluate", "register-paper", *data, "--lake", "lake")
    assert outcome.status == 2
    assert "has texts in fi, not en" in outcome.err


def test_the_experiments_give_the_table_and_the_curve(registra, spark, folder, notebook):
    pytest.importorskip("fasttext")
    data = ["--source", "en", "--target", "fi", "--vectors", "vectors", "--figure", "curve.svg"]
    few = ["--set", "cnn.repeats=2", "--set", "cnn.curve_points=2"]
    earlier = {"task": "register", "experiment": "register paper", "setting": "cnn fi to fi", "repeat": 9, "step": 1}
    Lake("lake").append_rows(EVALUATIONS, [earlier | {"dataset": "fi/train.tsv"}])
    outcome = registra("evaluate", "register-paper", *data, "--lake", "lake", *QUICK, *few)
    assert outcome.status == 0, outcome.err

    header, _, *body = ([cell.strip() for cell in line.split("|")[1:-1]] for line in outcome.out.splitlines())
    table = {row[0]: dict(zip(header, row, strict=True)) for row in body}
    monolingual = ["fasttext fi to fi", "fasttext en to en", "cnn fi to fi", "cnn en to en"]
    assert header[1:] == [*monolingual, "cnn en to fi", "cnn en+fi to fi"]
    assert [table["average"][setting] for setting in monolingual] == ["100.0 ± 0.0"] * 4
    assert table["narrative (NA)"]["cnn en to fi"] == "100.0"
    assert float(table["how-to (HI)"]["cnn en to fi"]) <= 80

    averages = Lake("lake").rows("evaluations", label=None)
    points = [(name, 1) for name in monolingual[:2]] + [("cnn en to en", 0), ("cnn en to fi", 0)]
    points += [(name, share) for name in ("cnn fi to fi", "cnn en+fi to fi") for share in (0.5, 1)]
    assert sorted((row["setting"], row["step"], row["repeat"]) for row in averages) == sorted(
        (*point, repeat) for point in points for repeat in (0, 1)
    )

    client = MlflowClient(f"sqlite:///{folder}/lake/mlflow.db")
    parent = client.get_run(averages[0]["mlflow_run_id"]).info
    assert {"table-2.md", "figure-2.png"} <= {file.path for file in client.list_artifacts(parent.run_id)}
    [child] = client.search_runs([parent.experiment_id], "run_name = 'cnn en+fi to fi'")
    assert [metric.step for metric in client.get_metric_history(child.info.run_id, "curve_auc")] == [0, 50, 100]
    assert "<svg" in (folder / "curve.svg").read_text()

    shown = notebook("register-paper", folder / "lake", sizes="table_1.loc['how-to'].tolist()", auc="table_2.to_dict()")
    assert (shown["figures"], shown["sizes"], list(shown["auc"])) == (1, [14, 4, 14, 4], header[1:])
    for setting, auc in shown["auc"].items():
        assert f"{auc['how-to']:.1f}" == table["how-to (HI)"][setting]
        assert f"{auc['average']:.1f} ± {auc['its standard deviation']:.1f}" == table["average"][setting]


def test_derived_vectors_are_the_centred_mean_states_of_the_most_frequent_words(registra, folder):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "yester", "##day", *WORDS["en"][1:]]
    tokenizer = BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)})
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    encoder = BertModel(BertConfig(vocab_size=len(pieces), **sizes)).eval()
    encoder.save_pretrained("encoder")
    tokenizer.save_pretrained("encoder")

    (folder / "unlabelled.csv").write_text("Text,Lang\nhola hola mundo,ES\n")
    outcome = registra(
        "train", "vectors", "en", "unlabelled.csv", "--encoder", "encoder", "--out", "new", "--set", "cnn.vocabulary=6"
    )
    assert json.loads(outcome.out) == {"words": {"en": 6, "es": 2}}
    vectors = read_vectors(folder / "new" / "en.vec", 99)
    assert vectors.words == WORDS["en"]
    states = torch.cat([encoder(**tokenizer(word, return_tensors="pt"))[0].mean(1) for word in WORDS["en"]]).detach()
    np.testing.assert_allclose(vectors.matrix, torch.nn.functional.normalize(states - states.mean(0)), atol=0.03)
