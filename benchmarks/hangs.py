"""Whether a query ever hangs: `status --check`, again and again, on a lake of many small files with every core busy.

python benchmarks/hangs.py FOLDER [--runs 300]; the lake is built in FOLDER/lake unless it is there."""

import argparse
import json
import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path

from registra.cli.main import main

REFRESHES = 30
HUNG_AFTER_SECONDS = 120


def build(folder: Path) -> None:
    """In this process, so that the refreshes share one Spark session."""
    (inbox := folder / "inbox").mkdir(parents=True)
    for day in range(REFRESHES):
        texts = [f"Le jour {day}, nous avons vendu {kilos} kilos de pommes au marché du village." for kilos in range(5)]
        (inbox / f"day-{day}.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        with redirect_stdout(sys.stderr):
            main(["refresh", "--lake", str(folder / "lake"), f"--set=refresh.inputs={inbox}"])


def check(lake: Path) -> str:
    command = [sys.executable, "-m", "registra", "status", "--check", "--lake", str(lake)]
    try:
        ended = subprocess.run(command, capture_output=True, timeout=HUNG_AFTER_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return "hung"
    return "failed" if ended.returncode else "passed"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--at-once", type=int, default=2 * (os.cpu_count() or 1), help="enough to keep every core busy")
    options = parser.parse_args()
    if not (options.folder / "lake").exists():
        build(options.folder)
    outcomes: Counter[str] = Counter()
    with ThreadPoolExecutor(options.at_once) as pool:
        for outcome in pool.map(check, [options.folder / "lake"] * options.runs):
            outcomes[outcome] += 1
            print(dict(outcomes), end="\r", file=sys.stderr)
    print(json.dumps(outcomes))
    sys.exit(outcomes["passed"] < options.runs)
