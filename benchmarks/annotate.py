"""A tagger trained by `annotate` beside Spark NLP's stock annotators trained on the same sentences.

Each treebank is cut once: GSD at its own test set, ParisStories before its last 500 sentences. The taggers get raw
paragraphs of ten sentences, and a sentence, token, tag or lemma counts only where its characters are exactly right.
Run it where Spark NLP's jar resolves.
"""

import lzma
import os
import tempfile
import time
from pathlib import Path

from pyspark.ml import Pipeline, PipelineModel
from sparknlp.annotator import Lemmatizer, PerceptronApproach, SentenceDetector, Tokenizer
from sparknlp.base import DocumentAssembler
from sparknlp.training import CoNLLU

from registra.annotation.treebank import Treebank, text_of
from registra.spark.options import SparkOptions
from registra.spark.platform import nlp_jars
from registra.spark.session import spark_session
from registra.stages.annotate import Tagger, sentences
from registra.stages.tagger import train_perceptron, treebank_tagger

DATA = Path(os.environ["REGISTRA_DATA"])
HELD_OUT = {"gsd": 416, "parisstories": 500}
COPIES_FOR_SPEED = 20


def stock_tagger(spark, path):
    examples = CoNLLU(formCol="form", lemmaCol="lemma").readDataset(spark, str(path))
    tags = PerceptronApproach().setInputCols("sentence", "token").setOutputCol("pos").setPosColumn("upos")
    lemmas = Lemmatizer().setInputCols("token").setOutputCol("lemma")
    cutting = [
        DocumentAssembler().setInputCol("text").setOutputCol("document"),
        SentenceDetector().setInputCols("document").setOutputCol("sentence"),
        Tokenizer().setInputCols("sentence").setOutputCol("token"),
    ]
    stages = Pipeline(stages=cutting).fit(examples.select("text")).stages
    return Tagger(PipelineModel([*stages, tags.fit(examples.drop("xpos")), lemmas.fit(examples)]), None)


def units(found):
    """`found` has each sentence's paragraph and words. Places count the characters that are no space."""
    sets = {name: set() for name in ("sentences", "tokens", "tags", "lemmas", "elisions")}
    for paragraph, words in found:
        sets["sentences"].add((paragraph, words[0][0], words[-1][1]))
        for number, (start, end, form, lemma, tag) in enumerate(words):
            part = number > 0 and words[number - 1][0] == start
            sets["tokens"].add((paragraph, start, end))
            sets["tags"].add((paragraph, start, end, part, tag))
            sets["lemmas"].add((paragraph, start, end, part, lemma))
            if form.lower() in ("l'", "qu'"):
                sets["elisions"].add((paragraph, start, end))
    return sets


def letters(text):
    return len(text.replace(" ", ""))


def gold(paragraphs):
    for number, paragraph in enumerate(paragraphs):
        end = 0
        for sentence in paragraph:
            words = []
            for token in sentence:
                start, end = end, end + letters(token.form)
                words += [(start, end, *word) for word in token.words]
            yield str(number), words


def tagged(frame):
    passed = {}
    for row in sorted(frame.collect(), key=lambda row: (row.doc_id, row.paragraph, row.position)):
        before, text = passed.get(row.doc_id, 0), row.text
        spans = [(letters(text[: w.start]), letters(text[: w.start + w.length]), w) for w in row.words]
        yield row.doc_id, [(before + start, before + end, w.form, w.lemma, w.upos) for start, end, w in spans]
        passed[row.doc_id] = before + letters(text)


def seconds(frame):
    started = time.perf_counter()
    frame.write.format("noop").mode("overwrite").save()
    return time.perf_counter() - started


def compare(spark, name, folder):
    blocks = lzma.decompress((DATA / f"french/ud-{name}.conllu.xz").read_bytes()).decode().strip().split("\n\n")
    for part, chosen in {"train": blocks[: -HELD_OUT[name]], "test": blocks[-HELD_OUT[name] :]}.items():
        (folder / part).write_text("\n\n".join(chosen) + "\n\n")
    train, test = (Treebank.read([str(folder / part)]) for part in ("train", "test"))
    paragraphs = [test.sentences[start : start + 10] for start in range(0, len(test.sentences), 10)]
    texts = [(str(number), " ".join(map(text_of, paragraph))) for number, paragraph in enumerate(paragraphs)]
    expected = units(gold(paragraphs))

    started = time.perf_counter()
    ours = treebank_tagger(spark, train, train_perceptron(spark, train, seed=0))
    print(f"{name}: {sum(1 for _ in train.tokens):,} tokens learned in {time.perf_counter() - started:.0f} s")
    print("  held out:", {unit: len(members) for unit, members in expected.items()})
    taggers = {"registra": ours, "stock": stock_tagger(spark, folder / "train")}
    for label, tagger in taggers.items():
        found = units(tagged(sentences(spark.createDataFrame(texts, ["doc_id", "text"]), tagger)))
        scores = {
            unit: 2 * len(found[unit] & right) / (len(found[unit]) + len(right)) for unit, right in expected.items()
        }
        print(f"  {label} F1:", {unit: round(100 * score, 1) for unit, score in scores.items()})

    if name == "gsd":
        many = spark.createDataFrame(texts * COPIES_FOR_SPEED, ["doc_id", "text"]).localCheckpoint()
        runs = {"registra": sentences(many, ours), "stock": taggers["stock"].pipeline.transform(many)}
        for label, frame in runs.items():
            best = min(seconds(frame) for _ in range(2))
            print(f"  {label}: {COPIES_FOR_SPEED * len(expected['tokens']) / best:,.0f} tokens/s")


if __name__ == "__main__":
    session = spark_session(SparkOptions(conf=nlp_jars(neural=False)))
    for treebank in HELD_OUT:
        with tempfile.TemporaryDirectory() as scratch:
            compare(session, treebank, Path(scratch))
