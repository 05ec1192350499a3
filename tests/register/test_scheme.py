import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from registra.learning.calibration import Blend, calibrate
from registra.register.decision import Rule
from registra.register.scheme import LABELS, MAIN, PARENT, parse_labels
from registra.register.settling import choose_rule


def test_the_scheme_has_nine_main_registers_and_sixteen_below_them():
    assert (len(MAIN), len(PARENT), LABELS[:9]) == (9, 16, MAIN)


@pytest.mark.parametrize(
    ("field", "codes"),
    [
        ("ne NA", ("NA", "ne")),
        ("PB OB", ("NA", "OP", "nb", "ob")),
        ("DF", ("ID",)),
        ("FI", ("IN", "fi")),
        ("na; Dtp", ("NA", "IN", "dtp")),
        ('["IP", "ds"]', ("IP", "ds")),
        ("D-Informational", ("IN",)),
        ("Machine translated, review", ("MT", "OP", "rv")),
        ("OS", ("SP",)),
        ("MT OS", ("MT",)),
        ("OTHER", ()),
    ],
)
def test_old_codes_and_names_become_todays_codes(field, codes):
    assert parse_labels(field) == codes


@given(arrays(float, (5, 25), elements=st.floats(0, 1)))
def test_a_main_register_always_applies_and_a_sub_register_only_with_its_parent(raw):
    rule = Rule(LABELS, 0.6, 0.2)
    probabilities = rule.under_parents(raw)
    for values, chosen in zip(probabilities, rule.applies(probabilities), strict=True):
        by_code, codes = dict(zip(LABELS, values, strict=True)), set(np.array(LABELS)[chosen])
        assert codes & set(MAIN)
        assert all(by_code[sub] <= by_code[parent] for sub, parent in PARENT.items())
        assert all(PARENT[code] in codes for code in codes - set(MAIN))


def test_calibration_recovers_the_true_probabilities_from_overconfident_and_useless_scores():
    random = np.random.default_rng(0)
    logits = random.normal(-1, 2, (4000, 3))
    truth = 1 / (1 + np.exp(-logits))
    given = random.random(truth.shape) < truth
    evidence = np.stack([3 * logits + 2, random.normal(size=logits.shape)], axis=1)

    blend = calibrate(evidence, given, np.ones_like(given), Blend([[1] * 3] * 2, [0] * 3))

    assert np.abs(blend(evidence) - truth).mean() < 0.02


def test_thresholds_fall_between_the_scores_of_right_and_wrong_labels():
    probabilities = np.array([[0.9, 0.35, 0.65], [0.9, 0.25, 0.55]] * 10)
    given = np.array([[True, True, True], [True, False, False]] * 10)
    rule = choose_rule(["NA", "OP", "ne"], probabilities, given)
    assert 0.25 < rule.main_threshold <= 0.35
    assert 0.55 < rule.sub_threshold <= 0.65


def test_a_label_that_is_mostly_wrong_needs_even_odds_and_gives_way_to_the_next():
    probabilities = np.array([[0.45, 0.1], [0.1, 0.9]] * 20)
    given = np.array([[False, True], [False, True]] * 20)
    rule = choose_rule(["MT", "NA"], probabilities, given)
    assert rule.doubted == ["MT"]
    assert rule.applies(np.array([[0.45, 0.1], [0.8, 0.1]])).tolist() == [[False, True], [True, False]]
