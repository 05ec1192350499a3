"""Whether the texts that `review` chooses teach the formality model more than random ones.

A model learns from the seed alone. It then gets the labels of some of the shipped training passages, and is measured
on the shipped dev passages.

    REGISTRA_DATA=... python benchmarks/review.py
"""

import os
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registra.formality import FORMALITY, passages
from registra.formality.network import feature_matrix
from registra.formality.options import FormalityOptions
from registra.formality.training import fit
from registra.learning.method import method_of
from registra.learning.metrics import accuracy
from registra.learning.teaching import FULL_CHARACTERS, by_worth, doubts
from registra.shipped import SHIPPED

REPEATS = 12
SIZES = (30, 100)


def main() -> None:
    options = FormalityOptions(web_passages=False)
    examples = method_of(FORMALITY).read_seed(Path(os.environ["REGISTRA_DATA"], "french", "seed.jsonl.gz"), 0)
    seed = method_of(FORMALITY).seed(examples, options, 0)
    web = passages.load_rows(SHIPPED / "formality").filter(~pc.ends_with(pc.field("id"), passages.EXCERPT))
    pool, dev = (web.filter(pc.field("split") == split).drop_columns("split") for split in ("train", "dev"))
    scores: dict[str, list[float]] = {}
    for repeat in range(REPEATS):
        first = fit(seed.train, seed.dev, repeat, options=options)
        scores.setdefault("the seed alone", []).append(accuracy(first, dev))
        lengths = np.full(len(pool), FULL_CHARACTERS)
        doubt = doubts(first.classify(pool), first.answer)
        orders = {
            "chosen": list(islice(by_worth(doubt, feature_matrix(pool, first.reads), lengths), max(SIZES))),
            "random": np.random.default_rng(repeat).permutation(len(pool)),
        }
        for size in SIZES:
            for name, order in orders.items():
                taught = fit(pa.concat_tables([seed.train, pool.take(order[:size])]), seed.dev, repeat, options=options)
                scores.setdefault(f"{size} {name}", []).append(accuracy(taught, dev))
    for name, found in scores.items():
        print(f"{name:<15} {np.mean(found):.3f} ± {np.std(found, ddof=1) / REPEATS**0.5:.3f} (standard error)")


if __name__ == "__main__":
    main()
