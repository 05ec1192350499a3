"""Makes 0.2.0.tar.xz: a lake, a model of each kind, a Spark ML pipeline, and what each of them gave.

Run it with that release, not this tree, on PYTHONPATH: python -m tests.releases.make"""

import io
import json
import os
import shutil
import tarfile
import threading
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import asdict
from http.server import ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import transformers
from pyspark.ml import Pipeline
from pyspark.sql import SparkSession

from registra import load_model, ml, open_lake
from registra.cli.main import main

from ..faults.material import SAMPLE, SEED, SETTINGS, Site, comments, lines, tiny_encoder
from . import material
from .material import TEXTS

ARCHIVE = Path(__file__).with_name("0.2.0.tar.xz")
HOME = Path("/tmp/sample")
LAKE, MODELS, INPUTS, SCRATCH = (HOME / name for name in ("lake", "models", "inputs", "scratch"))
ENCODER = SCRATCH / "register" / "encoder"
LABELLED = [*(row["text"] for row in map(json.loads, SEED.read_text().splitlines()[:2])), *TEXTS[:24:3]]


def registra(*arguments, lake=LAKE):
    """The command's last line of JSON."""
    settings = [*SETTINGS, *(f"registers.{name}={ENCODER}" for name in ("encoder", "embeddings", "tokenizer"))]
    with redirect_stdout(io.StringIO()) as printed:
        main([*map(str, arguments), *([f"--lake={lake}"] if lake else []), *(f"--set={each}" for each in settings)])
    return json.loads(printed.getvalue().splitlines()[-1])


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def write_inputs():
    shutil.copytree(SAMPLE / "texts", INPUTS / "texts")
    shutil.copy(SEED, INPUTS)
    (INPUTS / "tables").mkdir()
    (INPUTS / "tables" / "reviews.csv").write_text(material.REVIEWS)
    (INPUTS / "tables" / "answers.csv").write_text(material.ANSWERS)
    lines(INPUTS / "tables" / "posts.jsonl", material.POSTS)
    lines(INPUTS / "RC_2017-07.jsonl", comments())
    lines(INPUTS / "staged.jsonl", [{"id": 1, "text": material.STAGED}])
    (INPUTS / "ferry.warc").write_bytes("".join(material.two_fetches()).encode())
    (INPUTS / "notes.html").write_text(material.page_with_notes(99)[0])


def train_register_models():
    def train(tier, *arguments):
        registra("train", "register", "--tier", tier, "--output", MODELS / f"register-{tier}", *arguments, lake=None)

    tiny_encoder(ENCODER)
    config = transformers.AutoConfig.from_pretrained(ENCODER, id2label={0: "OP", 1: "HI"})
    transformers.XLMRobertaForSequenceClassification(config).save_pretrained(SCRATCH / "ready")
    train("fast", ENCODER.parent)
    train("accurate", ENCODER.parent, "--set=registers.layers=1")
    train("ready", f"--set=registers.classifier={SCRATCH / 'ready'}")
    train("cascade", "--fast", MODELS / "register-fast", "--accurate", MODELS / "register-accurate")


def train_extractor():
    pages = {f"{number}.html": material.page_with_notes(number) for number in range(40)}
    for name, (html, _) in pages.items():
        lines(SCRATCH / "pages" / name, [html])
    gold = lines(SCRATCH / "gold.jsonl", [{"url": name, "text": notes} for name, (_, notes) in pages.items()])
    registra("train", "extractor", SCRATCH / "pages", "--gold", gold, "--output", MODELS / "block-extractor", lake=None)


def train_cnn():
    for language, words in material.ALIGNED_WORDS.items():
        rows = (f"{word} {' '.join(map(str, row))}" for word, row in zip(words, np.eye(6), strict=True))
        lines(SCRATCH / "vectors" / f"{language}.vec", ["6 6", *rows])
    pairs = zip(("NA", "IN", "OP", "ID", "HI", "IP"), material.ALIGNED_WORDS["en"], strict=True)
    corpus = lines(SCRATCH / "en" / "train.tsv", [f"{code}\t{word} n{n}" for code, word in pairs for n in range(20)])
    quick = [f"--set=cnn.{each}" for each in ("learning_rate=0.05", "filters=16", "batch_size=8")]
    trained = registra("train", "cnn", corpus.parent, "--vectors", SCRATCH / "vectors", *quick, lake=SCRATCH / "lake")
    shutil.copytree(SCRATCH / "lake" / "_models" / trained["model_version"], MODELS / "register-cnn")


def build_lake():
    registra("promote", registra("train", "register", ENCODER.parent)["model_version"], "--force")
    with serving(Site) as host:
        registra("crawl", *(f"http://{host}/{name}" for name in ("a", "moved", "gone")))
    with serving(material.Minutes) as host:
        remote = f"http://reader:{material.PASSWORD}@{host}/minutes.jsonl?sig={material.SIGNATURE}"
        files = [INPUTS / name for name in ("texts", "tables", "RC_2017-07.jsonl", "ferry.warc")]
        registra("run", remote, *files, "--seed", INPUTS / "seed.jsonl")
    registra("forget", "--domain", "secret.example")
    registra("promote", registra("train", "style")["model_version"], "--force")
    registra("embed")
    with patch("registra.pipelines.corpus.batch.commit_batch", side_effect=InterruptedError), suppress(SystemExit):
        registra("run", INPUTS / "staged.jsonl")


def copy_lake_models():
    from registra.style.encoder import StyleEncoder

    for manifest in sorted((LAKE / "_models").glob("*/model.json")):
        if not (folder := MODELS / json.loads(manifest.read_text())["kind"]).exists():
            shutil.copytree(manifest.parent, folder)
    StyleEncoder.pretrained(str(ENCODER)).save(MODELS / "style-encoder-transformer")


def answers_of(model, texts):
    if hasattr(model, "encode"):
        return model.encode(texts, exact=True).astype(float).round(5).tolist()
    return [asdict(answer) for answer in model.predict(texts)]


def model_answers():
    """The network reads features, and the extractor a page; every other model reads texts."""
    texts = [*LABELLED, *(json.loads(line)["text"] for line in (ENCODER.parent / "dev.jsonl").open())][:14]
    others = sorted({folder.name for folder in MODELS.iterdir()} - {"block-extractor", "formality-network"})
    features = {name: values.tolist() for name, values in load_model("formality").inputs.columns(TEXTS[:6]).items()}
    network = load_model(MODELS / "formality-network").classify(pa.table(features))
    page = registra("extract", INPUTS / "notes.html", f"--set=extraction.model={MODELS / 'block-extractor'}", lake=None)
    return {
        "texts": texts,
        "answers": {name: answers_of(load_model(MODELS / name), texts) for name in others},
        "formality-network": {"features": features, "answers": [asdict(answer) for answer in network]},
        "block-extractor": page["text"],
    }


def pipeline_rows():
    reading = {"inputCol": "segment", "languageCol": "language"}
    stages = [
        ml.Segmenter(size=200),
        ml.LanguageIdentifier(inputCol="segment"),
        ml.FormalityFeatures(model=MODELS / "formality", **reading),
        ml.FormalityClassifier(model=MODELS / "formality", **reading),
        ml.RegisterClassifier(model=MODELS / "register-fast", **reading),
        ml.StyleEmbedder(model=MODELS / "style-encoder", inputCol="segment"),
    ]
    texts = SparkSession.active().createDataFrame(enumerate(LABELLED), "id int, text string").coalesce(1)
    fitted = Pipeline(stages=stages).fit(texts)
    fitted.save(str(HOME / "pipeline"))
    rows = [row.asDict(recursive=True) for row in fitted.transform(texts).collect()]
    return json.loads(json.dumps(rows, default=lambda vector: vector.toArray().round(5).tolist()))


def lake_contents():
    lake = open_lake(LAKE)
    labels = "doc_id, text, language, formality, formality_confidence, register, register_confidence"
    return {
        "rows": {name: lake.table(name).num_rows for name in lake.tables()},
        "documents": lake.sql("SELECT doc_id, text, superseded_by, duplicate_of FROM documents").to_pylist(),
        "corpus": lake.sql(f"SELECT {labels} FROM corpus").to_pylist(),
    }


def anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def make():
    HOME.mkdir()
    os.chdir(HOME)  # MLflow records the working directory.
    for step in (write_inputs, train_register_models, train_extractor, train_cnn, build_lake, copy_lake_models):
        step()
    record_and_pack()


def record_and_pack():
    recorded = {"lake": lake_contents(), "models": model_answers(), "pipeline": pipeline_rows()}
    recorded["shipped"] = {task: answers_of(load_model(task), TEXTS) for task in ("formality", "register")}
    (HOME / "recorded.json").write_text(json.dumps(recorded, ensure_ascii=False))
    # The widest window stores the many copies of a formality model's lexicon once.
    with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
        for name in ("inputs", "lake", "models", "pipeline", "recorded.json"):
            archive.add(HOME / name, name, filter=anonymous)


if __name__ == "__main__":
    make()
    shutil.rmtree(HOME)
