from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from registra.errors import UsageError
from registra.settings import load_settings
from registra.sources.rows import read_rows
from registra.text.language import identify_languages, language_probabilities
from registra.text.options import LanguageOptions, known_languages

PAPER = LanguageOptions(**LanguageOptions.PAPER)
AFRIKAANS = "Ek het gister saam met my vriende by die see gaan stap, maar ons kon nie baie lank bly nie. "
SENTENCES = {
    "fr": "Il faudrait que nous partions avant la tombée de la nuit.",
    "nl": "We zijn gisteren met de trein naar het strand gegaan.",
    "en": "We should leave before it gets dark outside.",
    "de": "Wir sollten losfahren, bevor es draußen dunkel wird.",
    "es": "Deberíamos salir antes de que se haga de noche.",
    "it": "Dovremmo partire prima che faccia buio fuori.",
    "sv": "Vi borde åka innan det blir mörkt ute.",
    "fi": "Meidän pitäisi lähteä ennen kuin tulee pimeää.",
    "tr": "Hava kararmadan önce yola çıkmalıyız.",
    "ru": "Нам нужно выехать, пока не стемнело.",
    "he": "אנחנו צריכים לצאת לפני שיחשיך בחוץ.",
    "zh": "我們應該在天黑之前離開這個地方。",
    "ja": "暗くなる前に出発したほうがいいです。",
    "id": "Kita harus berangkat sebelum hari menjadi gelap karena jalannya rusak.",
    "cy": "Dylen ni adael cyn iddi nosi, oherwydd mae'r ffordd yn gul iawn.",
}


@pytest.mark.parametrize("repeats", [1, 500])
def test_languages_are_told_apart_in_short_and_long_texts(repeats):
    assert identify_languages([f"{text} " * repeats for text in SENTENCES.values()]) == list(SENTENCES)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("kheb echt gn zin vandaag", "nl"),
        ("WAT EEN ONZIN IS DIT", "nl"),
        ("THIS IS SO WRONG", "en"),
        ("@the_english_teacher https://example.org/what-is-the-weather-like-today merci beaucoup", "fr"),
        ("c\x92est pas\x00 grave du tout \ud83d", "fr"),
    ],
)
def test_informal_and_dirty_texts(text, language):
    assert identify_languages([text]) == [language]


@pytest.mark.parametrize("options", [None, PAPER])
def test_a_text_without_words_has_no_language(options):
    assert identify_languages(["", " \n", "12345", "?!", "😀", "https://example.org/a"], options) == [None] * 6


def test_a_long_text_is_not_judged_by_its_opening_alone():
    assert identify_languages([SENTENCES["en"] * 25 + SENTENCES["fr"] * 400]) == ["fr"]


def test_a_small_relative_of_a_large_language_must_be_long_or_expected():
    assert identify_languages([AFRIKAANS, AFRIKAANS * 5]) == ["nl", "af"]
    assert identify_languages([AFRIKAANS], LanguageOptions(expected=["nl", "af"])) == ["af"]
    assert identify_languages([AFRIKAANS], LanguageOptions(keep=["af"])) == ["af"]


def test_expected_languages_settle_a_word_that_several_share():
    found = [identify_languages(["hotel"], LanguageOptions(expected=[code]))[0] for code in ("nl", "es")]
    assert found == ["nl", "es"]


def test_the_paper_preset_takes_an_expected_language_from_the_top_three(data):
    from langdetect import DetectorFactory, detect_langs

    DetectorFactory.seed = 0
    rows = read_rows(data / "language/short-texts.jsonl.gz", {"text": [], "language": [], "kind": []})
    texts = list(islice((row["text"] for row in rows if (row["language"], row["kind"]) == ("nl", "word-pairs")), 60))
    rankings = [[candidate.lang for candidate in detect_langs(text)] for text in texts]
    rescued = [text for text, ranked in zip(texts, rankings, strict=True) if ranked[:2] == ["af", "nl"]]
    assert rescued
    assert set(identify_languages(rescued, PAPER)) == {"nl"}
    assert identify_languages([SENTENCES["fr"]], PAPER) == ["fr"]


def test_langdetect_answers_the_same_every_time():
    assert len(set(identify_languages(["ok da"] * 20, PAPER))) == 1


@given(st.lists(st.text(st.characters(), max_size=400), max_size=5))
def test_any_text_gets_a_known_code_whatever_its_batch(texts):
    found = identify_languages(texts)
    assert found == [identify_languages([text])[0] for text in texts]
    assert set(found) <= {None, *known_languages()}


@pytest.mark.parametrize("options", [None, PAPER])
def test_probabilities_rank_the_identified_language_first(options):
    texts = [*SENTENCES.values(), "hotel", "ok da", "42"]
    found = language_probabilities(texts, options)
    assert [next(iter(shares), None) for shares in found] == identify_languages(texts, options)
    assert [sum(shares.values()) for shares in found] == pytest.approx([1] * (len(texts) - 1) + [0], abs=0.02)


def test_a_shared_word_and_a_mixed_text_leave_doubt():
    mixed = f"{SENTENCES['fr']} " * 12 + f"{SENTENCES['ru']} " * 3
    sentence, word, both = language_probabilities([SENTENCES["fr"], "hotel", mixed])
    assert sentence["fr"] > 0.99 > 0.8 > max(word.values())
    assert list(both) == ["fr", "ru"]


def test_no_character_is_refused():
    every = "".join(map(chr, range(0x110000)))
    texts = [f"the house {every[start : start + 2000]}" for start in range(0, len(every), 2000)]
    assert set(identify_languages(texts)) <= {None, *known_languages()}


def test_codes_are_normalised():
    assert load_settings(overrides=["language.keep=FR, pt-BR,nb,no"]).language.keep == ("fr", "pt", "no")


@pytest.mark.parametrize(("code", "hint"), [("eng", "such as en$"), ("Dutch", "such as nl$"), ("xx", "ISO 639-1")])
def test_a_code_that_would_filter_out_everything_is_refused(code, hint):
    with pytest.raises(UsageError, match=hint):
        load_settings(overrides=[f"language.keep=[{code}]"])


def test_dutch_chat_is_kept_and_english_comments_are_not(data):
    rows = read_rows(data / "language/short-texts.jsonl.gz", {"text": [], "language": [], "kind": []})
    chat = identify_languages([row["text"] for row in rows if (row["language"], row["kind"]) == ("nl", "chat")])
    comments = islice(read_rows(data / "style/reddit-en.zst", {"body": []}), 20_000)
    english = identify_languages([row["body"] or "" for row in comments])
    assert chat.count("nl") / len(chat) >= 0.95
    assert english.count("nl") / len(english) <= 0.005
