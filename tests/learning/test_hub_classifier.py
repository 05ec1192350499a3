"""Tiny classifiers with random weights, checked against transformers' own pipeline."""

import json

import pytest
import torch
import transformers

from registra.errors import RegistraError
from registra.learning.hub_classifier import HubClassifier, wrap
from registra.learning.model import model_version, read_manifest
from registra.learning.task import Answer, Task
from registra.register import REGISTER, ready
from registra.register.options import RegisterOptions

WORDS = ["good", "bad", "film", "plot", "very", "not"]
TEXTS = ["good film", "not a very good plot", "bad", "very bad film " * 4000, "plot " * 9]
LABELS = ("sad", "glad", "mad")
SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "initializer_range": 0.7}


def saved(folder, kind="BertForSequenceClassification", labels=LABELS, **settings):
    """It has 21 positions, and its tokenizer does not say so."""
    vocabulary = {token: n for n, token in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS])}
    network = getattr(transformers, kind)
    config = network.config_class(
        vocab_size=len(vocabulary), max_position_embeddings=21, id2label=dict(enumerate(labels)), **SIZES, **settings
    )
    torch.manual_seed(1)
    network(config).save_pretrained(folder)
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return str(folder)


def expected(folder, limit=21):
    answers = transformers.pipeline("text-classification", folder)(TEXTS, top_k=None, truncation=True, max_length=limit)
    return [{each["label"]: each["score"] for each in answer} for answer in answers]


@pytest.mark.parametrize(
    ("settings", "limit"),
    [
        ({}, 21),
        ({"kind": "RobertaForSequenceClassification", "pad_token_id": 0}, 20),
        ({"kind": "GPT2ForSequenceClassification"}, 21),
    ],
)
def test_one_label_is_the_pipelines_for_short_and_long_texts(tmp_path, settings, limit):
    model = wrap(folder := saved(tmp_path, **settings), Task("mood", Answer.ONE_LABEL), None, "cpu")
    assert (model.task, model.answer, model.classes) == ("mood", Answer.ONE_LABEL, LABELS)
    for made, scores in zip(model.predict(TEXTS), expected(folder, limit), strict=True):
        assert made.labels == [max(scores, key=scores.get)]
        assert made.probabilities == pytest.approx(scores, abs=2e-4)


def test_several_labels_are_those_likelier_than_not(tmp_path):
    model = HubClassifier.pretrained(folder := saved(tmp_path, problem_type="multi_label_classification"), "mood")
    assert model.answer == Answer.SEVERAL_LABELS
    for made, scores in zip(model.predict(TEXTS), expected(folder), strict=True):
        assert made.labels == [label for label, score in scores.items() if score >= 0.5]
        assert made.probabilities == pytest.approx(scores, abs=2e-4)


@pytest.mark.parametrize("problem", ["regression", None])
def test_a_head_with_one_output_gives_a_number(tmp_path, problem):
    model = HubClassifier.pretrained(folder := saved(tmp_path, labels=["stars"], problem_type=problem), "stars")
    assert model.answer == Answer.NUMBER
    scores = [made.score for made in model.predict([*TEXTS, ""])]
    assert scores == pytest.approx([*(each["stars"] for each in expected(folder)), None], abs=2e-4)


def test_a_blank_text_is_undetermined(tmp_path):
    model = HubClassifier.pretrained(saved(tmp_path), "mood")
    assert [made.label for made in model.predict(["", " \n", None], [None] * 3)] == ["undetermined"] * 3
    assert model.predict([]) == []


def test_a_saved_copy_answers_alike_and_has_one_version(tmp_path):
    folder = saved(tmp_path / "hub")
    model, unused = (HubClassifier.pretrained(folder, "mood", max_tokens=8) for _ in range(2))
    made = model.predict(TEXTS)
    assert [one.probabilities for one in made] == [pytest.approx(each, abs=2e-4) for each in expected(folder, 8)]
    assert model_version(model.save(tmp_path / "used")) == model_version(unused.save(tmp_path / "unused"))
    assert HubClassifier.load(tmp_path / "used").predict(TEXTS) == made
    manifest = read_manifest(tmp_path / "used")
    assert (manifest["task"], manifest["answer"], manifest["classes"]) == ("mood", "one label", list(LABELS))


def test_a_ready_register_model_has_one_version_with_and_without_bf16(tmp_path, monkeypatch):
    folder, versions = saved(tmp_path / "hub", labels=["OP", "NA"]), set()
    for dtype in (torch.float32, torch.bfloat16):
        monkeypatch.setattr(ready, "fast_dtype", lambda _, dtype=dtype: dtype)
        versions.add(model_version(ready.wrap(folder, REGISTER, RegisterOptions(), "cpu").save(tmp_path / str(dtype))))
    assert len(versions) == 1


def test_an_attention_kernel_that_the_folder_names_is_not_used(tmp_path):
    before = HubClassifier.pretrained(saved(tmp_path), "mood").predict(TEXTS)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"attn_implementation": "its_own"}))
    assert HubClassifier.pretrained(str(tmp_path), "mood").predict(TEXTS) == before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kind": "BertModel"}, "has no trained head"),
        ({"kind": "BertForTokenClassification"}, "has no trained head"),
        ({"problem_type": "regression"}, "estimates 3 numbers"),
    ],
)
def test_what_cannot_label_a_text_is_refused(tmp_path, settings, message):
    with pytest.raises(RegistraError, match=message):
        HubClassifier.pretrained(saved(tmp_path, **settings), "mood")
