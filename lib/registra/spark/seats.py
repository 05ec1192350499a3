"""Seats on a GPU: a few processes that compute there for all the Python workers of one machine.

Spark keeps a worker for each core, and a process that has used CUDA holds GPU memory until it ends. So the workers stay
off the GPU. For each batch one takes a free seat, and starts that seat's process if it is not running."""

import os
import pickle
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple, TypeVar

from filelock import FileLock, Timeout
from pyspark import cloudpickle

Result = TypeVar("Result")

IDLE_SECONDS = 30
"""After this long without work, a seat's process ends and frees its memory."""
_POLL_SECONDS = 0.01
_SERVE = "import sys; from registra.spark.seats import serve; serve(*sys.argv[1:])"


class Seat(NamedTuple):
    device: str
    address: str
    """The Unix socket at which its process listens."""


def seat(device: str, number: int) -> Seat:
    """On the driver. Equal arguments give the same seat, so that all models share the processes."""
    return Seat(device, f"{_folder().name}/{device}-{number}")


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    """Only this user can enter it. A socket's path has at most 107 bytes, which Spark's own folders exceed."""
    return tempfile.TemporaryDirectory(prefix="registra-seats-", dir="/tmp", ignore_cleanup_errors=True)


def compute_in(seats: Sequence[Seat], work: Callable[[str], Result]) -> Result:
    """`work(device)` in the first seat that is free."""
    request = cloudpickle.dumps(work)
    with _taken(seats) as taken, _connect(taken) as connection:
        try:
            connection.send_bytes(request)
            result, error = connection.recv()
        except (EOFError, ConnectionError):
            raise ChildProcessError(f"the process that scores on {taken.device} died: see Spark's log") from None
    if error:
        raise error
    return result


def _lock(address: str) -> FileLock:
    return FileLock(f"{address}.lock", blocking=False)


@contextmanager
def _taken(seats: Sequence[Seat]) -> Iterator[Seat]:
    while True:
        for each in seats:
            try:
                held = _lock(each.address).acquire()
            except Timeout:
                continue
            with held:
                yield each
            return
        time.sleep(_POLL_SECONDS)


def _connect(taken: Seat) -> Connection:
    with socket.socket(socket.AF_UNIX) as line:
        if line.connect_ex(taken.address):
            _start(taken)
            line.connect(taken.address)
        return Connection(line.detach())


def _start(taken: Seat) -> None:
    """It inherits a socket that listens already, so nobody has to wait until it is ready."""
    Path(taken.address).unlink(missing_ok=True)
    with socket.create_server(taken.address, family=socket.AF_UNIX) as listener:
        command = [sys.executable, "-P", "-c", _SERVE, str(listener.fileno()), taken.device, str(IDLE_SECONDS)]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=2, pass_fds=[listener.fileno()], env=environment)


def serve(descriptor: str, device: str, idle_seconds: str) -> None:
    """A seat's process."""
    listener = socket.socket(fileno=int(descriptor))
    listener.settimeout(float(idle_seconds))
    address = listener.getsockname()
    while listener.fileno() >= 0 and Path(address).exists():
        try:
            line, _ = listener.accept()
        except TimeoutError:
            # Not while a worker holds the seat: it is about to call.
            if Path(address).exists():
                with suppress(Timeout), _lock(address):
                    listener.close()
            continue
        # A worker hangs up when its task is cancelled.
        with Connection(line.detach()) as connection, suppress(EOFError, OSError):
            request = connection.recv_bytes()
            try:
                answer = cloudpickle.dumps((pickle.loads(request)(device), None))
            except Exception as error:
                # An error can leave CUDA unusable in this process, so the task's next try gets a new one.
                listener.close()
                error.add_note(traceback.format_exc())
                answer = cloudpickle.dumps((None, error))
            connection.send_bytes(answer)
