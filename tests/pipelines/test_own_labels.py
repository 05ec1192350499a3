"""A task of the user's, through the commands."""

import csv
import json
import random
import subprocess
import sys

import pytest

from registra.lake.dev_sets import dev_texts
from registra.lake.models import current_version
from registra.lake.store import Lake
from registra.lake.tables.records import EVALUATIONS, MODELS
from registra.lake.tables.texts import CORPUS, LABELS
from registra.learning.teaching import KnownTexts

WORDS = {
    "Cooking (C++)": [
        "onion",
        "butter",
        "oven",
        "recipe",
        "flour",
        "sauce",
        "garlic",
        "bake",
        "dinner",
        "salt",
        "pepper",
        "soup",
    ],
    "none": [
        "match",
        "goal",
        "coach",
        "league",
        "striker",
        "referee",
        "stadium",
        "team",
        "score",
        "penalty",
        "season",
        "keeper",
    ],
}
COOKING, SPORT = WORDS


def text_about(number, *topics):
    chance = random.Random(number)
    words = [chance.choice(WORDS[topics[n % len(topics)]]) for n in range(12)]
    return f"Today we talked about the {' and the '.join(words)} with our friends."


def write(path, rows, header=("text", "label")):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def one_label(numbers):
    return [(text_about(n, [*WORDS][n % 2]), [*WORDS][n % 2]) for n in numbers]


def several_labels(numbers):
    kinds = [[COOKING], [SPORT], [COOKING, SPORT]]
    return [(text_about(n, *kinds[n % 3]), "; ".join(kinds[n % 3])) for n in numbers]


def scored(numbers):
    return [(text_about(n, *[COOKING] * (n % 5), *[SPORT] * (4 - n % 5)), f"{n % 5},5") for n in numbers]


def result(outcome):
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


@pytest.fixture
def labelled(tmp_path):
    return write(tmp_path / "labelled.csv", one_label(range(40)))


def test_training_needs_neither_spark_nor_torch_and_keeps_a_model_of_all_rows(labelled, tmp_path):
    code = "import sys; from registra.cli.main import main; main(); assert not {'torch', 'pyspark'} & set(sys.modules)"
    arguments = ["train", "topic", labelled, "--output", tmp_path / "model"]
    printed = json.loads(
        subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, check=True).stdout
    )
    assert printed["labels"] == {COOKING: 20, SPORT: 20}
    assert [printed["held_out"][name] for name in ("texts", "accuracy", "majority_baseline")] == [8, 1, 0.5]


def test_several_labels_and_numbers_are_learned_and_measured(registra, tmp_path):
    scores = {}
    for rows in (several_labels, scored):
        file, model = write(tmp_path / "a.csv", rows(range(90))), tmp_path / rows.__name__
        answer = result(registra("train", "topic", file, "--output", model))["answer"]
        scores[answer] = result(registra("evaluate", "topic", write(file, rows(range(90, 120))), "--model", model))
    assert scores["several labels"]["f1"] > 0.9 > scores["several labels"]["majority_baseline"]
    assert scores["number"]["mean_absolute_error"] < 0.6 and scores["number"]["mean_baseline"] == pytest.approx(1.2)


def test_test_rows_are_scored_and_not_learned(registra, tmp_path):
    rows = [(*row, "test" if n < 6 else "") for n, row in enumerate(one_label(range(30)))]
    printed = result(registra("train", "topic", write(tmp_path / "a.csv", rows, ("text", "topic", "split"))))
    assert (printed["texts"], printed["held_out"]["texts"]) == (24, 6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("train", "formalty", "--seed", "a.csv"), "did you mean formality?"),
        (("evaluate", "regsiter", "a.csv"), "did you mean register?"),
        (("train", "topic", "absent.csv"), "absent.csv"),
        (("train", "text", "a.csv"), "own use for the name text"),
        (("train", "topic", "a.csv"), "too few texts"),
    ],
)
def test_mistakes_are_named(registra, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "a.csv", one_label(range(4)))
    outcome = registra(*arguments)
    assert outcome.status and message in outcome.err


def test_a_lake_keeps_its_dev_set_out_of_training_and_promotes_on_it(registra, labelled, tmp_path):
    lake = Lake(tmp_path / "lake")
    good = result(registra("train", "topic", labelled, "--lake", lake.uri))
    assert (good["texts"], len(dev_texts(lake, "topic"))) == (32, 8)
    assert lake.rows(MODELS)[0]["registry_version"] == 1
    assert lake.rows(EVALUATIONS, metric="accuracy")[0]["value"] == 1
    result(registra("promote", good["model_version"], "--lake", lake.uri))

    swapped = [(text, (SPORT if label == COOKING else COOKING).upper()) for text, label in one_label(range(40))]
    bad = result(registra("train", "topic", write(tmp_path / "swapped.csv", swapped), "--lake", lake.uri))
    assert bad["texts"] == 32
    assert "scores 0.0 on the dev set" in registra("promote", bad["model_version"], "--lake", lake.uri).err

    whole = result(registra("train", "topic", labelled, "--output", tmp_path / "whole"))
    assert "learned from the dev set" in registra("promote", tmp_path / "whole", "--lake", lake.uri).err
    assert current_version(lake, "topic") == good["model_version"]
    dev = write(tmp_path / "dev.csv", one_label(range(50, 60)))
    result(registra("promote", tmp_path / "whole", "--lake", lake.uri, "--dev", dev))
    assert current_version(lake, "topic") == whole["model_version"]


def test_an_installed_class_is_fitted_by_its_own_method(registra, labelled, tmp_path, monkeypatch):
    (tmp_path / "commonest.py").write_text(
        """
import numpy as np
from registra.learning.model import Classifier

class First(Classifier):
    def __init__(self, classes=("a", "b")):
        self.classes = tuple(classes)

    @classmethod
    def fit(cls, train, dev, seed):
        return cls(sorted(set(train["label"].to_pylist())))

    def probabilities(self, batch):
        return np.tile([1.0, 0.0], (len(batch), 1))

    def write(self, folder):
        return {"classes": self.classes}

    @classmethod
    def read(cls, folder, manifest, device):
        return cls(manifest["classes"])
"""
    )
    (info := tmp_path / "commonest-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: commonest\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[registra.models]\nfirst = commonest:First\n")
    monkeypatch.syspath_prepend(tmp_path)
    trained = result(registra("train", "first", labelled, "--output", tmp_path / "model"))
    measured = result(registra("evaluate", "first", labelled, "--model", tmp_path / "model"))
    assert (measured["model_version"], measured[f"recall_{COOKING}"]) == (trained["model_version"], 1)
    assert trained["held_out"]["accuracy"] == 0.5


@pytest.mark.parametrize("rows", [one_label, several_labels, scored])
def test_a_review_sheet_goes_back_into_the_labelled_file(registra, tmp_path, rows):
    lake, seed, sheet = Lake(tmp_path / "lake"), write(tmp_path / "seed.csv", rows(range(30))), tmp_path / "sheet.csv"
    known = KnownTexts(text for text, _ in rows(range(30)))
    texts = [f"Yesterday: {', '.join(WORDS[COOKING][:n] + WORDS[SPORT][n:])}, that was all." for n in (0, 6, 12)]
    assert not any(text in known for text in texts)
    lake.append_rows(CORPUS, [{"doc_id": f"d{n}", "text": text, "word_count": 50} for n, text in enumerate(texts)])
    result(registra("train", "topic", seed, "--output", tmp_path / "model"))
    model = f"models.topic={tmp_path / 'model'}"
    result(registra("review", "--task", "topic", "--lake", lake.uri, "--seed", seed, "-o", sheet, "--set", model))
    first, *_ = csv.DictReader(sheet.read_text("utf-8-sig").splitlines())
    assert rows is not one_label or first["id"] == "d1-p1"

    filled = write(
        tmp_path / "filled.csv", [(first["text"], rows([2])[0][1].upper(), first["id"])], ("text", "label", "id")
    )
    applied = [result(registra("review", "--task", "topic", "--seed", seed, "--apply", filled)) for _ in range(2)]
    assert [(each["added"], each["unchanged"]) for each in applied] == [(1, 0), (0, 1)]
    assert result(registra("train", "topic", seed))["texts"] == 31


def test_self_training_takes_any_task_with_labels_and_forget_names_its_models(registra, spark, labelled, tmp_path):
    lake = Lake(tmp_path / "lake")
    pages = [
        (text, f"https://example.org/{n}") for n, (text, _) in enumerate(one_label([*range(100, 120), *range(40)]))
    ]
    quick = ("--lake", lake.uri, "--set", "self_training.rounds=2", "--set", "self_training.threshold=0.6")
    quick += ("--set", "models.formality=none", "--set", "models.quality=none")  # These texts are lists of words.
    quick += ("--set", "models.style=none")
    result(registra("run", write(tmp_path / "pages.csv", pages, ("text", "url")), *quick))
    refused = registra("self-train", "--task", "stars", "--seed", write(tmp_path / "n.csv", scored(range(20))), *quick)
    assert "self-training is for labels" in refused.err

    topic = result(registra("self-train", "--task", "topic", "--seed", labelled, *quick))["model_version"]
    corpus = lake.rows(CORPUS)
    assert {row["text"]: row["topic"] for row in corpus} == dict(one_label([*range(100, 120), *range(40)]))
    accepted = {row["doc_id"] for row in lake.rows(LABELS, round=1)}
    assert accepted and accepted.isdisjoint(row["doc_id"] for row in corpus if row["text"] in dev_texts(lake, "topic"))

    codes = [(text, "HI re" if label == COOKING else "NA sr") for text, label in one_label(range(40))]
    seed = write(tmp_path / "registers.csv", codes)
    result(registra("self-train", "--task", "register", "--seed", seed, *quick))
    assert {tuple(row["registers"]) for row in lake.rows(CORPUS)} == {("HI",), ("NA",)}

    trained = result(registra("train", "topic", labelled, "--lake", lake.uri))["model_version"]
    url = next(url for text, url in pages[20:] if text not in dev_texts(lake, "topic"))
    assert {topic, trained} <= set(result(registra("forget", "--url", url, "--lake", lake.uri))["models_trained_on_it"])
