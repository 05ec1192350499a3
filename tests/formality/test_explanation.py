"""Explanations, against values worked out by hand or by other means."""

import json
import math
import subprocess
import sys
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper

from registra.formality.explanation import explain, shapley_values, typical_inputs
from registra.formality.model import FormalityModel
from registra.formality.network import Network
from registra.formality.ngrams import NgramScorer, hash_ngrams
from registra.shipped import SHIPPED

TEXTS = Path(__file__).parents[2] / "docs" / "sample" / "texts" / "texts.jsonl"


@pytest.fixture(scope="module")
def model():
    return FormalityModel.load(SHIPPED / "formality")


def logistic_network(**weights):
    """The probability of casual is the sigmoid of the weighted sum."""
    matrix = numpy_helper.from_array(np.array([[weight, 0] for weight in weights.values()], np.float32), "weights")
    nodes = [helper.make_node("MatMul", ["features", "weights"], ["z"]), helper.make_node("Softmax", ["z"], ["p"])]
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None])] for name in ("features", "p")]
    graph = helper.make_graph(nodes, "logistic", *ends, [matrix])
    stored = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return Network(stored.SerializeToString(), ("casual", "formal"), tuple(weights), 0)


def test_the_command_explains_the_model_that_it_was_given(registra, model, tmp_path):
    folder = replace(model, network=logistic_network(word_ca=10, word_cela=-5, pronoun_je=0)).save(tmp_path / "model")
    (tmp_path / "texts.csv").write_text("text\nJe sais que ça marche et ça dure après cela\n", encoding="utf-8")
    line = json.loads(registra("label", tmp_path / "texts.csv", "--task=formality", "--explain", "--model", folder).out)

    def casual(ca, cela):
        return 1 / (1 + math.exp(5 * cela - 10 * ca))

    # Of ten words, two are ça and one is cela. Each effect is the mean of going first and going second.
    ca, cela = typical_inputs()["word_ca"], typical_inputs()["word_cela"]
    of_ca = (casual(0.2, cela) - casual(ca, cela) + casual(0.2, 0.1) - casual(ca, 0.1)) / 2
    of_cela = (casual(ca, 0.1) - casual(ca, cela) + casual(0.2, 0.1) - casual(0.2, cela)) / 2
    found = line["explanation"]
    assert (found["label"], found["typical"]) == ("casual", pytest.approx(casual(ca, cela), abs=1e-4))
    assert [(each["feature"], each["effect"], each["words"]) for each in found["features"]] == [
        ("word_ca", pytest.approx(of_ca, abs=1e-4), ["ça"]),
        ("word_cela", pytest.approx(of_cela, abs=1e-4), ["cela"]),
        ("pronoun_je", 0, ["je"]),
    ]


def test_sampled_orders_come_near_the_exact_shapley_values_of_the_shipped_network(model):
    reads = model.network.reads
    changes = {"word_ca": 0.02, "ngrams_casual": 0.2, "pronoun_je": 0.04, "tense_simple_past": 0.02, "sms_terms": 0.01}

    def casual(names):
        row = typical_inputs() | {name: changes[name] for name in names}
        return model.network.probabilities(pa.Table.from_pylist([row]))[0, model.classes.index("casual")]

    def exact(name):
        subsets = [subset for size in range(5) for subset in combinations(changes.keys() - {name}, size)]
        return sum((casual({*subset, name}) - casual(subset)) / 5 / math.comb(4, len(subset)) for subset in subsets)

    typical, values = (
        np.array([row[name] for name in reads], np.float32) for row in (typical_inputs(), typical_inputs() | changes)
    )
    _, effects = shapley_values(model.network, values, typical, "casual")
    assert effects == pytest.approx([exact(name) if name in changes else 0 for name in reads], abs=0.02)


def test_effects_add_up_to_the_probability_without_torch_in_any_language():
    command = [sys.executable, "-X", "importtime", "-m", "registra", "label", TEXTS, "--task=formality", "--explain"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()} & {"torch", "sklearn", "onnx"}
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["id"] for line in lines if line["explanation"] is None] == ["11"]
    for line in lines[:10]:
        found = line["explanation"]
        total = found["typical"] + sum(each["effect"] for each in found["features"]) + found["others"]
        assert (found["label"], total) == (line["label"], pytest.approx(line["confidence"], abs=1e-3))


def test_an_ngram_score_is_explained_by_the_words_that_push_it_from_the_usual(model):
    weights = np.zeros_like(model.inputs.scorer.weights)
    (pair,) = set(hash_ngrams("trop bien")) - set(hash_ngrams("bien trop"))
    weights[[pair, *hash_ngrams("ouf"), *hash_ngrams("certes")], 0] = [20, 10, -5]
    inputs = replace(model.inputs, scorer=NgramScorer(weights))
    own = FormalityModel(inputs, logistic_network(ngrams_casual=1))
    # Five tokens and four pairs, of which `ouf` comes twice; the score is damped by 40 more.
    [cause] = explain(own, "Ouf certes trop  bien ouf", "casual").causes
    assert (cause.value, cause.words) == (pytest.approx(25 / 48), ["trop bien", "ouf"])
    assert explain(own, "Certes il pleut", "casual").causes[0].words == ["certes"]


@given(st.text() | st.lists(st.sampled_from(["ça", "İ", "12", "34", "'", "!", "\n", "mot " * 90])).map(" ".join))
def test_the_parts_of_any_text_add_up_to_its_ngram_scores(model, text):
    names, parts = model.inputs.scorer.parts(text)
    assert parts.sum(axis=0) == pytest.approx(model.inputs.scorer.score(text))
    assert all(name in text.lower() for name in names)


@pytest.mark.parametrize("task", ["language", "register"])
def test_a_model_without_an_explainer_refuses(registra, task):
    refused = registra("label", TEXTS, f"--task={task}", "--explain")
    assert (refused.status, "leave out --explain" in refused.err) == (2, True)
