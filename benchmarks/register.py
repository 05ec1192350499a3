"""Register models on one core beside xlm-roberta-base in a transformers pipeline, and in languages held out.

python benchmarks/register.py speed [CASCADE_FOLDER]
python benchmarks/register.py unseen
"""

import os
import sys
import time
from pathlib import Path
from statistics import fmean

import pyarrow.compute as pc
import torch
import transformers
from harness import record_rates

import registra
from registra.learning.launcher import train
from registra.learning.method import method_of
from registra.register import REGISTER
from registra.register.cascade import Cascade
from registra.register.corpora import read_corpus
from registra.register.embeddings import load_embeddings
from registra.register.examples import Examples
from registra.register.fast import FastModel
from registra.register.fast_training import fit_fast
from registra.register.options import RegisterOptions
from registra.shipped import SHIPPED

CORE = Path(os.environ["REGISTRA_DATA"], "registers", "core")
LANGUAGES = ("fi", "fr", "sv", "tr")


def rate(label, texts):
    """Texts per second of processor time, so that threads gain nothing."""
    label(texts[:2])
    start = time.process_time()
    label(texts)
    return len(texts) / (time.process_time() - start)


def speed(cascade_folder=None):
    torch.set_num_threads(1)
    dev = read_corpus([CORE / language for language in LANGUAGES], "dev")
    start = time.process_time()
    model = FastModel.load(SHIPPED / "register")
    print(f"the shipped model loads in {time.process_time() - start:.2f} s")
    fast = rate(model.classify, dev)
    model.predict(["Another batch, so that the reading of the last is not used again."])
    print(f"shipped: {fast:.0f} documents/s; {rate(model.predict, dev['text'].to_pylist()):.0f} with language id")

    # Its head is untrained, which does not change its cost.
    pipeline = transformers.pipeline("text-classification", "FacebookAI/xlm-roberta-base", device="cpu")
    peer = rate(lambda texts: pipeline(texts, truncation=True, max_length=512), dev["text"].to_pylist()[::270])
    record_rates("Web registers", "documents/s", fast, "xlm-roberta-base", peer)
    models = [model, registra.load_model("quality"), registra.load_model("formality")]

    def label_all(rows):
        return [each.classify(rows[start : start + 500]) for start in range(0, len(rows), 500) for each in models]

    record_rates("Register, quality and formality", "documents/s", rate(label_all, dev), "xlm-roberta-base", peer)
    others = rate(label_all, dev.filter(pc.field("language") != "fr"))
    record_rates("The same without French, which has more features", "documents/s", others, "xlm-roberta-base", peer)

    if cascade_folder:
        cascade, sample = Cascade.load(cascade_folder), dev.take(list(range(0, len(dev), 16)))
        accurate, mixed = rate(cascade.accurate.classify, sample), rate(cascade.classify, sample)
        print(f"accurate: {accurate:.1f} documents/s; cascade: {mixed:.1f}, at {accurate / mixed:.2f} of the cost")


def unseen():
    options, scores = RegisterOptions(), []
    embeddings = load_embeddings(options.embeddings)
    for language in LANGUAGES:
        others = read_corpus([CORE / other for other in ("en", *LANGUAGES) if other != language])
        model = fit_fast(Examples.labelled(others), embeddings, options, 0, train).model
        scores.append(method_of(REGISTER).dev_score(model, read_corpus([CORE / language], "dev")))
        print(f"{language} without its labels: F1 {100 * scores[-1]:.1f}", flush=True)
    print(f"mean: {100 * fmean(scores):.1f}")


if __name__ == "__main__":
    {"speed": speed, "unseen": unseen}[sys.argv[1]](*sys.argv[2:])
