"""One writer at a time: Delta is atomic per table, and on S3 safe for one driver only."""

import _thread
import json
import logging
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from fsspec import AbstractFileSystem

from registra.errors import RegistraError
from registra.lake.ownership import LEASE, is_lease_number
from registra.lake.store import Lake

# A store has no locks, so there the holder renews a file; one that misses six renewals counts as dead.
LIFETIME_SECONDS = 120.0
RENEWALS_PER_LIFETIME = 6

log = logging.getLogger(__name__)


class LakeBusy(RegistraError):
    def __init__(self, uri: str) -> None:
        super().__init__(f"another job is writing to {uri}: run this one again when it has ended")


@contextmanager
def lease(lake: Lake) -> Iterator[None]:
    if not lake.local:
        with renewed_lease(lake.files, lake.path(LEASE), LIFETIME_SECONDS):
            yield
        return
    try:
        Path(lake.uri).mkdir(parents=True, exist_ok=True)
        held = FileLock(lake.path(LEASE)).acquire(blocking=False)
    except Timeout:
        raise LakeBusy(lake.uri) from None
    except OSError as error:
        raise RegistraError(f"cannot write a lake at {lake.uri}: {error.strerror}") from None
    with held:
        yield


@contextmanager
def renewed_lease(files: AbstractFileSystem, folder: str, lifetime: float) -> Iterator[None]:
    """Leases are numbered files. Of two jobs that want the next number, the store lets one create it."""
    files.makedirs(folder, exist_ok=True)
    busy = LakeBusy(folder.rpartition("/")[0])
    if (earlier := _leases(files, folder)) and _is_alive(files, earlier[-1], lifetime):
        raise busy
    path = f"{folder}/{int(earlier[-1].rpartition('/')[2]) + 1 if earlier else 1:012}"

    def hold(seconds: float, mode: str = "overwrite") -> None:
        files.pipe_file(path, json.dumps({"expires": time.time() + seconds}).encode(), mode=mode)

    def is_last() -> bool:
        return _leases(files, folder)[-1].rpartition("/")[2] == path.rpartition("/")[2]

    def renew() -> None:
        renewed, overtaken = time.monotonic(), False
        while not released.wait(lifetime / RENEWALS_PER_LIFETIME):
            with suppress(Exception):  # Each store has errors of its own, and the next try may pass.
                hold(lifetime)
                overtaken = not is_last()  # This machine slept past the expiry, say.
                renewed = time.monotonic()
            if overtaken or time.monotonic() - renewed > lifetime * 3 / 4:
                log.error("stopping: the lease in %s cannot be renewed, so another job could start writing", folder)
                _stop_job()
                return

    try:
        hold(lifetime, mode="create")
    except FileExistsError:
        raise busy from None
    if not is_last():
        raise busy
    # The one before stays, for a rival that is still watching it.
    for stale in earlier[:-1]:
        files.rm_file(stale)
    released = threading.Event()
    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        released.set()
        renewer.join()
        with suppress(Exception):  # It expires by itself.
            hold(0)


def _stop_job() -> None:
    if callable(signal.getsignal(signal.SIGINT)):
        _thread.interrupt_main()
    else:  # A shell's background jobs ignore interrupts.
        os.kill(os.getpid(), signal.SIGTERM)


def _leases(files: AbstractFileSystem, folder: str) -> list[str]:
    files.invalidate_cache()
    return sorted(path for path in files.find(folder) if is_lease_number(path.rpartition("/")[2]))


def _is_alive(files: AbstractFileSystem, path: str, lifetime: float) -> bool:
    """Waits until the lease is renewed or has run out."""

    def expiry() -> float:
        return float(json.loads(files.cat_file(path))["expires"])

    first = latest = expiry()
    # By our own clock too, in case that of the holder was ahead.
    deadline = time.monotonic() + lifetime
    if first > time.time():
        log.info("waiting up to %.0f s to see whether the job that holds the lake is alive", lifetime)
    while time.time() < latest <= first and time.monotonic() < deadline:
        time.sleep(lifetime / RENEWALS_PER_LIFETIME / 4)
        latest = expiry()
    return latest > first
