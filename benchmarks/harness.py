"""Timing whole commands, and writing each figure into its row of docs/speed.md."""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Thread

import psutil

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "speed.md"
# Inputs stay here between runs, since making them takes minutes.
WORK = Path(os.environ.get("REGISTRA_BENCH", ROOT / "out" / "bench"))
REGISTRA = [sys.executable, "-m", "registra"]
UNLABELLED = [f"--set=models.{task}=none" for task in ("formality", "registers", "quality", "style")]


@dataclass
class Measured:
    seconds: float = 0
    driver_mb: float = 0
    """The peak of the Python process that runs the command."""
    jvm_mb: float = 0
    total_mb: float = 0
    """The peak of the sum over all its processes."""
    progress: list = field(default_factory=list)
    """Each line of standard error, with the second at which it came."""


def fresh(name):
    shutil.rmtree(folder := WORK / name, ignore_errors=True)
    return folder


def measure(*command, quiet=False):
    measured, start = Measured(), time.perf_counter()
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    Thread(target=_watch_memory, args=(process, measured), daemon=True).start()
    for line in process.stderr:
        measured.progress.append((time.perf_counter() - start, line))
        if not quiet:
            print(line, end="", file=sys.stderr)
    if process.wait():
        sys.exit(f"{command} failed:\n{''.join(line for _, line in measured.progress[-20:])}")
    measured.seconds = time.perf_counter() - start
    return measured


def _watch_memory(process, measured):
    while process.returncode is None:
        with suppress(psutil.Error):
            sizes = [(each.name(), each.memory_info().rss / 1e6) for each in (process, *process.children(True))]
            measured.driver_mb = max(measured.driver_mb, sizes[0][1])
            measured.jvm_mb = max([measured.jvm_mb, *(size for name, size in sizes if name == "java")])
            measured.total_mb = max(measured.total_mb, sum(size for _, size in sizes))
        time.sleep(1)


def record(name, *cells):
    """Fill the row that starts with `name`. Its later cells, such as a target, stay as they are."""
    print(f"{name}: {' | '.join(cells)}", flush=True)
    row = re.compile(rf"^\| {re.escape(name)} \|(?:[^|\n]*\|){{{len(cells)}}}", re.MULTILINE)
    text, found = row.subn(lambda _: f"| {' | '.join([name, *cells])} |", PAGE.read_text(encoding="utf-8"))
    if found != 1:
        sys.exit(f"{PAGE} needs one row that starts with {name!r}")
    PAGE.write_text(text, encoding="utf-8")


def record_rates(name, unit, ours, peer_name, peer):
    record(name, f"{_rounded(ours)} {unit}", f"{peer_name}: {_rounded(peer)}", _rounded(ours / peer))


def _rounded(value):
    return f"{value:,.{0 if value >= 30 else 1}f}"
