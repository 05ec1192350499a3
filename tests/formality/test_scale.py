"""Formality in languages other than French, on model-written texts."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from registra import load_model
from registra.formality.explanation import summary
from registra.formality.scale import band_probabilities

CASUAL_AND_FORMAL = {
    "en": (
        "lol yeah dude that's sooo dumb, idk why they did it",
        "The committee shall submit its findings to the Secretary before the close of the fiscal year.",
    ),
    "de": (
        "Hey, kommst du heute mit? Wird bestimmt geil!",
        "Die Mitgliedstaaten erlassen die erforderlichen Rechtsvorschriften, um dieser Richtlinie nachzukommen.",
    ),
    "ru": (
        "Ну чё, пацаны, погнали на речку!",
        "Настоящий договор вступает в силу с момента его подписания уполномоченными представителями сторон.",
    ),
    "zh": ("哈哈哈你也太搞笑了吧！", "本委员会根据有关法律法规的规定，经审议，现就相关事项作出如下决定。"),
}


@pytest.fixture(scope="module")
def model():
    return load_model("formality")


@pytest.mark.parametrize("language", CASUAL_AND_FORMAL)
def test_plain_cases_get_their_label_and_a_score_to_match(model, language):
    casual, formal = model.predict(CASUAL_AND_FORMAL[language], [language] * 2)
    assert (casual.label, formal.label) == ("casual", "formal")
    assert 0 <= casual.score < 0.35 < 0.6 < formal.score <= 1


@pytest.mark.parametrize(
    ("language", "informal", "formal"),
    [
        ("nl", "Kun je mij zeggen waar je woont?", "Kunt u mij zeggen waar u woont?"),
        ("fr", "Peux-tu me donner ton adresse ?", "Pouvez-vous me donner votre adresse ?"),
        ("ko", "어디에 살아?", "어디에 사세요?"),
    ],
)
def test_the_polite_form_of_address_scores_higher(model, language, informal, formal):
    low, high = model.predict([informal, formal], [language] * 2)
    assert low.score < high.score


def test_the_words_behind_a_label_are_named_with_and_without_spaces(model):
    def words(text, language, side):
        found = summary(model, text, language, *model.predict([text], [language]))
        return next(each["words"] for each in found["features"] if each["feature"] == f"{side}_words")

    assert {"lol", "yeah", "dude"} <= set(words(CASUAL_AND_FORMAL["en"][0], "en", "casual"))
    assert "委员会" in words(CASUAL_AND_FORMAL["zh"][1], "zh", "formal")


@given(st.text(), st.sampled_from(["en", "th", None]))
def test_any_text_gets_a_score_in_range_and_an_explanation_or_neither(model, text, language):
    [alone] = model.predict([text], [language])
    assert model.predict(["Another text.", text], ["en", language])[1] == alone
    assert (alone.score is not None) == any(map(str.isalpha, text)) == bool(summary(model, text, language, alone))
    if alone.score is not None:
        assert 0 <= alone.score <= 1
        assert sum(alone.probabilities.values()) == pytest.approx(1, abs=1e-3)


def test_a_score_on_a_limit_is_as_likely_on_either_side():
    probabilities = band_probabilities(np.array([0.4, 0.55, 0.7]), 0.4, 0.7, 0.01)
    np.testing.assert_allclose(probabilities, [[0.5, 0.5, 0], [0, 1, 0], [0, 0.5, 0.5]], atol=1e-6)


def test_no_courtesy_is_casual(model, data):
    texts = [json.loads(line)["text"] for line in (data.parent / "faults/tables/polite.jsonl").read_text().splitlines()]
    assert {each.label for each in model.predict(texts)} <= {"neutral", "formal"}
