"""Register models on one core beside xlm-roberta-base in a transformers pipeline, and in languages held out.

python benchmarks/register.py speed [CASCADE_FOLDER]
python benchmarks/register.py languages [MODEL_FOLDER]
python benchmarks/register.py self-training TEACHER_FOLDER
"""

import os
import sys
import time
from functools import partial
from pathlib import Path
from statistics import fmean

import pyarrow as pa
import pyarrow.compute as pc
import torch
import transformers
from harness import record_rates

import registra
from registra.catalog import load_folder
from registra.learning.devices import choose_device
from registra.learning.launcher import train
from registra.learning.metrics import indicator, micro_scores
from registra.learning.reading import shipped_reading
from registra.pipelines.choosing import choose_model
from registra.pipelines.papers.register.teacher import taught_examples
from registra.register.cascade import Cascade
from registra.register.corpora import read_corpus
from registra.register.embeddings import load_embeddings
from registra.register.examples import Examples
from registra.register.fast import FastModel
from registra.register.fast_training import fit_fast
from registra.register.options import RegisterOptions
from registra.register.scheme import MAIN
from registra.settings import Settings
from registra.shipped import SHIPPED

DATA = Path(os.environ["REGISTRA_DATA"])
CORE, OTHER = DATA / "registers" / "core", DATA / "registers" / "other-languages.jsonl.gz"
TRANSLATED, WEB = sorted((DATA / "registers" / "translated").iterdir()), DATA / "web" / "passages.jsonl.gz"
LANGUAGES = ("fi", "fr", "sv", "tr")


def rate(label, texts):
    """Texts per second of processor time, so that threads gain nothing."""
    # The middle one is French, so that what French needs is loaded too.
    label(texts.take([0, len(texts) // 2]) if isinstance(texts, pa.Table) else texts[:2])
    shipped_reading()([str(number) for number in range(5000)])  # So that it remembers none of the texts.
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


def pooled(model, corpus):
    """Scores over all the texts together."""
    return micro_scores(model.classify(corpus), corpus["labels"].to_pylist(), MAIN)


def without_translations(corpus):
    return corpus.filter(~pc.field("language").isin([file.name[:2] for file in TRANSLATED]))


def languages(folder=SHIPPED / "register"):
    model, other = load_folder(Path(folder)), read_corpus([OTHER])
    sets = {code: read_corpus([CORE / code], "dev") for code in ("en", *LANGUAGES)}
    sets |= {"four dev sets": pa.concat_tables(sets[code] for code in LANGUAGES), "eleven others": other}
    sets["seven without translations"] = without_translations(other)
    for name, corpus in sets.items():
        answers, labelled = model.classify(corpus), corpus["labels"].to_pylist()
        scores = ", ".join(f"{metric} {value:.3f}" for metric, value in pooled(model, corpus).items())
        sure = fmean((each.confidence or 0) >= 0.7 for each in answers)
        print(f"{name}: {scores}; confidence of 0.7 or more: {sure:.2f}")
        given, chosen = indicator(labelled, MAIN), indicator((each.labels for each in answers), MAIN)
        counts = zip(MAIN, (given & chosen).sum(axis=0), chosen.sum(axis=0), given.sum(axis=0), strict=True)
        print("  right/given/true:", ", ".join("{} {}/{}/{}".format(*each) for each in counts))


def self_training(teacher):
    """The shipped model's recipe with and without its teacher, in languages that neither has labels for."""
    settings = Settings(registers=RegisterOptions(teacher_documents=20_000))
    corpus, held_out = read_corpus([CORE, *TRANSLATED]), without_translations(read_corpus([OTHER]))
    taught = taught_examples(choose_model(teacher, "register", settings), corpus, str(WEB), None, settings)
    launch = partial(train, device=str(choose_device()))
    for name, examples in (("without", Examples.labelled(corpus)), ("with", taught)):
        embeddings = load_embeddings(settings.registers.embeddings, examples.samples())
        models = (fit_fast(examples, embeddings, settings.registers, seed, launch).model for seed in range(3))
        scores = [100 * pooled(model, held_out)["f1"] for model in models]
        print(f"{name} the teacher: F1 {fmean(scores):.1f}, from {min(scores):.1f} to {max(scores):.1f}", flush=True)


if __name__ == "__main__":
    {"speed": speed, "languages": languages, "self-training": self_training}[sys.argv[1]](*sys.argv[2:])
