import bz2
import gzip
import lzma

import pytest
import zstandard

from registra.sources.listing import list_inputs
from registra.sources.options import IngestOptions, ReadOptions, RedditOptions
from registra.sources.splits import plan_splits, read_split

COMPRESSORS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress, ".zst": zstandard.compress}


@pytest.fixture(autouse=True)
def own_config_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
    monkeypatch.delenv("REGISTRA_PSEUDONYM_KEY", raising=False)


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    """Save content under a name in a new folder, compressed as the name says unless `as_is`."""

    def save(name, content, as_is=False):
        path = tmp_path_factory.mktemp("input") / name
        content = content.encode() if isinstance(content, str) else content
        path.write_bytes(content if as_is else COMPRESSORS.get(path.suffix, bytes)(content))
        return path

    return save


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """All that the files give, read in splits of `target` bytes."""

    def outcomes(path, target=1 << 40, reddit=None, key=b"k" * 32, **ingest):
        options = ReadOptions(IngestOptions(**ingest), RedditOptions(**reddit or {}), key)
        scratch = str(tmp_path_factory.mktemp("scratch"))
        files = list_inputs([path], options.ingest)
        splits = [split for file in files for split in plan_splits(file, target, scratch, options)]
        return [outcome for split in splits for outcome in read_split(split, options)]

    return outcomes


@pytest.fixture(scope="session")
def gist():
    """Each record's position and content, and each reject's position and reason."""
    return lambda outcomes: [(o.position, getattr(o, "reason", None) or o.text or o.html) for o in outcomes]


@pytest.fixture(scope="session")
def response():
    """The bytes of a WARC record."""

    def record(body, headers="Content-Type: text/html", status="200 OK", url="https://example.org/", kind="response"):
        block = f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n".encode() + body
        head = (
            f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\nWARC-Date: 2024-05-18T01:58:10Z\r\n"
            f"Content-Type: application/http; msgtype={kind}\r\nContent-Length: {len(block)}\r\n\r\n"
        )
        return head.encode() + block + b"\r\n\r\n"

    return record
