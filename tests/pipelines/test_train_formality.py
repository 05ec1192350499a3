import csv
import hashlib
import json
import random

import numpy as np
import pytest

from registra import load_model
from registra.formality.features import Featurizer
from registra.formality.passages import cut_passages, learn_inputs

WORDS = {
    "casual": "ouais bah c'est trop bien ce truc et puis je sais pas ça me va mdr",
    "neutral": "la ville ouvre une nouvelle école pour les enfants du quartier en septembre",
    "formal": "nul ne saurait se prévaloir des dispositions dont il fut naguère question",
}


def write(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def text(label, number):
    words = WORDS[label].split()
    start = number % len(words)
    return f"{' '.join((words * 4)[start:])} {number}."


def passage(page, text, label, split="train"):
    checksum = hashlib.sha256(text.encode()).hexdigest()[:8]
    return {
        "id": page,
        "start": 0,
        "end": len(text),
        "sha256": checksum,
        "label": label,
        "runner_up": "",
        "split": split,
    }


@pytest.fixture
def files(tmp_path):
    labels = list(WORDS) * 20
    pages = [{"id": f"p{n}", "text": text(label, n)} for n, label in enumerate(labels)]
    seed = [{"text": text(label, 100 + n), "label": label} for n, label in enumerate(labels[:15])]
    passages = [passage(f"p{n}", pages[n]["text"], labels[n], "dev" if n < 6 else "train") for n in range(30)]
    tables = {"seed": seed, "pool": pages, "passages": passages}
    return [part for name, rows in tables.items() for part in (f"--{name}", write(tmp_path / f"{name}.csv", rows))]


def test_a_trained_model_has_self_trained_on_the_other_pages_and_can_be_evaluated(registra, files, tmp_path):
    done = registra("train", "formality", *files, "--output", tmp_path / "model", "--set", "self_training.rounds=2")
    assert done.status == 0, done.err
    report = json.loads(done.out)
    assert [each["accepted"] for each in report["rounds"]] == [30, 0]
    measured = json.loads(registra("evaluate", "formality", files[1], "--model", tmp_path / "model").out)
    assert (measured["model_version"], measured["accuracy"]) == (report["model_version"], 1)


def test_ratings_in_one_language_teach_a_scale_that_labels_another(registra, files, tmp_path):
    def sentences(*phrases):
        return [f"{phrases[n % len(phrases)]} {n}" for n in range(120)]

    casual = sentences("lol yeah dude whatever", "omg haha so cool", "nah bro gonna skip")
    formal = sentences("The committee hereby resolves on item", "Pursuant to the aforementioned statute")
    rated = [{"Text": one, "Language": "EN", "Score": "-2,5"} for one in casual] + [
        {"Text": one, "Language": "en", "Score": 2 + n % 2} for n, one in enumerate(formal)
    ]
    web = [{"text": text(label, n), "language": "fr"} for n, label in enumerate(list(WORDS) * 40)]
    web += [{"text": one, "language": "en"} for one in casual + formal]
    pairs = [{"formal": "Haben Sie Zeit?", "informal": "Hast du Zeit?", "language": "de"}]
    tables = {"scores": rated, "pairs": pairs, "web": web}
    more = [part for name, rows in tables.items() for part in (f"--{name}", write(tmp_path / f"{name}.csv", rows))]
    assert "go together" in registra("train", "formality", *files, *more[:2], "--output", tmp_path / "model").err

    done = registra("train", "formality", *files, *more, "--output", tmp_path / "model", "--set=self_training.rounds=1")
    assert done.status == 0, done.err
    assert json.loads(done.out)["held_out_ratings"]["spearman_ratings_en"] > 0.8
    low, high, unread = load_model(tmp_path / "model").predict(
        ["haha yeah so cool", formal[0], "Hei"], ["en", "en", "fi"]
    )
    assert (low.label, unread.label) == ("casual", "undetermined")
    assert high.score > low.score + 0.5


def test_a_pool_without_the_labelled_passages_is_refused(registra, files, tmp_path):
    done = registra("train", "formality", *files[:4], "--output", tmp_path / "model")
    assert done.status == 1
    assert "labels.csv, line 2: the pool does not hold this passage" in done.err
    assert not (tmp_path / "model").exists()


def test_training_passages_are_scored_by_weights_that_never_saw_them(tmp_path):
    chance = random.Random(0)
    pages = {f"p{n}": " ".join("".join(chance.choices("abcdefghij", k=8)) for _ in range(50)) for n in range(40)}
    labels = [passage(page, text, ("casual", "formal")[n % 2]) for n, (page, text) in enumerate(pages.items())]
    passages = cut_passages(pages, write(tmp_path / "labels.csv", labels))
    inputs, rows = learn_inputs(passages, Featurizer(), lambda pages: None, 0)
    # No two pages share a word, so only a leak could tell their labels.
    assert np.abs(inputs.columns(list(pages.values()))["ngrams_casual"]).min() > 0.3
    assert np.abs(rows["ngrams_casual"].to_numpy()).max() < 0.05


def test_none_is_right_only_when_answered_undetermined(registra, tmp_path):
    casual, no_words = "Ouais bof, j'sais pas trop, c'est chelou ton truc mdr", "12 + 30 = 42"
    cases = [
        (casual, "Casual", "test"),
        (casual, "none", "test"),
        (no_words, "NONE", "test"),
        (no_words, "casual", "dev"),
    ]
    path = write(tmp_path / "test.csv", [dict(zip(("text", "label", "split"), case, strict=True)) for case in cases])
    scores = json.loads(registra("evaluate", "formality", path).out)
    expected = {"accuracy": 0.5, "recall_casual": 0.5, "confident_coverage": 0.5, "confident_accuracy": 0.5}
    assert {name: scores[name] for name in expected} == expected
    assert json.loads(registra("evaluate", "formality", path, "--split", "test").out)["accuracy"] == pytest.approx(
        2 / 3
    )


def test_a_label_that_the_model_lacks_is_refused(registra, tmp_path):
    done = registra("evaluate", "formality", write(tmp_path / "test.csv", [{"text": "Salut", "label": "familier"}]))
    assert done.status == 1
    assert "line 2: the model has no label 'familier': write casual, formal, neutral or none" in done.err
