import pickle
import re
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from registra.formality import features
from registra.formality.features import Featurizer
from registra.formality.features_table import FEATURES
from registra.formality.tokens import split

each_feature = pytest.mark.parametrize("feature", FEATURES, ids=lambda feature: feature.name)
EXAMPLES = [text for feature in FEATURES for text in (feature.fires_on, feature.silent_on)]
PIECES = sorted({piece for text in EXAMPLES for piece in text.split()} | {"\n", "¶", "'", "-", "\ud83d", "\x00"})
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=15).map(" ".join)


@pytest.fixture(scope="module")
def featurizer():
    return Featurizer()


def value(featurizer, text, name):
    return featurizer.transform([text])[0, featurizer.names.index(name)]


@each_feature
def test_a_feature_fires_on_its_example_and_not_on_its_counterexample(featurizer, feature):
    assert value(featurizer, feature.fires_on, feature.name) > 0
    assert value(featurizer, feature.silent_on, feature.name) == 0


@each_feature
def test_apostrophes_capitals_and_decomposed_accents_change_nothing(featurizer, feature):
    text = feature.fires_on
    variants = [text.replace("’", "'"), text.lower(), unicodedata.normalize("NFD", text), text.replace(" ", "\xa0")]
    if feature.name != "unknown_words":  # In capitals, an unknown word is an acronym.
        variants.append(text.upper())
    for variant in variants:
        assert value(featurizer, variant, feature.name) == value(featurizer, text, feature.name), variant


def test_names_are_distinct_columns():
    assert len(set(Featurizer.names)) == len(FEATURES)
    assert all(re.fullmatch(r"[a-z][a-z0-9_]*", name) for name in Featurizer.names)


def test_values_are_occurrences_per_word(featurizer):
    # Eleven words: ça, c', est, ça, et, je, l', ai, vu, 2, fois.
    matrix = featurizer.transform(["Ça, c’est ça ! Et je l’ai vu 2 fois : https://example.com/ça"])
    row = dict(zip(featurizer.names, matrix[0], strict=True))
    expected = {"word_ca": 2, "word_ce": 1, "tense_present": 2, "tense_compound_past": 1, "pronoun_je": 1}
    assert matrix.dtype == np.float32
    assert {name: row[name] * 11 for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "name", "words"),
    [
        ("Il porte la porte, et la ferme.", "tense_present", ["porte"]),
        ("La loi porte sur la pêche.", "tense_present", ["porte"]),
        ("Nous partîmes et il le vit.", "tense_simple_past", ["partîmes", "vit"]),
        ("Il arriva et il finit son pain.", "tense_simple_past", ["arriva", "finit"]),
        ("Il arrive et il finit son pain.", "tense_present", ["arrive", "finit"]),
        ("Ils étaient à l’est.", "verb_group_3", ["étaient"]),
        ("Elle est partie et s’est levée.", "tense_compound_past", ["partie", "levée"]),
        ("Asseyez-vous. Voulez-vous boire ? Dis-moi.", "mood_imperative", ["asseyez", "dis"]),
        ("Nous nous levons et il nous voit.", "pronoun_nous", ["nous"]),
        ("Le p’tit, j’te dis, t’as vu l’homme ?", "vowel_elision", ["p'tit", "j'", "t'"]),
        ("Not’ chien veut aut’chose, ce célèb’ chien.", "r_elision", ["not'", "aut'chose", "célèb'"]),
        ("Les z’enfants, les z animaux, les z-amis.", "z_liaison", ["z'enfants", "z", "z-amis"]),
        ("Ils prendront une cuite, bordel de merde.", "casual_phrases", ["prendront une cuite", "bordel de merde"]),
        ("Mdrrrr, slt", "sms_terms", ["mdrrrr", "slt"]),
        ("Les cœurs, les coeurs, ça traine au sud-ouest parce que tgyh.", "unknown_words", ["tgyh"]),
        ("J’en veux pas, il n’en veut pas, c’est pas mal.", "negation_without_ne", ["pas"]),
        ("Y a un os. Faut voir. J’ai manger.", "syntactic_irregularities", ["y a un", "faut voir .", "ai manger ."]),
    ],
)
def test_explain_gives_the_words_that_fired(featurizer, text, name, words):
    assert featurizer.explain(text)[name] == words


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("L’a-t-il vu ?", ["L'", "a", "-t-il", "vu", "?"]),
        ("Qu'est-ce qu'aujourd'hui", ["Qu'", "est", "-ce", "qu'", "aujourd'hui"]),
        ("donne-le-moi, peut-être", ["donne", "-le", "-moi", ",", "peut-être"]),
        ("un rendez-vous à a@b.fr.", ["un", "rendez-vous", "à", "a@b.fr", "."]),
        ("sœ\xadur", ["soeur"]),
    ],
)
def test_clitics_are_cut_off_and_compounds_stay_whole(text, tokens):
    assert split(text) == tokens


def test_texts_without_words_give_zeros(featurizer):
    assert featurizer.transform([]).shape == (0, len(FEATURES))
    assert not featurizer.transform(["", " \n", "?!", "a" * 1000]).any()


def test_one_string_is_not_taken_for_a_list_of_letters(featurizer):
    with pytest.raises(TypeError, match="list of texts"):
        featurizer.transform("Bonjour")


@given(st.lists(texts, min_size=1, max_size=5))
def test_a_row_does_not_depend_on_its_batch(featurizer, batch):
    alone = np.vstack([featurizer.transform([text]) for text in batch])
    np.testing.assert_array_equal(featurizer.transform(batch), alone)
    assert ((alone >= 0) & (alone <= 1)).all()


@given(texts)
def test_explain_agrees_with_the_counts(featurizer, text):
    counts = dict(zip(featurizer.names, featurizer.count([text])[0][0], strict=True))
    explained = featurizer.explain(text)
    assert set(explained) == {name for name, count in counts.items() if count}
    assert all(len(explained[name]) == counts[name] for name in explained.keys() - {"casual_words", "formal_words"})


def test_small_blocks_and_a_forgetful_vocabulary_give_the_same_rows(featurizer, monkeypatch):
    expected = featurizer.transform(EXAMPLES)
    monkeypatch.setattr(features, "_BLOCK_CHARACTERS", 100)
    monkeypatch.setattr(features, "_REMEMBERED", 50)
    forgetful = Featurizer()
    np.testing.assert_array_equal(forgetful.transform(EXAMPLES), expected)
    assert len(forgetful._vocabulary) < 100


@pytest.mark.parametrize("unit", ["a", "l'", "a-", "www.", "a@", "1.", "\u0301\u0316", "ne me ", "c'est "])
def test_long_repetitions_finish(featurizer, unit):
    assert np.isfinite(featurizer.transform([unit * 100_000])).all()


def test_it_travels_to_a_worker(featurizer):
    copy = pickle.loads(pickle.dumps(featurizer))
    assert copy.version == featurizer.version
    np.testing.assert_array_equal(copy.transform(EXAMPLES), featurizer.transform(EXAMPLES))


def test_the_docs_list_every_feature_as_declared():
    page = (Path(__file__).parents[2] / "docs" / "features.md").read_text(encoding="utf-8")
    rows = [f"| `{one.name}` | {one.description} | {one.fires_on} | {one.silent_on} |" for one in FEATURES]
    assert "\n".join(rows) in page
