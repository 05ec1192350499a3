"""Sound files with random edits: every parser gives values or a RegistraError, and loses no record unsaid.

REGISTRA_FUZZ=20000 tries that many edits of each file.
"""

import contextlib
import gzip
import io
import os
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from registra.collect.robots import Protego, forbids_indexing, robots_text
from registra.collect.seeds import read_seeds
from registra.errors import RegistraError
from registra.formality import FORMALITY
from registra.learning.method import method_of
from registra.register.cnn.vectors import read_vectors
from registra.register.corpora import read_corpus
from registra.settings import load_settings
from registra.sources.listing import list_inputs
from registra.sources.options import ReadOptions
from registra.sources.splits import Split, read_split
from registra.style.stel import read_tasks

fuzz = settings(max_examples=int(os.environ.get("REGISTRA_FUZZ", 40)), suppress_health_check=list(HealthCheck))
PIECES = [
    *b'" , ; \\ \\ud800 \\UFFFFFFFF \xff \xef\xbb\xbf \xff\xfe { } [ ] : - & * ! # < > @ % 1e999 null'.split(),
    *(b"9" * 20, b"\n", b"\r", b"\t", b"\0", b" ", b"", b"text", b"WARC/1.0\r\n", b"\x1f\x8b\x08"),
]
PIECE = st.sampled_from(PIECES) | st.binary(max_size=3)
EDITS = st.lists(
    st.tuples(st.integers(0, 10_000), st.sampled_from([0, 0, 1, 2, 9, None]), PIECE), min_size=1, max_size=5
)


def edited(content, edits):
    """None overwrites, so that the offsets in a binary format stay right."""
    content = bytearray(content)
    for place, removed, added in edits:
        start = place % (len(content) + 1)
        content[start : start + (len(added) if removed is None else removed)] = added
    return bytes(content)


def documents(path):
    (file,) = list_inputs([path])
    found = list(read_split(Split(file, file.size), ReadOptions(key=b"k" * 32)))
    repr(found).encode()
    return found


def robots(path):
    rules = Protego.parse(robots_text(path.read_bytes()))
    rules.can_fetch("https://example.org/a", "Registra"), rules.crawl_delay("Registra")
    return [forbids_indexing([path.read_text("latin-1")], path.read_bytes())]


def seeds(path):
    return read_seeds([str(path)])


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def write_zip(buffer):
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("a.csv"), CSV)


def write_workbook(buffer):
    book = openpyxl.Workbook()
    book.active.append(["id", "text"])
    book.active.append([1, "a"])
    book.save(buffer)


CSV = b'Title\nid,text,label,date,author\n1,"a, ""b""\nc @me",formal,31/01/2024 12:00,me\n2,d,casual,1706702400,you\n'
REDDIT = b'{"id": "t1_a", "body": "u/me &gt;", "subreddit": "u_x", "author": "me", "created_utc": 1706702400.5}\n'
CONVOKIT = b'{"id": "a", "text": "b", "speaker": "c", "root": "a", "timestamp": 1, "meta": {"subreddit": "d"}}\n'
HTTP = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n\r\n4\r\n<p>a\r\n0\r\n\r\n"
WARC = b"WARC/1.0\r\nWARC-Type: response\r\nWARC-Date: 2024-05-18T01:58:10Z\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n"
WARC %= (len(HTTP), HTTP)
SAMPLES = {
    "a.csv": (documents, CSV),
    "utf-16.csv": (documents, CSV.decode().encode("utf-16")),
    "a.jsonl": (documents, REDDIT + CONVOKIT + b'{"text": ["a"], "user": {"name": "b"}, "tags": [{"user_id": "c"}]}'),
    "a.json": (documents, b'[\n {"text": "a", "id": 1},\n {"html": "<p>b"}\n]'),
    "a.warc": (documents, WARC * 2),
    "a.warc.gz": (documents, gzip.compress(WARC, mtime=0) * 3),
    "a.arc": (documents, b"http://example.org/ 0 20240101000000 text/html %d\n%s\n" % (len(HTTP), HTTP) * 2),
    "a.csv.zst": (documents, zstandard.compress(CSV)),
    "a.csv.zip": (documents, written(write_zip)),
    "a.xlsx": (documents, written(write_workbook)),
    "a.parquet": (documents, written(lambda file: pq.write_table(pa.table({"text": ["a"], "n": [[1]]}), file))),
    "seed.csv": (lambda path: method_of(FORMALITY).read([path]), CSV),
    "core.tsv": (lambda path: read_corpus([path], language="en"), b'NA ne\tid1\tSome news\n"OP"\t"My ""view"""\n'),
    "stel.tsv": (
        lambda path: read_tasks([path]),
        b"Anchor 1\tAnchor 2\tAlternative 1.1\tAlternative 1.2\tCorrect Alternative\na\tb\tc\td\t1\n",
    ),
    "en.vec": (lambda path: read_vectors(path, 9).words, b"2 2\na 0.5 1\nb -1e-3 2\n"),
    "urls.csv": (seeds, b'"https://example.org:80/a,b?c#d"\nexample.org/sitemap.xml\nhttp://[::1]/\n'),
    "sitemap.xml": (
        seeds,
        b'<?xml version="1.0"?><urlset xmlns="a"><url><loc>http://a.example/</loc></url></urlset>',
    ),
    "robots.txt": (robots, b"User-agent: *\nDisallow: /*a$\nCrawl-delay: 1\n<meta name=robots content='a: noindex'>"),
    "a.yaml": (
        lambda path: [load_settings([str(path)])],
        b'preset: paper\nlanguage: {keep: &a [fr], expected: *a}\ningest:\n  encoding: "cp1252"\nseed: 1',
    ),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_is_sound(folder, name):
    read, content = SAMPLES[name]
    (folder / name).write_bytes(content)
    assert (found := read(folder / name)) and "Reject" not in repr(found)


@pytest.mark.parametrize("name", SAMPLES)
@fuzz
@given(edits=EDITS)
def test_no_edit_ends_in_a_traceback(folder, name, edits):
    read, content = SAMPLES[name]
    (folder / name).write_bytes(edited(content, edits))
    with contextlib.suppress(RegistraError):
        read(folder / name)


@pytest.mark.parametrize(
    ("name", "head", "record"),
    [
        ("b.csv", b"id,text\n", b"1,%s\n"),
        ("b.tsv", b"id\ttext\n", b"1\t%s\n"),
        ("b.jsonl", b"", b'{"id": 1, "text": "%s"}\n'),
        ("b.warc", b"", WARC.replace(b"4\r\n<p>a\r\n0\r\n\r\n", b"<p>some %s ")),
    ],
    ids=["csv", "tsv", "jsonl", "warc"],
)
@fuzz
@given(edits=EDITS)
def test_damage_to_one_record_costs_no_other(folder, name, head, record, edits):
    words = ["first", "early", "wrong", "later", "final"]
    sound = [record % word.encode() for word in words]
    plainly_utf_8 = b"" if name == "b.warc" else record % "é".encode() * 60
    before = head + b"".join([*sound[:2], edited(sound[2], edits), b"\n"])
    (folder / name).write_bytes(before + b"".join(sound[3:]) + plainly_utf_8)
    found = documents(folder / name)
    texts = [repr(getattr(each, "text", None) or getattr(each, "html", None)) for each in found]
    # A wrong length can by chance end on a line of the next record, whose rest must then be a reject.
    if name == "b.warc" and any(hasattr(each, "reason") and each.position > len(before) for each in found):
        words.remove("later")
    assert {sum(word in text for text in texts) for word in words if word != "wrong"} == {1}
