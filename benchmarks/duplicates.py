"""How many planted near-copies of real pages are found, how many distinct pages are merged, and what clusters cost."""

import gzip
import json
import os
import random
import time
from pathlib import Path

import pandas

from registra.spark.options import SparkOptions
from registra.spark.session import spark_session
from registra.stages.duplicates import duplicates
from registra.stages.options import DuplicateOptions
from registra.text.minhash import signature, words_of

DATA = Path(os.environ["REGISTRA_DATA"])


def jaccard(one, other):
    first, second = (set(zip(*(words[at:] for at in range(5)), strict=False)) for words in (one, other))
    return len(first & second) / len(first | second)


def near_copy(words, chance):
    """As many words changed as can be, in the worst case, without going below a similarity of 0.9."""
    copy = list(words)
    for at in chance.sample(range(len(words)), len(words) // 100):
        copy[at] = b"%d" % chance.getrandbits(32)
    return copy


def find(spark, texts):
    signed = pandas.DataFrame({"doc_id": list(texts), "minhash": [signature(words) for words in texts.values()]})
    frame = spark.createDataFrame(signed, "doc_id string, minhash binary").localCheckpoint()
    start = time.perf_counter()
    found = dict(duplicates(frame, frame.limit(0), DuplicateOptions(), lambda rows: rows.localCheckpoint()).collect())
    return found, time.perf_counter() - start


def main():
    spark, chance = spark_session(SparkOptions()), random.Random(0)
    pages = []
    for name in ("pages/wcxb-gold.jsonl.gz", "french/pool.jsonl.gz"):
        with gzip.open(DATA / name) as file:
            pages += [words for line in file if len(words := words_of(json.loads(line)["text"] or "")) >= 100]
    originals = {f"a{number}": words for number, words in enumerate(pages)}
    copies = {f"b{number}": near_copy(words, chance) for number, words in enumerate(pages)}
    copies = {name: words for name, words in copies.items() if jaccard(words, originals[f"a{name[1:]}"]) >= 0.9}

    found, _ = find(spark, originals | copies)
    caught = sum(found.get(name) == found.get(f"a{name[1:]}", f"a{name[1:]}") for name in copies)
    merged = [jaccard(originals[name], originals[found[name]]) for name in originals if name in found]
    print(f"planted copies found: {caught:,} of {len(copies):,}")
    print(f"pages merged: {len(merged)} of {len(originals):,}, at similarities {sorted(round(j, 2) for j in merged)}")
    page = next(words for words in pages if len(words) >= 400)[:400]
    for size in (10_000, 100_000):
        found, seconds = find(spark, {f"c{n:06}": near_copy(page, chance) if n else page for n in range(size)})
        print(f"a cluster of {size:,} near-copies: {size - len(found)} left, in {seconds:.1f} s")


if __name__ == "__main__":
    main()
