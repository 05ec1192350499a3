import json

import numpy as np
import pytest

from registra.errors import RegistraError
from registra.style.dutch_stel import StelPair, read_pairs, read_review, select_pairs, write_review
from registra.style.measuring import measure
from registra.style.stel import Item, make_items, read_tasks, score_tasks, write_task
from registra.style.verification import verify

HEADER = "\tAnchor 1\tAnchor 2\tAlternative 1.1\tAlternative 1.2\tCorrect Alternative\tID\t"
HEADER += "# Votes out of 5 for Correct Alternative\tstyle type\n"


def angles(texts):
    """Each text is an angle in degrees."""
    radians = np.radians([float(text) for text in texts])
    return np.stack([np.cos(radians), np.sin(radians)], axis=1)


def test_stel_and_stel_or_content_follow_their_definitions():
    tasks = {
        "style first": [Item("0", "90", "10", "80")],
        "content first": [Item("0", "10", "60", "70")],
        "crossed": [Item("0", "10", "70", "60")],
        "blind": [Item("0", "0", "60", "60")],
    }
    assert {task: tuple(found.values()) for task, found in score_tasks(angles, tasks).items()} == {
        "style first": (1, 1),
        "content first": (1, 0),
        "crossed": (0, 0),
        "blind": (0.5, 0),
    }


def test_verification_gives_triplet_accuracy_and_auc():
    # Matches lie at 10 and 50 degrees and mismatches at 20 and 40: two of the four comparisons are right.
    assert verify(angles, [("0", "10", "20"), ("0", "50", "40")]) == {"accuracy": 0.5, "auc": 0.5, "items": 2}
    assert verify(angles, [("0", "10", "20"), ("0", "30", "40")]) == {"accuracy": 1, "auc": 0.75, "items": 2}


def test_learned_and_forgotten_items_are_counted_apart():
    right, wrong = Item("0", "10", "60", "70"), Item("0", "10", "70", "60")
    untuned = measure(angles, angles, {}, {"formality": [right, wrong, wrong, right]})
    scores = measure(angles, angles, {}, {"formality": [wrong, right, right, right]}, untuned).scores
    assert (scores["stel/formality"]["stel_learned"], scores["stel/formality"]["stel_forgotten"]) == (0.5, 0.25)
    assert scores["stel/mean of other kinds"]["stel"] == 0.75
    assert "stel/mean of edited kinds" not in scores


def test_a_file_is_read_by_its_answers_and_votes(tmp_path):
    rows = '0\ta\tA\t"B\n"\tb\t2\tq\t\tcase\n1\tc\tC\td\tD\t1\tq\t4.0\tcase\n2\te\tE\tF\tf\t1\tq\t2\tcase\n'
    (path := tmp_path / "task.tsv").write_text(HEADER + rows)
    assert read_tasks([path]) == {"case": [Item("a", "A", "b", "B"), Item("c", "C", "d", "D")]}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0\ta\tA\tb\tB\t3\tq\t\tx\n", "line 2: Correct Alternative is '3'"),
        ("0\ta\t\tb\tB\t1\tq\t\tx\n", "Anchor 2"),
        ("", "no STEL items"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, row, message):
    (path := tmp_path / "task.tsv").write_text(HEADER + row)
    with pytest.raises(RegistraError, match=message):
        read_tasks([path])


def test_items_are_balanced_and_survive_their_file(tmp_path):
    pairs = [('"HO"\tHO', '"ho"\tho'), ("JA", "ja"), ("JA", "ja hoor"), ("NEE", "nee")]
    items = make_items(pairs)
    assert [item.anchor_1.isupper() for item in items] == [True, False] * 4
    assert all(item.anchor_1.isupper() == item.like_1.isupper() and len(set(item)) == 4 for item in items)
    write_task(tmp_path / "task.tsv", "case", items)
    assert read_tasks([tmp_path / "task.tsv"]) == {"case": items}


def test_dutch_pairs_are_selected_by_the_rules_of_the_thesis():
    corpus = [
        ("RT @nos: IJS ETEN IN UTRECHT MET DE NS. Lekker hoor.", "a"),
        ("Ik ga naar Utrecht met de NS", "b"),
        ("HAHAHAHA!!!", "b"),
        ("Op naar de #nul!!! https://t.co/x", "c"),
        ("Echt waar!!", "c"),
        ("'t Is z’n fiets, zegt 'ie.", "d"),
        ("De auto's rijden 's avonds naar 's-Hertogenbosch, a/m.", "e"),
        ("Dit is m'n afgebroken twe… https://t.co/x", "e"),
    ]
    assert select_pairs(lambda: [(text, f"by {author}", author) for text, author in corpus], limit=10) == [
        ("capitalisation", "IJS ETEN IN UTRECHT MET DE NS.", "IJs eten in Utrecht met de NS.", "by a", "a"),
        ("punctuation", "Op naar de nul!!!", "Op naar de nul.", "by c", "c"),
        ("contraction", "'t Is z’n fiets, zegt 'ie.", "Het is zijn fiets, zegt hij.", "by d", "d"),
    ]


def test_pair_files_lose_blank_equal_and_repeated_rows(tmp_path):
    (path := tmp_path / "pairs.csv").write_text("Formal;Informal\nGoedendag.;hoi\nja;ja\n;yo\nGoedendag.;hoi\n")
    assert read_pairs(path, "formality") == [StelPair("formality", "hoi", "Goedendag.")]


def test_a_review_sheet_holds_no_formula_and_comes_back_without_struck_pairs(tmp_path):
    pairs = [StelPair("t", "=1+1!!!", "'t Is", "d", "a"), StelPair("t", "'-x", "@y"), StelPair("t", "weg", "ermee")]
    write_review(path := tmp_path / "review.csv", pairs)
    assert "t,'=1+1!!!,'t Is,d,a,yes" in path.read_text()
    path.write_text(path.read_text().replace("ermee,,,yes", "ermee,,,Nee"))
    assert read_review(path) == pairs[:2]


def test_the_command_scores_any_encoder_by_its_folder(registra, tiny_roberta, tmp_path):
    (path := tmp_path / "task.tsv").write_text(HEADER + "0\tbaak\tsoon!\tsoon!\tbaak\t2\tq\t\tcopy\n")
    done = registra("evaluate", "stel", path, "--model", tiny_roberta, "--json")
    assert json.loads(done.out) == {"copy": {"stel": 1, "stel_or_content": 1}}
    missing = registra("evaluate", "stel", path, "--model", tmp_path / "absent")
    assert (missing.status, "is no model folder" in missing.err) == (2, True)
