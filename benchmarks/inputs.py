"""The readers beside their floor, which only decompresses and parses, on one core; and the cost of cutting a file."""

import io
import os
import resource
import secrets
import tempfile
import time
from pathlib import Path

import orjson
import zstandard
from fastwarc.warc import ArchiveIterator, WarcRecordType

from registra.sources.listing import list_inputs
from registra.sources.options import ReadOptions
from registra.sources.splits import Split, plan_splits, read_split

DATA = Path(os.environ["REGISTRA_DATA"])
OPTIONS = ReadOptions(key=secrets.token_bytes(32))


def fastwarc(path):
    with path.open("rb") as file:
        return sum(bool(record.reader.read()) for record in ArchiveIterator(file, WarcRecordType.response))


def zstd_and_orjson(path):
    with path.open("rb") as file:
        reader = zstandard.ZstdDecompressor(max_window_size=2**31).stream_reader(file, read_across_frames=True)
        return sum(bool(orjson.loads(line)) for line in io.BufferedReader(reader))


def read(file):
    return sum(1 for _ in read_split(Split(file, file.size), OPTIONS))


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def main():
    print(
        "| input | records | records/s | floor | cutting, as a share of reading | peak MB |\n|---" + "|---:" * 5 + "|"
    )
    for name, floor in (("pages/multilingual.warc.gz", fastwarc), ("style/reddit-en.zst", zstd_and_orjson)):
        for copies in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, Path(name).name)
                with path.open("wb") as copy:
                    copy.writelines([(DATA / name).read_bytes()] * copies)
                (file,) = list_inputs([str(path)])
                count, reading = timed(read, file)
                _, cutting = timed(plan_splits, file, file.size // 8, folder, OPTIONS)
                parsed, parsing = timed(floor, path)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
            speeds = f"{count / reading:,.0f} | {parsed / parsing:,.0f}"
            print(f"| {path.name} | {count:,} | {speeds} | {cutting / reading:.0%} | {peak} |")


if __name__ == "__main__":
    main()
