"""Large inputs made from the small public ones, varied so that no cache and no search for copies shortens the work."""

import gzip
import html
import io
import json
import os
import random
import re
import uuid
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import orjson
import zstandard
from fastwarc.warc import ArchiveIterator, WarcRecordType
from isal import igzip

DATA = Path(os.environ["REGISTRA_DATA"])
FILES = 10
_RUN_OF_TEXT = re.compile(rb"(?<=>)([^<>{}]{40,})(?=<)")
_RECORD = (
    b"WARC/1.0\r\nWARC-Type: response\r\nWARC-Record-ID: <urn:uuid:%s>\r\nWARC-Date: 2026-01-01T00:00:00Z\r\n"
    b"WARC-Target-URI: %s\r\nWARC-Identified-Payload-Type: text/html\r\n"
    b"Content-Type: application/http; msgtype=response\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n"
)


def real_pages():
    with (DATA / "pages" / "multilingual.warc.gz").open("rb") as file:
        return [record.reader.read() for record in ArchiveIterator(file, WarcRecordType.response)]


def varied_pages(seed):
    """Whole real pages, scripts and all, each time with the inner words of every run of text in another order."""
    chance = np.random.default_rng(seed)
    templates = []
    for page in real_pages():
        pieces, places = [], []
        for number, part in enumerate(_RUN_OF_TEXT.split(page)):
            words = re.findall(rb"\s*\S+\s*|\s+", part) if number % 2 else [part]
            places += [len(pieces) + (at if at in (0, len(words) - 1) else 1) for at in range(len(words))]
            pieces += words
        templates.append((np.array(pieces, object), np.array(places)))
    for pieces, places in cycle(templates):
        yield b"".join(pieces[(places + chance.random(len(places))).argsort()].tolist())


def french_pages(seed, words=1875):
    """The French pool's sentences in real pages' amounts: each page is a few passages that start anywhere."""
    chance = random.Random(seed)
    with gzip.open(DATA / "french" / "pool.jsonl.gz") as file:
        texts = [html.escape(json.loads(line)["text"], quote=False) for line in file]
    sentences = [sentence for text in texts for sentence in re.split(r"(?<=[.!?])\s+", text)]
    paragraphs = [" ".join(sentences[at : at + 5]) for at in range(0, len(sentences), 5)]
    counted = [(f"<p>{text}</p>\n".encode(), len(text.split())) for text in paragraphs]
    menu = "".join(f'<li><a href="/{n}">Rubrique {n}</a></li>' for n in range(40))
    frame = f'<html><meta charset="utf-8"><title>Page</title><nav><ul>{menu}</ul></nav><article>%s</article>'.encode()
    while True:
        body, left, at = [], words * chance.uniform(0.1, 1.9), chance.randrange(len(counted))
        while left > counted[at][1] / 2 or not body:
            body.append(counted[at][0])
            left -= counted[at][1]
            at = (at + 1) % len(counted)
        yield frame % b"".join(body)


def write_pages(folder, count, pages=varied_pages):
    """WARC files as crawlers write them, with one gzip member to a page. A folder that exists is used as it is."""
    if not folder.exists():
        (draft := folder.with_suffix(".draft")).mkdir(parents=True, exist_ok=True)
        files = min(FILES, -(-count // 500))
        with ProcessPoolExecutor() as pool:
            list(pool.map(_write_warc, [draft] * files, range(files), [count // files] * files, [pages] * files))
        draft.rename(folder)
    return folder


def _write_warc(folder, part, count, pages):
    with (folder / f"part-{part}.warc.gz").open("wb") as file:
        for number, body in enumerate(islice(pages(part), count)):
            url = f"https://site{number % 503}.example.org/{part}/{number}"
            response = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n" + body
            name = str(uuid.uuid5(uuid.NAMESPACE_URL, url)).encode()
            file.write(igzip.compress(_RECORD % (name, url.encode(), len(response), response), 3))


def read_comments():
    with (DATA / "style" / "reddit-en.zst").open("rb") as file:
        lines = io.BufferedReader(zstandard.ZstdDecompressor(max_window_size=2**31).stream_reader(file))
        return [orjson.loads(line) for line in lines]


def write_comments(path, count):
    """One Pushshift dump. Each pass over the real comments has new ids, authors and threads, and shuffled words."""
    if path.exists():
        return path
    chance = random.Random(0)
    comments = read_comments()
    with zstandard.open(draft := path.with_suffix(".draft"), "wb") as file:
        for number, comment in enumerate(islice(cycle(comments), count)):
            if turn := number // len(comments):
                words = comment["body"].split(" ")
                chance.shuffle(words)
                renamed = [name for name in ("id", "author", "link_id") if comment[name] != "[deleted]"]
                comment = comment | {name: f"{comment[name]}x{turn}" for name in renamed} | {"body": " ".join(words)}
            file.write(orjson.dumps(comment, option=orjson.OPT_APPEND_NEWLINE))
    return draft.rename(path)
