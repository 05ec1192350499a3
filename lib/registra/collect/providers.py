"""Search providers: how each is asked for a page of results, and what its answers mean."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import requests

from registra.collect.client import retry_after
from registra.collect.options import SearchOptions
from registra.errors import RegistraError, UsageError

BRAVE_ENDPOINT = "https://api.search.brave.com/res/v1/web/search"
BRAVE_KEY = "BRAVE_API_KEY"
MAX_QUERY_CHARACTERS, MAX_QUERY_WORDS = 400, 50
# Brave's offset ends at 9. SearXNG states no limit, and its engines repeat themselves further on.
MAX_PAGES = 10
TIMEOUT = 30


@dataclass(frozen=True)
class Results:
    urls: list[str]
    more: bool
    error: str | None = None
    """Why this answer says nothing about the query, which a later run then asks again."""


class Provider(Protocol):
    endpoint: str

    def ask(self, session: requests.Session, query: str, page: int) -> requests.Response:
        """Pages count from 0."""

    def pause(self, response: requests.Response) -> float:
        """The seconds that the provider wants before the next request."""

    def read(self, response: requests.Response) -> Results:
        """For any answer but 429 and 5xx. Raises RegistraError if no query can succeed."""


def provider_of(options: SearchOptions) -> Provider:
    return Brave(options) if options.provider == "brave" else SearXNG(options)


class SearXNG:
    def __init__(self, options: SearchOptions) -> None:
        if not options.endpoint:
            raise UsageError("name your SearXNG with --set search.endpoint=URL, or use --set search.provider=brave")
        self.options = options
        self.endpoint = options.endpoint.rstrip("/").removesuffix("/search") + "/search"

    def ask(self, session: requests.Session, query: str, page: int) -> requests.Response:
        text = excluding(query, self.options.excluded_domains)
        asked = {"q": text, "format": "json", "language": self.options.language, "pageno": page + 1, "safesearch": 0}
        return _get(session, self.endpoint, asked, {})

    def pause(self, response: requests.Response) -> float:
        return retry_after(response.headers.get("Retry-After"))

    def read(self, response: requests.Response) -> Results:
        if response.status_code == 403:
            raise RegistraError(f"{self.endpoint} answers 403: add `json` to `search.formats` in its settings.yml")
        answer = _json(response, self.endpoint, "results")
        urls = _urls(answer["results"])
        if not urls and (failed := answer.get("unresponsive_engines")):
            return Results([], True, f"engines did not answer: {failed!a:.300}")
        return Results(urls, bool(urls))


class Brave:
    def __init__(self, options: SearchOptions) -> None:
        self.options = options
        self.endpoint = options.endpoint or BRAVE_ENDPOINT
        self._key = os.environ.get(BRAVE_KEY, "").strip()
        # An HTTP library would quote a malformed header in its error.
        if not (self._key and self._key.isascii() and self._key.isprintable()):
            raise UsageError(f"put your Brave Search key, on one line, in the environment variable {BRAVE_KEY}")

    def ask(self, session: requests.Session, query: str, page: int) -> requests.Response:
        asked = {
            "q": excluding(query, self.options.excluded_domains),
            "search_lang": self.options.language.lower(),
            "count": 20,
            "offset": page,
            "result_filter": "web",
            # Either would replace or hide the very words that the casual queries are made of.
            "spellcheck": "false",
            "safesearch": "off",
        }
        return _get(session, self.endpoint, asked, {"X-Subscription-Token": self._key})

    def pause(self, response: requests.Response) -> float:
        """Each header lists one number for each window of the plan, such as a second and a month."""
        limits, left, resets = (
            [number.strip() for number in response.headers.get(f"X-RateLimit-{name}", "").split(",")]
            for name in ("Limit", "Remaining", "Reset")
        )
        # A window with a limit of 0 has no limit.
        unlimited = {window for window, limit in enumerate(limits) if limit == "0"}
        windows = enumerate(zip(left, resets, strict=False))
        waits = [reset for window, (remaining, reset) in windows if remaining == "0" and window not in unlimited]
        return max(map(retry_after, [*waits, response.headers.get("Retry-After")]))

    def read(self, response: requests.Response) -> Results:
        # The body stays out of every message, as it may repeat the key.
        if response.status_code in (401, 402, 403, 422):
            raise RegistraError(
                f"{self.endpoint} answers {response.status_code}: check {BRAVE_KEY}, its plan and search.language"
            )
        answer = _json(response, self.endpoint, "query")
        urls = _urls((answer.get("web") or {}).get("results") or [])
        return Results(urls, bool(answer["query"].get("more_results_available")))


def excluding(query: str, domains: Sequence[str]) -> str:
    """The query with a `-site:` for as many of the domains as fit. Hits are filtered for all of them afterwards."""
    for domain in domains:
        longer = f"{query} -site:{domain}"
        if len(longer) > MAX_QUERY_CHARACTERS or len(longer.split()) > MAX_QUERY_WORDS:
            break
        query = longer
    return query


def _get(session: requests.Session, url: str, asked: dict[str, Any], headers: dict[str, str]) -> requests.Response:
    # A redirect would carry the key to another address.
    headers = {"Accept": "application/json", **headers}
    return session.get(url, params=asked, headers=headers, timeout=TIMEOUT, allow_redirects=False)


def _json(response: requests.Response, endpoint: str, expected: str) -> dict[str, Any]:
    try:
        answer = response.json() if response.status_code == 200 else None
    except ValueError:
        answer = None
    if not isinstance(answer, dict) or not isinstance(answer.get(expected), list | dict):
        raise RegistraError(
            f"{endpoint} answers {response.status_code} with no search results in JSON: "
            "check search.endpoint and search.provider"
        )
    return answer


def _urls(results: list[Any]) -> list[str]:
    return [result["url"] for result in results if isinstance(result, dict) and isinstance(result.get("url"), str)]
