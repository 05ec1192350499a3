"""A line from each training worker to the driver. It carries metrics and errors, and tells when either end is gone."""

import json
import os
import secrets
import socket
import socketserver
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

HEARTBEAT_SECONDS = 1
MISSED_HEARTBEATS = 35
_LONGEST_MESSAGE = 1 << 20

Event = Mapping[str, Any]
"""Holds `metrics` and `step`, or `checkpoint`, or `error`."""


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    token: str


@contextmanager
def listen(bind_host: str, host: str, events: SimpleQueue[Event]) -> Iterator[Address]:
    """The driver's end. Leaving it hangs up, which makes every worker exit."""
    token, closing = secrets.token_hex(16), threading.Event()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            lines = _lines(self.request, closing)
            greeting, _, worker = next(lines, b"").partition(b" ")
            if not secrets.compare_digest(greeting, token.encode()):
                return
            for line in filter(None, lines):
                event = json.loads(line)
                if event.get("done"):
                    return
                events.put(event)
            events.put({"error": f"{worker.decode()} died or stopped answering; see its executor's log"})

    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in bind_host else socket.AF_INET
        request_queue_size = socket.SOMAXCONN

    with Server((bind_host.strip("[]"), 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield Address(host.strip("[]"), server.server_address[1], token)
        finally:
            closing.set()
            server.shutdown()


def _lines(connection: socket.socket, closing: threading.Event) -> Iterator[bytes]:
    """Ends when the worker does. Silence is counted in waits, not by the clock, so a suspended driver blames nobody."""
    connection.settimeout(HEARTBEAT_SECONDS)
    pending, missed = b"", 0
    while missed < MISSED_HEARTBEATS and len(pending) < _LONGEST_MESSAGE and not closing.is_set():
        try:
            received = connection.recv(65536)
        except TimeoutError:
            missed += 1
            continue
        except OSError:
            return
        if not received:
            return
        *lines, pending = (pending + received).split(b"\n")
        missed = 0
        yield from lines


class Line:
    """A worker's end. If the driver hangs up first, the process exits, so no worker is left holding a GPU."""

    def __init__(self, address: Address, worker: str) -> None:
        self._socket = socket.create_connection((address.host, address.port))
        self._lock, self._open = threading.Lock(), True
        self._socket.sendall(f"{address.token} {worker}\n".encode())
        threading.Thread(target=self._beat, daemon=True).start()

    def send(self, **event: Any) -> None:
        with self._lock:
            self._socket.sendall(json.dumps(event).encode() + b"\n")

    def close(self) -> None:
        self._open = False
        self.send(done=True)

    def _beat(self) -> None:
        with suppress(OSError):
            while self._open:
                with self._lock:
                    self._socket.sendall(b"\n")
                time.sleep(HEARTBEAT_SECONDS)
        if self._open:
            os._exit(1)
