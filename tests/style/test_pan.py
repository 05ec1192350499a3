import json

import numpy as np
import pytest

from registra.errors import RegistraError
from registra.style.pan import read_problems, score_problems


def by_angle(texts):
    angles = np.radians([float(text) for text in texts])
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


def write(path, *problems):
    rows = (dict(zip(("known", "unknown", "same_author", "set"), problem, strict=False)) for problem in problems)
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def test_the_unknown_text_is_compared_with_the_mean_of_the_known_ones(tmp_path):
    # The same authors lie 0 and 30 degrees apart, and the others 20 and 30: two wins, a loss and a tie.
    essays = [(["-40", "40"], "0", True), (["0"], "30", True), (["0"], "20", False), (["0"], "30", False)]
    listed = write(tmp_path / "pan.jsonl", *((*problem, "essays") for problem in essays))
    (sheet := tmp_path / "reviews.csv").write_text("Known,Unknown,Same author\n0,10,Y\n0,50,N\n")
    assert score_problems(by_angle, read_problems([listed, sheet])) == {
        "pan/essays": {"auc": 2.5 / 4, "items": 4},
        "pan/reviews.csv": {"auc": 1, "items": 2},
        "pan/mean": {"auc": 6.5 / 8},
    }


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (([], "b", False), "line 2: a known or the unknown text is empty"),
        ((["a"], " ", False), "line 2: a known or the unknown text is empty"),
        ((["a"], "b", "perhaps"), "line 2: same_author is 'perhaps'"),
        ((["a"], "b", True), "with and without the same author"),
    ],
)
def test_a_problem_that_cannot_be_scored_is_named(tmp_path, problem, message):
    with pytest.raises(RegistraError, match=message):
        read_problems([write(tmp_path / "pan.jsonl", (["a"], "b", True), problem)])


def test_any_encoder_is_measured_without_a_lake(registra, tiny_roberta, tmp_path):
    file = write(tmp_path / "pan.jsonl", (["baaf, keek."], "baaf, keek.", True), (["baaf, keek."], "Tuin xD", False))
    done = registra("evaluate", "style", file, "--model", tiny_roberta)
    assert json.loads(done.out)["scores"]["pan/mean"] == {"auc": 1}
