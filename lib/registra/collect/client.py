"""One bounded request, and the verdict on its answer. Whatever a server does ends as an outcome."""

import asyncio
import time
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from importlib.metadata import version

import aiohttp
from aiohttp.http_exceptions import HttpProcessingError
from yarl import URL

from registra.collect.addresses import is_refusal, public_socket, requestable, without_login
from registra.collect.archives import warc_record
from registra.collect.attempts import Fetch, Target
from registra.collect.bodies import ACCEPTED, TooLarge, read_body, states_its_end
from registra.collect.options import CrawlOptions
from registra.collect.robots import MAX_ROBOTS_BYTES, MAX_ROBOTS_REDIRECTS, PRODUCT, forbids_indexing, robots_text
from registra.collect.sitemaps import MAX_SITEMAP_BYTES, read_sitemap

HTML_TYPES = ("text/html", "application/xhtml+xml")
REDIRECTS = (301, 302, 303, 307, 308)
LONGEST_PAUSE = timedelta(days=7).total_seconds()

# The first entry that an error is an instance of names its outcome.
FAILURES: dict[type[Exception], str] = {
    TooLarge: "too_large",
    TimeoutError: "timeout",
    aiohttp.ClientConnectorDNSError: "dns_error",
    aiohttp.ClientSSLError: "tls_error",
    aiohttp.ClientConnectionError: "connection_error",
    OSError: "connection_error",
    aiohttp.InvalidURL: "bad_url",
    UnicodeError: "bad_url",
    aiohttp.ClientError: "bad_response",
    HttpProcessingError: "bad_response",
    ValueError: "bad_response",
}


@cache
def user_agent(contact: str | None = None) -> str:
    return f"{PRODUCT}/{version('registra')} (builds text corpora{f'; +{contact}' if contact else ''})"


def retry_after(header: str | None) -> float:
    """The seconds that a Retry-After header asks for, as a number or as a date."""
    text = (header or "").strip()
    try:
        seconds = float(text) if text[:1].isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0.0
    return min(max(seconds, 0.0), LONGEST_PAUSE)


def open_session(options: CrawlOptions) -> aiohttp.ClientSession:
    guard = None if options.allow_private_hosts else public_socket
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(socket_factory=guard, ttl_dns_cache=300),
        headers={
            "User-Agent": user_agent(options.contact),
            "Accept": "text/html,application/xhtml+xml,*/*;q=0.5",
            "Accept-Encoding": ACCEPTED,
        },
        auto_decompress=False,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None),
        middlewares=[_without_hidden_retry],
        # Content-Security-Policy headers often pass the default of 8 KB.
        max_field_size=65_536,
    )


async def _without_hidden_retry(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp repeats a GET at once when the server hangs up, which would break the delay and leave no row."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientConnectionError(str(error)) from error


async def request(session: aiohttp.ClientSession, target: Target, options: CrawlOptions, turn: asyncio.Lock) -> Fetch:
    fetch, started = Fetch.of(target), time.monotonic()
    validators = {"If-None-Match": target.etag, "If-Modified-Since": target.last_modified}
    conditions = {name: value for name, value in validators.items() if value and target.url == target.known_url}
    try:
        async with (
            asyncio.timeout(options.timeout),
            session.get(URL(target.url, encoded=True), headers=conditions, allow_redirects=False) as response,
        ):
            fetch.status = response.status
            fetch.outcome, fetch.detail = await _judge(fetch, response, bool(conditions), options, turn)
    except tuple(FAILURES) as error:
        fetch.outcome = next(outcome for kind, outcome in FAILURES.items() if isinstance(error, kind))
        fetch.detail = _printable(str(error)) or f"after {time.monotonic() - started:.1f} s"
        if is_refusal(error):
            fetch.outcome, fetch.detail = "private_address", "--set crawl.allow_private_hosts=true allows it"
    fetch.fetched_at, fetch.seconds = datetime.now(UTC), time.monotonic() - started
    return fetch


async def _judge(
    fetch: Fetch, response: aiohttp.ClientResponse, conditional: bool, options: CrawlOptions, turn: asyncio.Lock
) -> tuple[str, str | None]:
    status, headers = response.status, response.headers
    if "Retry-After" in headers and status >= 300:
        fetch.not_before = datetime.now(UTC) + timedelta(seconds=retry_after(headers["Retry-After"]))
    if status == 304 and conditional:
        return "not_modified", None
    if status in REDIRECTS and "Location" in headers:
        limit = MAX_ROBOTS_REDIRECTS if fetch.kind == "robots" else options.max_redirects
        return _redirect(fetch, headers["Location"], limit)
    if status == 206:
        return "bad_response", "HTTP 206: only a part was sent"
    if status not in (200, 203):
        passing = "rate_limited" if status == 429 else "server_error" if status == 408 or status >= 500 else None
        return passing or "http_error", f"HTTP {status}"

    fetch.content_type = _printable(response.content_type)
    if fetch.kind == "robots":
        fetch.robots_txt = robots_text(await read_body(response, MAX_ROBOTS_BYTES), states_its_end(response))
        return "fetched", None
    if fetch.kind == "page" and fetch.content_type not in HTML_TYPES:
        return "not_html", fetch.content_type
    body = await read_body(response, options.max_bytes if fetch.kind == "page" else MAX_SITEMAP_BYTES)
    fetch.size = len(body)
    fetch.etag, fetch.last_modified = _validator(headers.get("ETag")), _validator(headers.get("Last-Modified"))
    if fetch.kind == "sitemap":
        return await asyncio.to_thread(_list_links, fetch, body)
    async with turn:
        # One page for each pass of the event loop. Otherwise hosts fall into step, and each waits for all the others.
        await asyncio.sleep(0)
        if forbids_indexing(headers.getall("X-Robots-Tag", ()), body):
            return "noindex", None
        fetch.record = warc_record(fetch.fetch_id, fetch.url, response.raw_headers, body)
    return "fetched", None


def _redirect(fetch: Fetch, location: str, limit: int) -> tuple[str, str | None]:
    try:
        url = requestable(location, base=fetch.url)
    except ValueError as error:
        return "bad_url", _printable(f"{error}: redirected to {without_login(location)}")
    fetch.redirects = [*fetch.redirects, fetch.url]
    if url in fetch.redirects:
        return "redirect_loop", None
    if len(fetch.redirects) > limit:
        return "too_many_redirects", None
    fetch.next_url = url
    return "redirect", None


def _list_links(fetch: Fetch, body: bytes) -> tuple[str, str | None]:
    try:
        sitemap = read_sitemap(body)
    except ValueError as error:
        return "bad_sitemap", _printable(str(error))
    fetch.links, fetch.sitemaps = sitemap.pages, sitemap.sitemaps
    return "fetched", None


def _validator(header: str | None) -> str | None:
    return header if header and header == _printable(header) else None


def _printable(text: str) -> str:
    return text[:300].encode("unicode_escape").decode()
