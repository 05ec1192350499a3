"""What is to be fetched, and the row that each attempt leaves."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal
from uuid import uuid4

from registra.collect.addresses import host_of

Kind = Literal["page", "robots", "sitemap"]

SETTLED = {
    "fetched": "the answer was stored",
    "not_modified": "unchanged since the last visit",
    "redirect": "the visit goes on at `next_url`",
    "redirect_loop": "a redirect led back to a URL of the same visit",
    "too_many_redirects": "more than `crawl.max_redirects`",
    "forgotten": "a redirect to a URL that `forget` keeps out",
    "bad_url": "not an http or https URL, or one with credentials",
    "private_address": "a private, loopback or link-local address",
    "robots_disallowed": "robots.txt forbids it",
    "noindex": "a meta tag or X-Robots-Tag forbids keeping it",
    "not_html": "another content type",
    "too_large": "past the size limit, after decompression",
    "bad_sitemap": "not a sitemap",
    "http_error": "a status such as 403, 404 or 410",
}
PASSING = {
    "timeout": "no complete answer within `crawl.timeout`",
    "dns_error": "the name could not be resolved",
    "tls_error": "the certificate or the handshake was refused",
    "connection_error": "refused, reset or closed early",
    "bad_response": "not HTTP, or a body that is cut short or cannot be decompressed",
    "rate_limited": "status 429",
    "server_error": "status 408 or 5xx",
}
NOT_ASKED = {
    "robots_unavailable": "robots.txt could not be read, which forbids everything",
    "deferred": "left for a later run: the host keeps failing or asks for a long pause, or time is up",
}


@dataclass(frozen=True, slots=True)
class Target:
    """The next step of a visit, which starts at `requested_url` and may lead through redirects."""

    url: str
    requested_url: str
    kind: Kind = "page"
    redirects: list[str] = field(default_factory=list)
    # What the last successful visit ended at, and how that answer can be recognised.
    known_url: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    # The pause that this URL's host is owed from earlier requests.
    not_before: datetime | None = None


@dataclass(slots=True)
class Fetch:
    """A row of `fetches`, with the WARC record of a fetched page."""

    url: str
    host: str
    requested_url: str
    kind: Kind
    redirects: list[str]
    outcome: str = "fetched"
    detail: str | None = None
    next_url: str | None = None
    attempt: int = 1
    status: int | None = None
    content_type: str | None = None
    size: int | None = None
    etag: str | None = None
    last_modified: str | None = None
    robots_txt: str | None = None
    links: list[str] | None = None
    sitemaps: list[str] | None = None
    fetched_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    seconds: float | None = None
    not_before: datetime | None = None
    fetch_id: str = field(default_factory=lambda: str(uuid4()))
    record: bytes | None = None

    @staticmethod
    def of(target: Target, outcome: str = "fetched", detail: str | None = None) -> "Fetch":
        url = target.url
        return Fetch(url, host_of(url), target.requested_url, target.kind, target.redirects, outcome, detail)
