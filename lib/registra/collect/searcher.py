"""Paging through the results of queries, within a budget of requests and without asking for anything twice."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import requests

from registra.collect.addresses import host_of, only_requestable
from registra.collect.client import user_agent
from registra.collect.options import SearchOptions
from registra.collect.providers import MAX_PAGES, Provider, Results
from registra.collect.queries import Query
from registra.errors import RegistraError

ATTEMPTS = 4
# A longer pause is a spent quota, not a rate limit.
MAX_PAUSE = 120
# SearXNG answers alike when a query has no results while one engine is out, and when all of them are. So such a query
# is asked again by a few later runs, and a streak of new queries that end this way stops the run.
RUNS_FOR_A_QUERY, FAILURES_TO_STOP = 3, 20

log = logging.getLogger(__name__)


@dataclass
class Progress:
    pages: int = 0
    failures: int = 0
    finished: bool = False
    urls: set[str] = field(default_factory=set)

    def note(self, search: Mapping[str, Any]) -> None:
        self.pages += search["error"] is None
        self.failures += search["error"] is not None
        self.finished |= not search["more"] or self.failures >= RUNS_FOR_A_QUERY


def progress_of(searches: Iterable[Mapping[str, Any]]) -> dict[str, Progress]:
    """How far each query has come, by its text."""
    progress: dict[str, Progress] = defaultdict(Progress)
    for search in searches:
        progress[search["query"]].note(search)
    return progress


class Searcher:
    def __init__(self, provider: Provider, options: SearchOptions) -> None:
        self.provider, self.options = provider, options
        self.requests = 0
        self._pause = 0.0
        self._excluded = tuple(f".{domain.lower().removeprefix('www.')}" for domain in options.excluded_domains)

    def search(self, queries: Sequence[Query], progress: Mapping[str, Progress]) -> Iterator[dict[str, Any]]:
        """A row of `searches` for each answer, with its new `urls`. No request is sent until the last row is taken."""
        streak = 0
        with requests.Session() as session:
            session.headers["User-Agent"] = user_agent()
            for query in sorted(queries, key=lambda query: progress[query.text].failures):
                state = progress[query.text]
                while not state.finished:
                    results = self._ask(session, query.text, state.pages)
                    if results is None:
                        return
                    yield self._row(query, state, results)
                    if results.error:
                        streak += (state.pages, state.failures) == (0, 1)
                        if streak >= FAILURES_TO_STOP:
                            raise RegistraError(f"{self.provider.endpoint} finds nothing, as its {results.error}")
                        break
                    streak = 0
                state.urls.clear()

    def _row(self, query: Query, state: Progress, results: Results) -> dict[str, Any]:
        before = len(state.urls)
        urls = [url for url in self._wanted(results.urls) if url not in state.urls][: self.options.max_hits - before]
        state.urls.update(urls)
        room = len(state.urls) < self.options.max_hits and state.pages + 1 < MAX_PAGES
        row = {
            "query": query.text,
            "register": query.register,
            "provider": self.options.provider,
            "language": self.options.language,
            "page": state.pages,
            "hits": len(urls),
            "more": results.more and (room or results.error is not None),
            "error": results.error,
            "searched_at": datetime.now(UTC),
            "first_rank": before + 1,
            "urls": urls,
        }
        state.note(row)
        return row

    def _wanted(self, urls: list[str]) -> list[str]:
        return [url for url in only_requestable(urls) if not f".{host_of(url)}".endswith(self._excluded)]

    def _ask(self, session: requests.Session, query: str, page: int) -> Results | None:
        """None, once the budget is spent."""
        for attempt in range(ATTEMPTS):
            if self.requests >= self.options.max_requests:
                log.info("search.max_requests is spent; the next run carries on")
                return None
            if self._pause > max(MAX_PAUSE, self.options.delay):
                raise RegistraError(
                    f"the quota at {self.provider.endpoint} is spent for {self._pause / 3600:.1f} hours or more: "
                    "run again then, as the hits so far are stored"
                )
            time.sleep(self._pause)
            self.requests += 1
            backoff = min(self.options.delay * 2 ** (attempt + 1), max(MAX_PAUSE, self.options.delay))
            try:
                response = self.provider.ask(session, query, page)
            except requests.RequestException as error:
                trouble, self._pause = f"cannot be reached ({type(error).__name__})", backoff
                continue
            asked = self.provider.pause(response)
            if response.status_code != 429 and response.status_code < 500:
                self._pause = max(asked, self.options.delay)
                return self.provider.read(response)
            trouble, self._pause = f"answers {response.status_code}", max(asked, backoff)
        raise RegistraError(
            f"{self.provider.endpoint} {trouble}, {ATTEMPTS} times in a row: "
            "check it and run again, as the hits so far are stored"
        )
