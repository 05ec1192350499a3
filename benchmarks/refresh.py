"""What a refresh costs when 1% of its input is new, beside the first run and the fixed cost of any refresh.

    python benchmarks/refresh.py [--documents 40000]

The documents are sentences of the French pool, drawn anew for each so that none copies another. All runs share one
Spark session, which a small lake warms up first. The fixed cost is that of a refresh with one new document. CPU time
covers the driver, the JVM and the Python workers.
"""

import argparse
import gzip
import json
import os
import random
import tempfile
import time
from pathlib import Path

import psutil

from registra.pipelines.job import open_job
from registra.pipelines.refresh import refresh
from registra.settings import load_settings

SENTENCES_A_DOCUMENT = 25


def cpu_seconds():
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def refresh_with(folder, count, sentences, chance):
    (folder / "inbox").mkdir(parents=True, exist_ok=True)
    if count:
        texts = (". ".join(chance.choices(sentences, k=SENTENCES_A_DOCUMENT)) for _ in range(count))
        lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
        (folder / "inbox" / f"{chance.getrandbits(64)}.jsonl").write_text(lines)
    settings = load_settings([], [f"refresh.inputs={folder / 'inbox'}"], lake=str(folder / "lake"))
    wall, cpu = time.perf_counter(), cpu_seconds()
    with open_job("refresh", settings) as job:
        summary = refresh(job)
    assert not summary["problems"] and summary["new"]["rows"] == count, summary
    return {"seconds": round(time.perf_counter() - wall, 1), "cpu_seconds": round(cpu_seconds() - cpu, 1)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--documents", type=int, default=40_000)
    documents, chance = parser.parse_args().documents, random.Random(0)
    with gzip.open(Path(os.environ["REGISTRA_DATA"], "french", "pool.jsonl.gz")) as pool:
        sentences = [sentence for line in pool for sentence in json.loads(line)["text"].split(". ")]
    costs = {}
    with tempfile.TemporaryDirectory() as scratch:
        for _ in range(2):
            refresh_with(Path(scratch, "warm-up"), 100, sentences, chance)
        for name, count in {"first": documents, "one_percent": documents // 100, "fixed": 1, "nothing_new": 0}.items():
            costs[name] = refresh_with(Path(scratch, "measured"), count, sentences, chance)
            print(json.dumps({"refresh": name, "documents": count, **costs[name]}), flush=True)
    first, small, fixed = costs["first"], costs["one_percent"], costs["fixed"]
    shares = {unit: round((small[unit] - fixed[unit]) / (first[unit] - fixed[unit]), 3) for unit in first}
    print(json.dumps({"share_of_first_run_beyond_fixed_cost": shares}))


if __name__ == "__main__":
    main()
