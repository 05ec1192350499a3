import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from registra.formality import surface
from registra.formality.ngrams import NgramScorer, hash_ngrams, hash_tokens
from registra.text.plain import plain


def test_words_and_marks_are_tokens_whatever_their_case_or_digits():
    first, comma, second, other, mark, year, another_year = hash_tokens("Été, été hiver! 1999 2024")
    assert first == second
    assert year == another_year
    assert len({first, comma, other, mark, year}) == 5


def test_an_ngram_counts_once_in_a_window():
    # oui, non, oui non, non oui
    assert len(hash_ngrams("oui non " * 20)) == 4


def test_word_order_matters():
    assert len(set(hash_ngrams("il vient")) & set(hash_ngrams("vient il"))) == 2


@pytest.fixture(scope="module")
def scorer():
    return NgramScorer.fit(["ouais grave mdr", "nul ne saurait", "le train part"], np.diag([1.0, 1.0, 0.0]))


def test_scores_follow_the_words_of_each_label(scorer):
    casual, formal, _ = scorer.score("il a dit ouais")
    assert casual > 0 > formal
    casual, formal, _ = scorer.score("il ne saurait dire")
    assert formal > 0 > casual
    assert not scorer.score("mots jamais vus").any()


def test_a_long_text_scores_like_its_passages(scorer):
    passage = " ".join(
        ["ouais", "mdr", *(first + second for first in "bcdfghjklm" for second in "bcdfghjklmnpqrstvwxzaio")]
    )
    assert scorer.score(" ".join([passage] * 5))[0] == pytest.approx(scorer.score(passage)[0], rel=0.1)


@given(st.text(st.characters()))
def test_any_text_has_finite_inputs(scorer, text):
    assert np.isfinite([*scorer.score(plain(text)), *surface.measure(plain(text))]).all()


def test_surface_shares_are_square_roots_of_shares_of_bytes():
    measured = dict(zip(surface.NAMES, surface.measure("Ah oui 12 fois!!"), strict=True))
    assert measured["share_of_capitals"] == pytest.approx(1 / 4)
    assert measured["share_of_exclamation_marks"] ** 2 == pytest.approx(2 / 16)
    assert measured["share_of_commas"] == 0


def test_length_is_hidden_from_a_passage_upwards():
    short, passage, long = (surface.measure("mot " * words)[-1] for words in (5, 250, 1250))
    assert short > passage == long == 0
