"""Input past each limit, read by a child process that has less memory than the input would take."""

import asyncio
import gzip
import json
import os
import re
import resource
import subprocess
import sys
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import brotli
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

from registra import extract
from registra.collect.attempts import Target
from registra.collect.client import open_session, request
from registra.collect.options import CrawlOptions
from registra.collect.seeds import read_seeds
from registra.errors import RegistraError
from registra.settings import load_settings
from registra.sources.listing import list_inputs
from registra.sources.options import ReadOptions
from registra.sources.splits import Split, read_split

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")

MEMORY_BYTES, CPU_SECONDS = 320 << 20, 10
BLOCK, BLOCKS = b"a" * (16 << 20), 24
CODINGS = ("gzip", "zstd", "br")
EXPECTED = {
    "line.jsonl.gz": "too_large: larger than 33,554,432 bytes.*kept$",
    "line.csv.zst": "too_large: larger than 33,554,432 bytes.*kept$",
    "line.txt.zip": "too_large",
    "cell.csv.gz": "malformed.*kept$",
    "array.json.gz": "a JSON array is larger than",
    "endless.jsonl.zst": "expands over 1,000 times",
    "columns.csv": "over 16,384 columns",
    "deep.jsonl": "too_deep.*kept$",
    "deep.json": "nested about 1,000 levels",
    "record.warc.zst": "too_large.*kept$",
    "header.warc.zst": "damaged.*kept$",
    "nested.jsonl.gz": "compressed twice",
    "sheet.xlsx": "unpacks to over 256 MiB",
    "page.html.gz": "too_large",
    "rows.html": "more tags than",
    "deep.html": "nest more than 512 deep",
    "long.html": "larger than extraction.max_bytes",
    "urls.txt.gz": "line 1: larger than",
    "sitemap.xml.gz": "larger than the 50 MiB",
    "sitemap-deep.xml": "not well-formed XML.*depth",
    "sitemap-entities.xml": "not well-formed XML|^$",
    "large.yaml": "larger than the 1 MiB",
    "deep.yaml": "nested over 20 levels",
    "aliases.yaml": "over 200,000 values",
    **{f"{coding}.warc": "too_large.*kept$" for coding in CODINGS},
    **{f"{coding}.{kind}": "^too_large$" for coding in CODINGS for kind in ("page", "sitemap", "robots")},
}


def warc(body, header=""):
    block = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n{header}\r\n".encode() + body
    return b"WARC/1.0\r\nWARC-Type: response\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n" % (len(block), block)


def bombs():
    """Each expands to 384 MiB."""
    packer = brotli.Compressor(quality=2)
    packed = b"".join(packer.process(BLOCK) for _ in range(BLOCKS)) + packer.finish()
    return {"gzip": gzip.compress(BLOCK) * BLOCKS, "zstd": zstandard.compress(BLOCK) * BLOCKS, "br": packed}


def write_files(folder, bomb):
    gz, zst, kept, page = gzip.compress, zstandard.compress, b'\n{"text": "kept"}\n', warc(b"kept")
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    doctype = f'<!DOCTYPE a [<!ENTITY e0 "a">{entities}]>'
    files = {
        "line.jsonl.gz": bomb["gzip"] + gz(kept),
        "line.csv.zst": zst(b"text\n") + bomb["zstd"] + zst(b"\nkept\n"),
        "cell.csv.gz": gz(b'id,text\n1,"\n') + gz(b"2" * (1 << 20) + b",\n") * 40 + gz(b"3,kept\n"),
        "array.json.gz": gz(b'[{"text": "') + bomb["gzip"],
        "endless.jsonl.zst": bomb["zstd"] * 100,
        "columns.csv": b"text" + b",a" * 100_000,
        "deep.jsonl": b'{"a": ' + b"[" * 5_000_000 + kept,
        "deep.json": b"[" + b'{"a": ' * 1_000_000,
        "record.warc.zst": zst(b"WARC/1.0\r\nContent-Length: 402653184\r\n\r\n") + bomb["zstd"] + zst(b"\n" + page),
        "header.warc.zst": zst(b"WARC/1.0\r\nA: ") + bomb["zstd"] + zst(b"\n" + page),
        "nested.jsonl.gz": gz(gz(bomb["gzip"])),
        "page.html.gz": bomb["gzip"],
        "rows.html": b"<table>" + b"<tr><td>1" * 1_000_000,
        "deep.html": b"<div>" * 150_000,
        "long.html": BLOCK,
        "urls.txt.gz": bomb["gzip"],
        "sitemap.xml.gz": bomb["gzip"],
        "sitemap-deep.xml": b"<urlset>" * 1_000_000,
        "sitemap-entities.xml": f"{doctype}<urlset><url><loc>&e12;</loc></url></urlset>".encode(),
        "large.yaml": BLOCK,
        "deep.yaml": b"lake: " + b"[" * 500_000,
        "aliases.yaml": (
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(12))
        ).encode(),
        **{f"{coding}.warc": warc(bomb[coding], f"Content-Encoding: {coding}\r\n") + page for coding in CODINGS},
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    archive = zipfile.ZipFile(folder / "line.txt.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("a.txt", "w") as member:
        member.writelines([BLOCK] * BLOCKS)
    (folder / "sheet.xlsx").write_bytes((folder / "line.txt.zip").read_bytes())
    with zipfile.ZipFile(folder / "sheet.xlsx", "a") as archive:
        archive.writestr("xl/workbook.xml", "")


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder, bomb = tmp_path_factory.mktemp("limits"), bombs()
    write_files(folder, bomb)

    class Bombs(BaseHTTPRequestHandler):
        def do_GET(self):
            head = f"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\nContent-Encoding: {self.path[1:]}\r\n\r\n"
            self.wfile.write(head.encode() + bomb[self.path[1:]])

    with HTTPServer(("127.0.0.1", 0), Bombs) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = [sys.executable, __file__, folder, str(server.server_port)]
        child = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"MALLOC_ARENA_MAX": "1"})
        server.shutdown()
    return dict(map(json.loads, child.stdout.splitlines())), f"exit {child.returncode}: {child.stderr[-2000:]}"


@pytest.mark.parametrize("case", EXPECTED)
def test_input_past_a_limit_is_refused_in_little_time_and_memory(outcomes, case):
    found, ending = outcomes
    assert case in found, ending
    assert re.search(EXPECTED[case], found[case])


def test_parquet_that_expands_without_end_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr("registra.sources.parquet.ALWAYS_ALLOWED_BYTES", 1 << 20)
    pq.write_table(pa.table({"text": [BLOCK]}), tmp_path / "a.parquet", compression="zstd")
    with pytest.raises(RegistraError, match="expands over 1,000 times"):
        outcome_of(tmp_path / "a.parquet", None)


async def fetched(url, kind):
    options = CrawlOptions(allow_private_hosts=True, timeout=600)
    async with open_session(options) as session:
        return (await request(session, Target(url, url, kind=kind), options, asyncio.Lock())).outcome


def outcome_of(path, port):
    if not path.exists():
        return asyncio.run(fetched(f"http://127.0.0.1:{port}/{path.stem}", path.suffix[1:]))
    if path.suffix == ".yaml":
        return str(load_settings([str(path)]))
    if path.suffix == ".html":
        return extract(path.read_bytes()).text
    if path.name.startswith(("urls", "sitemap")):
        return " ".join(read_seeds([str(path)]))
    (file,) = list_inputs([path])
    found = read_split(Split(file, file.size), ReadOptions())
    return " ".join(f"{r.reason}: {r.detail}" if hasattr(r, "reason") else r.text or r.html.decode() for r in found)


if __name__ == "__main__":
    import openpyxl  # noqa: F401  Loaded before the cap, like the extractor.

    extract("<p>a")
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + MEMORY_BYTES,) * 2)
    for name in EXPECTED:
        resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + CPU_SECONDS, resource.RLIM_INFINITY))
        try:
            outcome = outcome_of(Path(sys.argv[1], name), sys.argv[2])
        except RegistraError as error:
            outcome = str(error)
        except MemoryError:
            outcome = "out of memory"
        print(json.dumps([name, outcome]), flush=True)
