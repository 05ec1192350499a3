import lightgbm
import numpy as np
import pytest

from registra.extraction.forest import Forest, to_onnx
from registra.extraction.layout import Layout
from registra.extraction.markup import parse
from registra.extraction.options import ExtractionOptions
from registra.extraction.outline import outline
from registra.extraction.scores import Gold, score
from registra.extraction.targets import block_targets
from registra.extraction.training import site_folds


def layout_of(html):
    return Layout(outline(parse(html, None, ExtractionOptions())))


def test_wrappers_do_not_change_the_tree():
    bare = layout_of("<p>a</p><div><p>bb</p><p>ccc</p></div>")
    wrapped = layout_of("<div><div><p>a</p></div><section><div><p>bb</p><p>ccc</p></div></section></div>")
    assert bare.box_sizes.tolist() == wrapped.box_sizes.tolist() == [1, 2, 3, 5, 6]
    assert bare.lineage[1].tolist() == wrapped.lineage[1].tolist() == [4, 3, 3]


def test_blocks_know_the_kinds_of_box_around_them():
    layout = layout_of(f"<p>a</p><div class='leftSidebar-2'>{'<div><p>b</p>' * 9}")
    assert layout.inside("aside").tolist() == [False] + [True] * 9


def test_the_stored_forest_agrees_with_lightgbm():
    rows = np.random.default_rng(0).normal(size=(600, 4)).astype(np.float32)
    labels = (rows[:, 0] * rows[:, 1] > 0).astype(float)
    for targets in labels, np.full(600, 0.25):
        booster = lightgbm.train({"objective": "cross_entropy", "verbosity": -1}, lightgbm.Dataset(rows, targets), 20)
        assert Forest(to_onnx(booster.dump_model())).chances(rows) == pytest.approx(booster.predict(rows), abs=1e-5)


def test_of_two_copies_the_one_among_the_text_is_the_target():
    first, second = "The bridge will be rebuilt next year", "A ferry will run in the meantime"
    blocks = [second, "Home", "News", "Sport", "Weather", first, "Ferry", second, "Imprint"]
    layout = layout_of("".join(f"<p>{block}</p>" for block in blocks))
    targets, _ = block_targets(layout, Gold(f"{first}\nFerry\n{second}"))
    assert targets.tolist() == [0, 0, 0, 0, 0, 1, 1, 1, 0]


def test_snippets_label_their_like_and_leave_the_doubtful_out():
    layout = layout_of("<div><p>first</p><p>middle</p><div>unsure</div><p>last</p><p>share</p></div><p>imprint</p>")
    targets, weights = block_targets(layout, Gold(wanted=("first", "last"), unwanted=("share",)))
    assert targets.tolist() == [1, 1, 0, 1, 0, 0]
    assert (weights > 0).tolist() == [True, True, False, True, True, True]


def test_gold_that_is_not_on_the_page_teaches_nothing():
    assert not block_targets(layout_of("<p>Please sign in to go on</p>"), Gold("An article about a bridge"))[1].any()


def test_words_are_counted_with_optional_paragraphs_and_without_spaces():
    assert Gold("a b b\n[c]\n老桥").compare("A b c d 老") == (3, 1, 2)


def test_words_are_averaged_over_pages_and_snippets_are_pooled():
    assert score([Gold("a b"), Gold("c")], ["a", ""]) == {"precision": 0.5, "recall": 0.25, "f1": 0.3333}
    golds = [Gold(wanted=("a b", "c"), unwanted=("x",)), Gold(wanted=("d",))]
    assert score(golds, ["a\nb x", "d"]) == {"precision": 0.6667, "recall": 0.6667, "f1": 0.6667}


def test_a_site_lies_in_one_fold():
    folds = site_folds(list("abcdefabcdef"), 3).tolist()
    assert folds[:6] == folds[6:]
    assert sorted(folds[:6]) == [0, 0, 1, 1, 2, 2]
