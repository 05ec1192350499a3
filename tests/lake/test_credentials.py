"""Credentials in an input's URL open the file, and are stored and shown nowhere."""

import base64
import json
import pickle
import sqlite3
import string
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from registra.credentials import without_credentials
from registra.lake import upkeep
from registra.lake.store import Lake
from registra.lake.tables.records import INPUTS, REJECTS, RUNS
from registra.lake.tables.texts import CORPUS, DOCUMENTS
from registra.pipelines.upkeep.check import check
from registra.sources.listing import list_inputs
from registra.sources.streams import open_bytes

FILES = {
    "/notes.jsonl": '{"id": 1, "text": "Merci bien"}\n{"id": 2, "text": ""}\n',
    "/table.csv": "text,stars\nLe train est arrivé en retard à cause de la neige.,2\n",
    "/garden.txt": "Une petite note sur le jardin et ses roses anciennes.",
}


class Guarded(BaseHTTPRequestHandler):
    """Serves a file only to a request with a password or token that starts with `hush`."""

    def do_HEAD(self):
        path, _, query = self.path.partition("?")
        login = base64.b64decode(self.headers.get("Authorization", "Basic ").removeprefix("Basic "))
        body = FILES.get(path, f"text\n{'mot ' * len(query)}\n" if path == "/share.csv" else "").encode()
        self.send_response(403 if "=hush" not in query and b":hush" not in login else 200 if body else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def host():
    with ThreadingHTTPServer(("127.0.0.1", 0), Guarded) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def files_with_secrets(folder):
    """Among all, those of older table versions too."""

    def content(path):
        return str(pq.read_table(path).to_pylist()).encode() if path.suffix == ".parquet" else path.read_bytes()

    return [
        path
        for path in folder.rglob("*")
        if path.is_file() and b"hush" in content(path) and "_models" not in path.parts
    ]


@pytest.mark.parametrize(
    ("given_as", "stored"),
    [
        ("https://ada:hush@files.example/a.csv", "https://files.example/a.csv"),
        ("https://hush@files.example:8443/a.csv?v=2", "https://files.example:8443/a.csv?v=2"),
        ("s3://AKIA:hu/sh@1@bucket/a@b.csv", "s3://bucket/a@b.csv"),
        ("https://h.example/a?sv=2024&se=2027-01-01T00%3A00Z&sp=r&sig=hu/sh%3D&v=2", "https://h.example/a?v=2"),
        ("https://h.example/a?X-Amz-Date=1&X-Amz-Signature=hush&versionId=7", "https://h.example/a?versionId=7"),
        ("https://h.example/a?AWSAccessKeyId=A&Expires=9&Signature=hush", "https://h.example/a"),
        ("https://h.example/a?private_token=hush&apiKey=hush#top", "https://h.example/a#top"),
        (f"https://h.example/a?key={'hush' * 8}", "https://h.example/a"),
        ("cannot read http://h.example/a?token=hush: it is gone?", "cannot read http://h.example/a: it is gone?"),
        ('{"inputs":["http://a:hush@h/a?sig=hush","b@c"]}', '{"inputs":["http://h/a","b@c"]}'),
    ],
)
def test_credentials_are_taken_out(given_as, stored):
    assert without_credentials(given_as) == stored


@pytest.mark.parametrize(
    "text",
    [
        "https://h.example/get?key=2024/a.csv&author=ada&sp=1&expires=2&page_token=3&design=4",
        "abfss://container@account.example/a.csv",
        "http://h.example:8080/@ada/a.csv?mail=a@b.example",
        "http://[::1]:80/@ada",
    ],
)
def test_the_rest_of_a_url_stays(text):
    assert without_credentials(text) == text


SECRETS = st.text(string.ascii_letters + string.digits + "%+/=_-.~!*@:", max_size=30).map(lambda rest: f"x{rest}x")


@given(SECRETS, st.integers(0, 9))
def test_any_signature_gives_the_same_name(secret, part):
    signed = f"https://h.example/a.csv?token={secret}&part={part}&sig={secret}"
    assert without_credentials(signed) == f"https://h.example/a.csv?part={part}"


def test_a_signed_file_opens_after_travelling_under_its_bare_name(host):
    (file,) = list_inputs([f"http://{host}/garden.txt?sig=hush1", f"http://{host}/garden.txt?sig=hush2"])
    assert (file.uri, file.name, file.format) == (f"http://{host}/garden.txt", "garden", "text")
    assert "hush" not in repr(file) + json.dumps(file.uri)
    with open_bytes(pickle.loads(pickle.dumps(file)).uri) as stream:
        assert stream.read().decode() == FILES["/garden.txt"]


def test_different_files_stay_apart(host):
    queries = ["v=1&sig=hush", "v=2&sig=hush", "token=hush", "token=hush-another"]
    files = list_inputs([f"http://{host}/share.csv?{query}" for query in queries])
    assert [file.uri.rpartition("share.csv")[2] for file in files] == ["", "#2", "?v=1", "?v=2"]
    with open_bytes(files[1].uri) as stream:
        assert stream.read().count(b"mot") == len(queries[3])


@pytest.mark.parametrize(
    "command",
    [
        "run http://HOST/gone.csv?token=hush --lake LAKE",
        "refresh --set=refresh.inputs=http://ada:hush@HOST/gone.csv --lake LAKE",
        "run texts.csv --seed http://HOST/gone.csv?sig=hush --lake LAKE",
        "status --lake http://ada:hush@HOST/lake",
        "status http://ada:hush@HOST/lake",
    ],
)
def test_an_error_shows_and_stores_none(registra, host, tmp_path, command):
    outcome = registra(*command.replace("HOST", host).replace("LAKE", str(tmp_path)).split())
    assert outcome.status
    assert f"http://{host}/" in outcome.err
    assert "hush" not in outcome.out + outcome.err
    assert files_with_secrets(tmp_path) == []


def test_signed_inputs_are_read_once_whatever_their_signature(spark, registra, host, tmp_path):
    def run(secret):
        urls = [
            f"{host}/notes.jsonl?se=1&sig={secret}",
            f"ada:{secret}@{host}/table.csv",
            f"{host}/garden.txt?token={secret}",
        ]
        outcome = registra("run", *(f"http://{url}" for url in urls), "--lake", tmp_path)
        assert outcome.status == 0, outcome.err
        assert "hush" not in outcome.out + outcome.err
        return json.loads(outcome.out)["new"].get("inputs", 0)

    assert [run("hush1"), run("hush2")] == [3, 0]
    stored = {(row["dataset"], row["source"]) for row in Lake(tmp_path).rows(CORPUS)}
    assert stored == {(name[1:].partition(".")[0], f"http://{host}{name}") for name in FILES}
    assert files_with_secrets(tmp_path) == []
    assert check(Lake(tmp_path)) == []


def test_those_of_an_earlier_release_are_removed_even_after_a_kill(registra, read_alike, tmp_path, monkeypatch):
    lake = Lake(tmp_path)
    # Each URL with the name that release 0.2.0 gave its data set.
    readings = {
        "https://h.example/a.csv?sv=1&sig=hush1": "a.csv?sv=1&sig=hush1",
        "https://h.example/a.csv?sv=1&sig=hu/hush2": "hush2",
        "https://ada:hush@h.example/l'été.csv": "l'été",
        "https://h.example/c.html?token=hush": "chosen",
        "/data/why?token=no.csv": "why?token=no",
    }
    for batch, (source, dataset) in enumerate(readings.items(), 1):
        row = {"source": source, "origin": source, "dataset": dataset, "batch": batch, "text": "See ?token=this"}
        row |= {"source_id": source.rpartition("/")[2], "detail": f"cannot read {source}: it's cut off"}
        for table in (INPUTS, DOCUMENTS, CORPUS, REJECTS):
            lake.append_rows(table, [row])
    settings = json.dumps({"refresh": {"inputs": ["https://h.example/a.csv?sig=hush"]}, "note": "a\\b"})
    lake.append_rows(RUNS, [{"run_id": "old", "settings": settings, "error": "https://a:hush@h.example/x is gone"}])
    for table in (INPUTS, DOCUMENTS, CORPUS, REJECTS, RUNS):
        lake.set_property(table, "format_version", "1")
    with closing(sqlite3.connect(tmp_path / "mlflow.db")) as database, database:
        database.execute("CREATE TABLE params AS SELECT 'https://h.example/train.tsv?sig=hush' AS value")

    assert registra("export", "--output", tmp_path / "all.jsonl", "--lake", tmp_path).status == 0
    shown = (tmp_path / "all.jsonl").read_text() + str(lake.sql("FROM runs, rejects").to_pylist())
    assert "https://h.example/a.csv" in shown and "hush" not in shown

    with monkeypatch.context() as patch:
        patch.setattr(upkeep, "vacuum", lambda *_, **__: open(tmp_path / "missing"))  # noqa: SIM115, PTH123
        assert registra("maintain", "--lake", tmp_path).status == 1
    assert registra("maintain", "--lake", tmp_path).status == 0

    assert files_with_secrets(tmp_path) == []
    for table in (INPUTS, DOCUMENTS, CORPUS):
        assert [(row["source"], row["dataset"]) for row in sorted(lake.rows(table), key=lambda row: row["batch"])] == [
            ("https://h.example/a.csv", "a"),
            ("https://h.example/a.csv", "a"),
            ("https://h.example/l'été.csv", "l'été"),
            ("https://h.example/c.html", "chosen"),
            ("/data/why?token=no.csv", "why?token=no"),
        ]
    assert {row["text"] for row in lake.rows(CORPUS)} == {"See ?token=this"}
    (run,) = lake.rows(RUNS, run_id="old")
    assert json.loads(run["settings"]) == {"refresh": {"inputs": ["https://h.example/a.csv"]}, "note": "a\\b"}
    read_alike(tmp_path, tables=["inputs", "corpus"])
