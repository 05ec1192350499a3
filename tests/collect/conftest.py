"""Real HTTP servers, each on a loopback address of its own, that log what they are asked."""

import contextlib
import itertools
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, urlsplit

import pytest


@dataclass
class Asked:
    path: str
    query: dict
    headers: dict
    at: float = field(default_factory=time.time)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        parts = urlsplit(self.path)
        self.query = dict(parse_qsl(parts.query))
        self.server.log.append(Asked(parts.path, self.query, dict(self.headers)))
        route = self.server.routes.get(parts.path, self.server.routes.get("*", (404, {}, b"")))
        if isinstance(route, list):  # One answer for each request; the last one stays.
            route = route.pop(0) if len(route) > 1 else route[0]
        answer = route(self) if callable(route) else route
        if answer is None:  # The route has written to the socket itself.
            self.close_connection = True
        else:
            self.answer(*(answer if isinstance(answer, tuple) else (200, {}, answer)))

    def answer(self, status, headers, body):
        kind = "application/json" if isinstance(body, dict) else "text/html; charset=utf-8"
        body = json.dumps(body) if isinstance(body, dict) else body
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def log_message(self, *arguments):
        pass


class Site(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, address, routes):
        super().__init__((address, 0), Handler)
        self.routes, self.log = routes, []
        self.host, self.url = address, f"http://{address}:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def paths(self):
        return [asked.path for asked in self.log]

    @property
    def gaps(self):
        return [later.at - earlier.at for earlier, later in itertools.pairwise(self.log)]


@pytest.fixture(scope="module")
def site():
    """site({path: answer}). An answer is a body, (status, headers, body), a function of the request, or a list."""
    sites = []

    def start(routes):
        sites.append(Site(f"127.0.1.{len(sites) + 1}", routes))
        return sites[-1]

    yield start
    for started in sites:
        started.shutdown()
        started.server_close()
