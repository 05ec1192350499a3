"""A head trained on 400 French pages, selling or not, beside fastText and a plain logistic head on the same texts.

python benchmarks/own_labels.py [CODE]

A page sells if its annotators gave it the register CODE: by default `ds`, description with intent to sell.
`IP`, informational persuasion, is the wider class.
"""

import os
import re
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import fasttext
import numpy as np
import pyarrow as pa
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from registra.learning.examples import as_table
from registra.learning.head_training import fit_head
from registra.learning.method import method_of
from registra.learning.options import HeadOptions
from registra.learning.reading import shipped_reading
from registra.learning.subwords import MAX_CHARACTERS
from registra.learning.task import UNDETERMINED, Answer
from registra.register import REGISTER

CORE = Path(os.environ["REGISTRA_DATA"], "registers", "core")
TEXTS, DRAWS = 400, 5
EPOCHS_AND_RATES = (10, 0.5), (25, 0.5), (25, 1.0), (60, 1.0)
CLASSES = np.array(["other", "selling"])


def pages(language, split, code):
    corpus = as_table(method_of(REGISTER).read([CORE / language], split))
    labels = [["selling" if code in given else "other"] for given in corpus["labels"].to_pylist()]
    return corpus.select(["text", "language"]).append_column("labels", pa.array(labels))


def given(table):
    return np.array([label for [label] in table["labels"].to_pylist()])


def head(train, seed):
    model = fit_head(train, train[:0], seed, task="selling", answer=Answer.ONE_LABEL, options=HeadOptions())
    return lambda table: np.array([prediction.label for prediction in model.classify(table)])


def logistic(train, seed):
    def vectors(table):
        return [text.vector for text in shipped_reading()(table["text"].to_pylist())]

    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, class_weight="balanced"))
    model.fit(vectors(train), given(train))
    return lambda table: model.predict(vectors(table))


def tuned_fasttext(train, seed):
    """At its defaults it learns nothing from so few texts. Its settings are chosen on a quarter of them."""

    def lines(table):
        openings = (text[:MAX_CHARACTERS].lower() for text in table["text"].to_pylist())
        return [" ".join(re.findall(r"\w+|[^\w\s]", opening)) for opening in openings]

    def fit(table, epochs, rate):
        # It has no class weights, so the rarer class is repeated.
        random, labels, texts = np.random.default_rng(seed), given(table), lines(table)
        rows = np.concatenate([np.resize(np.flatnonzero(labels == label), len(table) // 2 * 2) for label in CLASSES])
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            file.writelines(f"__label__{labels[row]} {texts[row]}\n" for row in random.permutation(rows))
            file.flush()
            # With fewer than ten threads it leaves part of its matrix uninitialised.
            model = fasttext.train_supervised(file.name, epoch=epochs, lr=rate, dim=20, thread=10, verbose=0)
        return lambda table: np.array([label.removeprefix("__label__") for [label] in model.predict(lines(table))[0]])

    held_out, rest = train[: TEXTS // 4], train[TEXTS // 4 :]
    best = max(EPOCHS_AND_RATES, key=lambda each: scores(fit(rest, *each), held_out)[0])
    return fit(train, *best)


def scores(label, table):
    """Balanced accuracy, accuracy and the share left undetermined, which counts as wrong."""
    truth, answers = given(table), label(table)
    balanced = recall_score(truth, answers, labels=CLASSES, average="macro")
    return balanced, np.mean(answers == truth), np.mean(answers == UNDETERMINED)


def main(code="ds"):
    french = pages("fr", "train", code)
    tests = {"French": pages("fr", "dev", code), "Swedish": pages("sv", "dev", code)}
    draws = [french.take(np.random.default_rng(seed).permutation(len(french))[:TEXTS]) for seed in range(DRAWS)]
    head(draws[0], 0)
    print(f"importing, reading the files and fitting one head: {time.process_time():.1f} s of processor time")
    for fit in (head, logistic, tuned_fasttext):
        found = defaultdict(list)
        for seed, train in enumerate(draws):
            label = fit(train, seed)
            for name, table in tests.items():
                found[name].append(scores(label, table))
        for name, rows in found.items():
            (balanced, accuracy, undetermined), each = np.mean(rows, axis=0), np.array(rows)[:, 0]
            print(
                f"{fit.__name__} on {name}: balanced accuracy {balanced:.3f} ({each.min():.3f} to {each.max():.3f}), "
                f"accuracy {accuracy:.3f}, undetermined {undetermined:.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
