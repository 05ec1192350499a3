"""The shipped formality model beside character n-grams and the network of the paper: accuracy, speed on one core."""

import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import registra
from registra.formality import FORMALITY
from registra.formality.model import FormalityModel
from registra.formality.options import FormalityOptions
from registra.formality.passages import cut_passages, written_sentences
from registra.formality.scale import Scale
from registra.formality.scale_training import Ratings, ScaleFitter, agreement
from registra.learning.method import method_of
from registra.learning.web_passages import read_web_passages
from registra.shipped import SHIPPED
from registra.sources.rows import read_rows
from registra.text.segments import segment

DATA = Path(os.environ["REGISTRA_DATA"])
FRENCH = DATA / "french"
SEED = FRENCH / "seed.jsonl.gz"
METHOD = method_of(FORMALITY)


def answers_of(model):
    return lambda texts: [prediction.label for prediction in model.predict(texts, ["fr"] * len(texts))]


def character_ngrams(examples):
    train = [example for example in examples if example.split == "train"]
    peer = make_pipeline(
        TfidfVectorizer(analyzer="char", ngram_range=(2, 4), min_df=2, sublinear_tf=True),
        LogisticRegression(C=10, class_weight="balanced", max_iter=1000),
    )
    return peer.fit([example.text for example in train], [example.label for example in train]).predict


def paper_network():
    options = FormalityOptions(**FormalityOptions.PAPER)
    seed = METHOD.seed(METHOD.read_seed(SEED, 0), options, 0)
    return answers_of(FormalityModel(seed.inputs, METHOD.learner(options)(seed.train, seed.dev, 0)))


def accuracy(answers, examples):
    return np.mean(np.array(answers([example.text for example in examples])) == [example.label for example in examples])


def words_per_second(answers, texts):
    start = time.process_time()
    answers(texts)
    return sum(len(text.split()) for text in texts) / (time.process_time() - start)


def report_lengths(model, pages, passages):
    def probabilities(texts):
        return np.array([list(each.probabilities.values()) for each in model.predict(texts, ["fr"] * len(texts))])

    long = [segment(text, 5000)[0] for text in pages.values() if len(text) >= 5000]
    whole, parts = probabilities(long), np.array([probabilities(segment(text, 1000)).mean(axis=0) for text in long])
    alike = np.mean(whole.argmax(axis=1) == parts.argmax(axis=1))
    print(f"{len(long)} texts of 5,000 characters get the label of their pieces of 1,000 in {alike:.3f} of cases")

    dev = [passage.example for passage in passages if passage.example.split == "dev"]
    for size in (100, 300, 2000):
        pieces = [(piece, each.label) for each in dev for piece in segment(each.text, size) if piece.strip()]
        predictions = model.predict([piece for piece, _ in pieces], ["fr"] * len(pieces))
        right = np.array([each.label == label for each, (_, label) in zip(predictions, pieces, strict=True)])
        sure = np.array([each.confidence >= 0.9 for each in predictions])
        print(
            f"dev passages in pieces of {size:>4} characters: accuracy {right.mean():.3f}, "
            f"and {right[sure].mean():.3f} on the {sure.mean():.0%} with a confidence of 0.9 or more"
        )


def report_finnish_left_out(passages):
    ratings = Ratings.read(DATA / "formality" / "scores.jsonl.gz", DATA / "formality" / "pairs.jsonl.gz")
    finnish = Ratings([each for each in ratings.rated if each.language == "fi"], [])
    others = Ratings([each for each in ratings.rated if each.language != "fi"], ratings.pairs)
    gauge = ScaleFitter(others, [each for each in passages if each.example.split == "train"]).gauge(set())
    print("without Finnish:", agreement(replace(Scale.load(SHIPPED / "formality"), gauge=gauge), finnish))


def report_shares(model):
    """Of the labels on the web passages that are not junk."""
    web = read_web_passages(DATA / "web" / "passages.jsonl.gz")
    quality = registra.load_model("quality")
    for language in sorted({each.language for each in web}):
        texts = [each.text for each in web if each.language == language]
        verdicts, found = (each.predict(texts, [language] * len(texts)) for each in (quality, model))
        labels = [each.label for each, verdict in zip(found, verdicts, strict=True) if verdict.label == "clean"]
        shares = [labels.count(label) / len(labels) for label in FORMALITY.labels] + [1 - len(labels) / len(texts)]
        print(language, *(f"{100 * share:.0f}" for share in shares))


def main():
    pages = {row["id"]: row["text"] for row in read_rows(FRENCH / "pool.jsonl.gz", {"id": [], "text": []})}
    seed, passages = METHOD.read([SEED]), cut_passages(pages)
    model = FormalityModel.load(SHIPPED / "formality")
    methods = {
        "shipped model": answers_of(model),
        "paper's network, seed": paper_network(),
        "character n-grams, seed": character_ngrams(seed),
        "character n-grams, seed and passages": character_ngrams(seed + [passage.example for passage in passages]),
    }
    tests = METHOD.read([FRENCH / "web-sample.jsonl.gz"]), [example for example in seed if example.split == "test"]
    segments = [piece for text in list(pages.values())[:1000] for piece in segment(text, 5000)]
    print(f"{'':38}{'web sample':>12}{'seed test':>12}{'words/s':>12}")
    for name, answers in methods.items():
        speed = words_per_second(answers, segments)
        print(f"{name:38}{accuracy(answers, tests[0]):12.3f}{accuracy(answers, tests[1]):12.3f}{speed:12,.0f}")
    report_lengths(model, pages, passages)
    report_finnish_left_out(passages + written_sentences())
    print("language, then the percentages of casual, neutral and formal among clean pages, and of junk among all")
    report_shares(model)


if __name__ == "__main__":
    main()
