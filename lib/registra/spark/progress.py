"""Progress of long Spark work: a bar on a terminal, a line now and then in a scheduler's log."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pyspark import SparkContext
from tqdm import tqdm

SECONDS_BETWEEN_LINES = 20

log = logging.getLogger(__name__)


@contextmanager
def task_progress(name: str) -> Iterator[None]:
    ended = threading.Event()
    watcher = threading.Thread(target=_watch, args=(name, ended), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def _watch(name: str, ended: threading.Event) -> None:
    started = time.monotonic()
    terminal = sys.stderr.isatty()
    with tqdm(desc=name, unit=" tasks", leave=False, delay=1, disable=not terminal, miniters=0) as bar:
        while not ended.wait(1 if terminal else SECONDS_BETWEEN_LINES):
            done, bar.total = _active_tasks()
            if terminal:
                bar.update(done - bar.n)
            elif bar.total:
                log.info("%s: %d of %d tasks after %.0f s", name, done, bar.total, time.monotonic() - started)


def _active_tasks() -> tuple[int, int]:
    with suppress(Exception):  # The step itself reports a Spark that is starting or has died.
        if context := SparkContext._active_spark_context:
            tracker = context.statusTracker()
            stages = [stage for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()) if stage]
            return sum(stage.numCompletedTasks for stage in stages), sum(stage.numTasks for stage in stages)
    return 0, 0
