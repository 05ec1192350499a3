import numpy as np
import pytest

from registra.learning import characters
from registra.learning.gauge import SAMPLE_CHARACTERS, Gauge, sample
from registra.learning.gauge_training import Freedom, Texts


def test_marks_of_any_script_fall_into_the_same_kinds():
    kinds = [characters.KINDS[kind] for kind in characters.kinds_of("Aя字。؟7 😀\U0002a700")]
    assert kinds == ["capital", "letter", "letter", "full stop", "question mark", "digit", "space", "emoji", "letter"]


def test_a_run_counts_once():
    # With the spaces at its ends: " a", "aa" and "a "; " aa", "aaa" and "aa "; " aaa", "aaaa" and "aaa ".
    assert len(characters.runs("a" * 50)) == 9


def test_a_long_text_is_sampled_from_end_to_end():
    text = " ".join(f"w{number:03d}" for number in range(900))
    assert len(sample(text)) <= SAMPLE_CHARACTERS
    assert (sample(text)[:4], sample(text)[-4:]) == ("w000", "w899")


def test_a_gauge_learns_from_differences_and_is_stored_whole(tmp_path):
    things = ["the door", "a window", "this box", "that jar", "my bag", "our shop"]
    texts = Texts([f"{opening} open {thing}" for thing in things for opening in ("kindly", "just")])
    polite = np.arange(0, len(texts), 2)
    rows = texts.each(polite) - texts.each(polite + 1)
    measure = texts.fit(rows, np.ones(6), np.ones(6), Freedom(1, 0, 1, 0, 10))
    texts.gauge([measure]).save(tmp_path)
    high, low = Gauge.load(tmp_path)(["kindly open the gate", "just open the gate"])[:, 0]
    assert high - low == pytest.approx(1, abs=0.2)
