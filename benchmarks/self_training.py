"""What self-training adds to a head with few labels: the last round kept beside the first, over three seeds.

python benchmarks/self_training.py [LABELS]
"""

import sys
from dataclasses import replace
from statistics import fmean

import numpy as np
from corpora import DATA

from registra.learning.examples import as_table
from registra.learning.method import method_of
from registra.learning.options import HeadOptions, SelfTrainingOptions
from registra.learning.self_training import MemoryPool, self_train
from registra.register import REGISTER
from registra.tasks import task_named

SEEDS = 3
GENRES = ("NA", "IN", "OP", "IP")


def selling(registers):
    return "selling" if "ds" in registers else "other"


def genre(registers):
    return registers[0] if registers[0] in GENRES else "other"


def pages(language, split, label_of):
    found = method_of(REGISTER).read([DATA / "registers" / "core" / language], split)
    return [replace(each, labels=(label_of(each.labels),), split=None) for each in found]


def gains(language, label_of, count, seed):
    """The labels of the other training pages are hidden, and those pages are the pool."""
    method, train = method_of(task_named("own")), pages(language, "train", label_of)
    shuffled = [train[row] for row in np.random.default_rng(seed).permutation(len(train))]
    start = method.seed(method.split(shuffled[:count], seed), None, seed)
    options = method.self_training(SelfTrainingOptions())
    pool = MemoryPool(as_table(shuffled[count:]).select(["id", "text", "language"]), options)
    rounds = self_train(start.train, start.dev, pool, method.learner(HeadOptions()), options, seed)
    kept = [done.model for done in rounds if done.metrics["kept"]]
    test = as_table(pages(language, "dev", label_of))
    return [method.scores(model, test) for model in (kept[0], kept[-1])]


def main(count=100):
    for label_of in (selling, genre):
        for language in ("fr", "sv", "tr"):
            found = [gains(language, label_of, int(count), seed) for seed in range(SEEDS)]
            for name in ("accuracy", "balanced_accuracy"):
                before, after = (100 * fmean(each[side][name] for each in found) for side in (0, 1))
                print(f"{label_of.__name__} in {language}, {name}: {before:.1f} to {after:.1f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
