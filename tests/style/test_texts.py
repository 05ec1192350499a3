from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from registra.style.edits import EDITS, edited_pairs, sentences
from registra.style.normalise import normalise
from registra.style.pairing import deal_mismatches, pair_up, shared_words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RT @nos: KIJK https://t.co/x1, nu!!! 😂", "KIJK [URL], nu!!! 😂"),
        ("> you said\n&gt; this\n\nno i  didn’t ", "no i  didn’t "),
        ("ask u/some-one or /u/other and @third.", "ask [USER] or [USER] and [USER]."),
        ("[this](https://a.org/b_(c)) or WWW.A.NL/@x?", "[this]([URL]) or [URL]?"),
        ("mail a@b.nl, menu/item, 3 > 2", "mail a@b.nl, menu/item, 3 > 2"),
        (">:( no\n>!spoiler!<", ">:( no\n>!spoiler!<"),
    ],
)
def test_normalising_removes_only_what_the_writer_did_not_write(text, expected):
    assert normalise(text) == expected


def test_sentences_end_at_stops_and_lines_and_lose_placeholders():
    assert sentences("[USER] Kost 3.50 euro!!! Echt?\nja [URL]") == ["Kost 3.50 euro!!!", "Echt?", "ja"]


@given(st.text(min_size=2).filter(str.strip), st.integers(0, 99))
def test_case_and_punctuation_edits_keep_the_words(text, seed):
    for edit in EDITS:
        marked, standard = edit.apply(text, Random(seed))
        if edit.kind != "contraction":
            assert marked.upper().rstrip(".! ") == standard.upper().rstrip(".! ")


def test_a_contraction_is_made_only_in_its_own_language():
    [dutch] = [edit for edit in EDITS if edit.language == "nl"]
    [(marked, standard)] = edited_pairs(dutch, ["Waar is mijn fiets?", "Not even close."], ["nl", "en"], 10, 0)
    assert (marked.replace("’", "'"), standard) == ("Waar is m'n fiets?", "Waar is mijn fiets?")


def test_a_match_shares_neither_topic_nor_thread_with_its_anchor():
    texts = ["my garden needs water", "water your garden", "trains are late", "exams start monday"]
    pairs = pair_up(["a", "b", "a", "c"], shared_words(texts), below=0.25)
    assert [(anchor, match) for anchor, match, _ in pairs] == [(0, 3), (1, 2)]


@given(st.lists(st.sampled_from("abc")), st.lists(st.sampled_from("abc")))
def test_an_anchor_goes_without_a_mismatch_only_if_none_is_left_for_it(anchors, spares):
    dealt = dict(deal_mismatches(anchors, spares))
    assert len(set(dealt.values())) == len(dealt)
    assert all(anchors[anchor] != spares[spare] for anchor, spare in dealt.items())
    left = {author for spare, author in enumerate(spares) if spare not in dealt.values()}
    assert all(left <= {author} for anchor, author in enumerate(anchors) if anchor not in dealt)
