import pytest
from hypothesis import given
from hypothesis import strategies as st

from registra.text.segments import segment

PIECES = st.sampled_from(["mot", " ", "\n", "\n\n", ". ", "..", "1234567890" * 9, "。", "字", "! » "])


@given(st.lists(PIECES, max_size=300).map("".join), st.integers(4, 200))
def test_no_character_is_lost_and_no_piece_is_empty_or_oversized(text, size):
    pieces = segment(text, size)
    assert "".join(pieces) == text
    assert all(0 < len(piece) <= 1.5 * size for piece in pieces)


def test_paragraphs_are_kept_whole_and_shared_evenly():
    paragraph = "Une phrase. " * 83 + "Fin\n"
    assert segment(paragraph * 12, 5000) == [paragraph * 6, paragraph * 6]


@pytest.mark.parametrize("sentence", ["Il dit : « Oui. » ", "What is this thing? ", "这是一个句子。"])
def test_one_long_paragraph_is_cut_between_sentences(sentence):
    pieces = segment(sentence * 2000, 5000)
    assert len(pieces) > 1
    assert all(piece == sentence * (len(piece) // len(sentence)) for piece in pieces)


def test_a_text_without_any_boundary_is_cut_at_the_size():
    assert [len(piece) for piece in segment("7" * 1_100_000, 5000)] == [5000] * 220
