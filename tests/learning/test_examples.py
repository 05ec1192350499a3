"""Reading, splitting and scoring a user's labelled texts."""

import csv
import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from registra.errors import RegistraError
from registra.learning.method import method_of
from registra.learning.metrics import auc, label_scores, label_set_scores, number_scores
from registra.learning.model import Prediction
from registra.learning.splits import deal
from registra.learning.task import Answer
from registra.tasks import task_named


def write(path, rows, **dialect):
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def answers(path, answer=None):
    answer = answer or method_of(task_named("topic")).infer_answer([path])
    examples = method_of(task_named("topic", answer)).read([path])
    return [each.score if answer == Answer.NUMBER else each.labels for each in examples]


@pytest.mark.parametrize("delimiter", [",", ";"])
@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("Topic", ["Sport", " sport", "Sport", "Home  life", "home life"], [("Sport",)] * 3 + [("Home life",)] * 2),
        ("class", ["None", "NA", "", "null"], [("None",), ("NA",), ("null",)]),
        ("label", ["Food, drink", "Sport"], [("Food, drink",), ("Sport",)]),
        ("label", ["a, b", "b", "a|c"], [("a", "b"), ("b",), ("a", "c")]),
        ("labels", ["Food, drink; Sport", "Sport"], [("Food, drink", "Sport"), ("Sport",)]),
        ("tags", ['["a", "no"]', "['a']", "[]"], [("a", "no"), ("a",), ()]),
        ("labels", ['["a"]', '["b"]'], [("a",), ("b",)]),
        ("score", ["0", "1", "1.0"], [("0",), ("1",), ("1",)]),
        ("label", ["0", "1", "2"], [("0",), ("1",), ("2",)]),
        ("label", ["0,0", "1,0"], [("0",), ("1",)]),
        ("label", ["12,5 %", "100%"], [0.125, 1]),
        ("rating", ["1", "3", "5"], [1, 3, 5]),
        ("label", ["0,5", "-1,250", "2", "1 000,5"], [0.5, -1.25, 2, 1000.5]),
        ("label", ["0.5", "1,250", "1,000.5", "1e-3"], [0.5, 1250, 1000.5, 0.001]),
    ],
)
def test_the_answer_is_what_the_cells_suggest(tmp_path, header, cells, expected, delimiter):
    rows = [["Text", header], *([f"text {n}", cell] for n, cell in enumerate(cells))]
    assert answers(write(tmp_path / "a.csv", rows, delimiter=delimiter)) == expected


def test_json_values_are_read_like_cells_and_a_given_answer_overrules(tmp_path):
    (path := tmp_path / "a.jsonl").write_text("".join(json.dumps({"text": "t", "label": n}) + "\n" for n in (0, 1, 2)))
    assert answers(path, Answer.NUMBER) == [0, 1, 2]


def test_a_language_is_a_code_or_a_name(tmp_path):
    path = write(tmp_path / "a.csv", [["text", "label", "lang"], ["t", "a", "pt-BR"], ["u", "a", "French"]])
    assert [each.language for each in method_of(task_named("topic")).read([path])] == ["pt", "fr"]


def test_a_word_among_numbers_is_refused_with_its_line(tmp_path):
    rows = [["text", "label"], *(["t", n / 7] for n in range(30)), ["t", "n/a"]]
    with pytest.raises(RegistraError, match=r"a\.csv, line 32: 'n/a' is no number"):
        answers(write(tmp_path / "a.csv", rows))


def test_a_fifth_of_each_label_is_dev_and_a_copy_of_a_test_text_is_not_trained_on(tmp_path):
    rows = [[f"text {n}", "ab"[n < 10], ""] for n in range(30)] + [
        ["it’s  new", "a", "train"],
        ["it's new", "a", "test"],
    ]
    examples = method_of(task_named("topic")).read_seed(
        write(tmp_path / "a.csv", [["text", "label", "split"], *rows]), 0
    )
    sizes = {("a", "train"): 16, ("a", "dev"): 4, ("b", "train"): 8, ("b", "dev"): 2, ("a", "test"): 1}
    assert Counter((each.label, each.split) for each in examples) == sizes


@given(st.lists(st.tuples(st.text("ab ", max_size=3), st.sampled_from("xy")), min_size=1), st.randoms())
def test_splits_ignore_the_order_of_rows_and_keep_copies_together(rows, random):
    def splits():
        texts, labels = zip(*rows, strict=True)
        return set(zip((" ".join(text.split()) for text in texts), deal(texts, labels, "123", 0), strict=True))

    first = splits()
    random.shuffle(rows)
    assert splits() == first
    assert len(dict(first)) == len(first)


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0, 0.3, 1]))))
def test_auc_agrees_with_scikit_learn(rows):
    has, estimated = map(np.array, zip((True, 0.3), (False, 0.3), *rows, strict=True))
    assert auc(has, estimated) == pytest.approx(roc_auc_score(has, estimated))


def said(*labels, score=None):
    return Prediction(labels[0] if labels else "undetermined", list(labels), 0.8, {"a": 0.8, "b": 0.2}, score)


def test_each_kind_of_answer_is_scored_beside_its_baseline():
    one = label_scores([said("a"), said("a"), said(), said("a")], np.array(list("aaab")), ["a", "b"])
    expected = {"accuracy": 0.5, "majority_baseline": 0.75, "balanced_accuracy": 1 / 3, "abstained": 0.25}
    assert one == pytest.approx(one | expected | {"calibration_error": 0.8 - 2 / 3, "f1_a": 2 / 3})
    several = label_set_scores([said("a", "b"), said("b")], [["a", "b"], ["a"]], ["a", "b"])
    assert several == pytest.approx(several | {"f1": 2 / 3, "majority_baseline": 0.8, "accuracy": 0.5})
    number = number_scores([said(score=1), said(score=2)], np.array([0, 4]))
    assert number == {"mean_absolute_error": 1.5, "mean_baseline": 2, "r2": 0.375, "abstained": 0}
