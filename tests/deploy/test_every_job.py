"""Each script of jobs/ under spark-submit, on the cluster, S3 and MLflow."""

import gzip
import json
import re
import runpy
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from registra.cli.main import app
from registra.lake.store import Lake
from registra.lake.tables.texts import CORPUS
from registra.spark.platform import SPARK_LINE, delta_jar, nlp_jars, s3_jar

from ..style.test_commands import add

ROOT = Path(__file__).parents[2]
WORDS = {"slang": ["bagnole", "fric", "pote"], "literary": ["céans", "derechef", "nonobstant"]}
SETTINGS = {
    "search.queries": 1,
    "search.delay": 0,
    "crawl.delay": 0,
    "crawl.allow_private_hosts": "true",
    "self_training.rounds": 1,
    "style.encoder": "scratch",
    "style.epochs": 12,
    "triplets.mismatches": "random",
    "training.workers": 2,
}


def test_every_script_runs_its_command_and_is_submitted_here():
    scripts = {script.stem: script.read_text() for script in (ROOT / "jobs").glob("*.py")}
    assert all(name in app.commands and f'main(["{name}", *sys.argv[1:]])' in text for name, text in scripts.items())
    assert set(re.findall(r'\bjob\(\s*"([\w-]+)"', Path(__file__).read_text())) == set(scripts)


@pytest.fixture
def lake(request):
    return request.node.name


@pytest.fixture
def job(lake, cluster, mlflow_server):
    def submit(name, *arguments, options=()):
        settings = [f"--set={key}={value}" for key, value in (SETTINGS | {"tracking.uri": mlflow_server}).items()]
        options = ["--conf=spark.sql.shuffle.partitions=2", *options]
        done = cluster.job(name, *arguments, f"--lake=s3://corpus/{lake}", *settings, options=options)
        return json.loads(done.stdout.splitlines()[-1])

    return submit


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    """A site with six pages, and a search engine that always finds them."""
    folder = tmp_path_factory.mktemp("web")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        seed = (ROOT / "docs" / "sample" / "seed.jsonl").read_text().splitlines()
        for number, row in enumerate(map(json.loads, seed[::3])):
            (folder / f"{number}.html").write_text(f"<meta charset=utf-8><article><p>{row['text']}</p></article>")
        (folder / "search").write_text(json.dumps({"results": [{"url": f"{url}/{n}.html"} for n in range(6)]}))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield url
        server.shutdown()


@pytest.mark.long
def test_a_web_corpus_from_lexicon_to_forgetting(lake, job, s3, web, make, tmp_path):
    entries = [
        {"word": word, "lang_code": "fr", "pos": "noun", "senses": [{"glosses": ["..."], "tags": [tag]}]}
        for tag, words in WORDS.items()
        for word in words
    ]
    s3.files.pipe("corpus/words.jsonl.gz", gzip.compress("\n".join(map(json.dumps, entries)).encode()))
    assert job("lexicon", "s3://corpus/words.jsonl.gz")["lists"]["casual"]["words"] == 3

    assert job("search", f"--set=search.endpoint={web}")["tables"]["search_hits"] >= 6

    assert job("crawl")["outcomes"] == {"fetched": 6}

    s3.files.put(f"{ROOT}/docs/sample/texts/", "corpus/inbox", recursive=True)
    make("dist", f"DIST={tmp_path}")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    # These executors have only Python.
    options = [f"--archives={tmp_path}/packages.tar.gz#packages", "--conf=spark.executorEnv.PYTHONPATH=packages"]
    options += [f"--conf=spark.pyspark.python={tmp_path}/bare/bin/python"]
    options += ["--conf=spark.pyspark.driver.python=python"]
    assert job("refresh", "--set=refresh.inputs=s3://corpus/inbox", options=options)["tables"]["corpus"] == 16

    assert job("run", "s3://corpus/inbox")["new"] == {}

    version = job("self-train", "--seed=sample/seed.jsonl")["model_version"]
    assert s3.files.exists(f"corpus/{lake}/_models/{version}/model.json")

    assert job("promote", "shipped", "--task=formality", "--force")["task"] == "formality"

    tagged = job("tag", "s3://corpus/inbox/texts.jsonl", "--output=s3://corpus/tags")
    assert (tagged["rows"], tagged["unreadable"]) == (11, [])

    job("report", f"--output={tmp_path}/report.html")
    assert "casual" in (tmp_path / "report.html").read_text()

    assert job("forget", f"--url={web}/0.html")["deleted"]["documents"] == 1

    assert "runs" in job("maintain")["compacted"]


@pytest.mark.long
def test_style_from_triplets_to_vectors(lake, job, s3, tmp_path):
    comments = runpy.run_path(str(ROOT / "tests" / "style" / "conftest.py"))["forum_comments"]()
    add(tmp_path, 1, comments)
    s3.files.put(f"{tmp_path}/", f"corpus/{lake}", recursive=True)
    assert sum(split["authors"] for split in job("triplets").values()) == 60

    assert job("train", "style")["runs"][0]["scores"]["test/random"]["accuracy"] > 0.7

    assert job("evaluate", "style")["scores"]["test/random"]["accuracy"] > 0.7

    assert job("embed")["embedded"] == 720


@pytest.mark.long
@pytest.mark.skipif(SPARK_LINE != "3.5", reason="Spark NLP is tested on Spark 3.5")
def test_annotation(lake, job, s3, tmp_path):
    row = {"text": "Le chat dort. La marquise sort.", "language": "fr", "word_count": 6}
    Lake(tmp_path).append_rows(CORPUS, [row | {"doc_id": name} for name in "abc"])
    s3.files.put(f"{tmp_path}/", f"corpus/{lake}", recursive=True)
    packages, excluded = nlp_jars(neural=False).values()
    options = [f"--packages={delta_jar()},{s3_jar()},{packages}", f"--exclude-packages={excluded}"]
    files = [f"--treebank={ROOT}/tests/annotation/tiny.conllu", f"--output={tmp_path}/out.conllu"]
    sentences = job("annotate", *files, "--language=fr", options=options)["new"]["sentences"]
    assert (tmp_path / "out.conllu").read_text().count("# sent_id") == sentences == 6
