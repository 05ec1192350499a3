"""Whole commands, start-up included: the main job at two sizes with its workers' memory, and the quick commands."""

import io
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from fastwarc.warc import ArchiveIterator, WarcRecordType
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

DATA = Path(os.environ["REGISTRA_DATA"])
REGISTRA = str(Path(sys.executable).with_name("registra"))


def write_varied_pages(path, count):
    """Real pages, each time with the words of every paragraph in another order, so that none copies another."""
    with (DATA / "pages" / "multilingual.warc.gz").open("rb") as file:
        pages = [record.reader.read() for record in ArchiveIterator(file, WarcRecordType.response)]
    chance = random.Random(path.name)

    def shuffled(match):
        words = match[1].split()
        chance.shuffle(words)
        return b">" + b" ".join(words) + b"<"

    headers = StatusAndHeaders("200 OK", [("Content-Type", "text/html")], protocol="HTTP/1.1")
    with path.open("wb") as file:
        writer = WARCWriter(file)
        for number in range(count):
            body = re.sub(rb">([^<>{}]{40,})<", shuffled, pages[number % len(pages)])
            url = f"https://example.org/{path.name}/{number}"
            writer.write_record(writer.create_warc_record(url, "response", io.BytesIO(body), http_headers=headers))


def measure(name, *arguments, watch=False):
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([REGISTRA, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while watch and process.poll() is None:
        with suppress(psutil.Error):
            workers = [child for child in process.children(recursive=True) if "pyspark.daemon" in child.cmdline()]
            peak = max([peak, *(worker.memory_info().rss for worker in workers)])
        time.sleep(0.2)
    if process.wait():
        sys.exit(f"{name} failed")
    print(f"| {name} | {time.perf_counter() - start:.2f} | {round(peak / 1e6) or ''} |", flush=True)


def main(sizes):
    print("| command | seconds | largest worker, MB |\n|---|---:|---:|")
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        for count in sizes:
            write_varied_pages(pages := home / f"{count}.warc.gz", count)
            lake = ["--lake", home / f"lake-{count}"]
            measure(f"`run`, {count:,} pages in one file", "run", pages, *lake, watch=True)
        measure("the same again", "run", pages, *lake)
        measure("`status`", "status", *lake)
        measure("`--help`", "--help")
        (text := home / "one.txt").write_text("Franchement, ce truc me saoule grave, j'en peux plus.", encoding="utf-8")
        for task in ("formality", "register"):
            measure(f"`label --task {task}`, one text", "label", text, "--task", task)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [100, 10_000])
