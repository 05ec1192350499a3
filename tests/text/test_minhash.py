import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from registra.text.digest import digest
from registra.text.minhash import signature, words_of


def shingles(words):
    return set(zip(*(words[offset:] for offset in range(5)), strict=False))


@given(st.integers(0, 10**6), st.integers(0, 40))
def test_the_share_of_equal_values_estimates_jaccard_similarity(seed, edits):
    chance = random.Random(seed)
    words = [b"w%d" % chance.randrange(5000) for _ in range(400)]
    copy = list(words)
    for at in chance.sample(range(400), edits):
        copy[at] = b"changed"
    jaccard = len(shingles(words) & shingles(copy)) / len(shingles(words) | shingles(copy))
    equal = np.frombuffer(signature(words), "<u2") == np.frombuffer(signature(copy), "<u2")
    assert abs(equal.mean() - jaccard) < 0.18


def test_two_people_who_write_thanks_do_not_copy_each_other():
    thanks = words_of("Thanks")
    assert signature(thanks, "user_1") != signature(thanks, "user_2")
    assert signature(thanks, "user_1") == signature(words_of(" thanks\n"), "user_1")
    assert signature(thanks) is None


def test_each_character_of_a_script_without_spaces_is_a_word():
    assert [word.decode() for word in words_of("我爱 Spark\u00a0很好")] == ["我", "爱", "spark", "很", "好"]


def test_the_recipes_that_lakes_depend_on_have_not_changed():
    assert digest("url", "https://example.org/", "") == "4af1f22486d49241c5325882b35e45ab"
    assert signature([b"%d" % n for n in range(50)])[:8].hex() == "e697b7c5fd01c5f0"
