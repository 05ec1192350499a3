from itertools import product

import pytest

from registra.style.analysis import Result, Setting, analyse, anova
from registra.style.measuring import has_learned
from registra.style.tables import thesis_tables

SETTINGS = [Setting(*cell) for cell in product(["uncapped", "capped"], ["triplet", "contrastive"], [0.4, 0.5, 0.6])]


def result(setting, seed, accuracy, learned=True):
    stel = {"items": 10, "stel": 0.9, "stel_or_content": 1 - accuracy}
    return Result(setting, seed, learned, True, None, {"test": {"accuracy": accuracy}, "stel/formality": stel})


def grid():
    """The loss adds 0.02, and seeds lie 0.01 apart."""
    return [
        result(setting, seed, 0.65 + 0.02 * (setting.loss == "contrastive") + 0.01 * seed)
        for setting in SETTINGS
        for seed in (-1, 0, 1)
    ]


def test_the_anova_finds_the_one_effect_that_there_is():
    tested = analyse(grid(), "test")["anova"]["test accuracy"]
    # 36 × 0.01² between the losses, against 0.01² within a cell.
    assert tested["effects"].pop("loss") == {
        "F": pytest.approx(36),
        "df": [1, 24],
        "p": pytest.approx(3.4e-6, rel=0.05),
    }
    assert [effect["F"] for effect in tested["effects"].values()] == pytest.approx([0] * 6, abs=1e-6)
    assert tested["levene"]["p"] == pytest.approx(1)
    assert tested["shapiro_wilk_by_setting"]["capped triplet 0.4"]["W"] == pytest.approx(1)


def test_a_seed_that_did_not_learn_is_named_and_counts_nowhere():
    report = analyse([result(SETTINGS[0], -1, 0.5, learned=False), *grid()[1:]], "test")
    assert report["not_learning"] == ["uncapped triplet 0.4, seed -1"]
    summary = report["means"]["uncapped triplet 0.4"]["test"]["accuracy"]
    assert summary == pytest.approx({"mean": 0.655, "deviation": 0.01 / 2**0.5, "seeds": 2})
    assert report["anova"]["test accuracy"]["effects"]["loss"]["df"] == [1, 23]
    assert report["spearman"].keys() == {"stel/formality stel_or_content"}
    assert report["spearman"]["stel/formality stel_or_content"]["rho"] == pytest.approx(-1)
    assert "0.655 ± 0.007" in thesis_tables(report | {"untuned": {}})


def test_there_is_no_anova_with_an_empty_cell_or_a_single_seed():
    assert anova([one.setting for one in grid()[3:]], list(range(33))) is None
    assert anova(SETTINGS, list(range(12))) is None


@pytest.mark.parametrize(("tuned", "untuned", "learned"), [(0.6, 0.53, True), (0.535, 0.53, False), (0.5, 0.4, False)])
def test_learning_means_clearly_beating_chance_and_the_untuned_encoder(tuned, untuned, learned):
    assert has_learned(*({"dev": {"accuracy": value, "items": 2500}} for value in (tuned, untuned))) == learned
