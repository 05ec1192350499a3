"""The polite crawler: many hosts side by side, one request at a time on each.

It runs for one owner of hosts. A redirect to another host ends here as a row with `next_url`, for that host's owner.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from aiohttp import ClientSession

from registra.collect.addresses import host_of, requestable
from registra.collect.attempts import PASSING, Fetch, Target
from registra.collect.client import LONGEST_PAUSE, open_session, request
from registra.collect.options import CrawlOptions
from registra.collect.robots import Rules, robots_url

Save = Callable[[list[Fetch]], None]

SAVE_SECONDS = 0.5
# After this long no visit is begun, so that redirects to other hosts need not wait for the longest queue.
WAVE_SECONDS = 600
# Past this many unsaved rows the hosts wait for the disk, so that memory stays bounded.
MAX_UNSAVED = 2000
# Enough to tell a host that is down from a few broken pages.
FAILURES_TO_GIVE_UP = 10


@dataclass(frozen=True)
class Crawler:
    options: CrawlOptions
    deadline: float = float("inf")
    """When to leave the rest for the next run, in seconds since the epoch."""
    is_forgotten: Callable[[str], bool] = lambda url: False

    def crawl(
        self, targets: Iterable[Target], save: Save, earlier: Iterable[Fetch] = (), interrupted: bool = False
    ) -> int:
        """Visit the targets, and say how many visits stay open, waiting for the next wave.

        `earlier` holds this run's rows for robots.txt, and all the rows that an interrupted try saved."""
        latest = {(row.kind, row.requested_url): row for row in sorted(earlier, key=lambda row: row.fetched_at)}
        robots = {url: row for (kind, url), row in latest.items() if kind == "robots"}
        # The interrupted try may have had a request in flight on any host.
        last_request = time.time() if interrupted else 0.0
        wave_end = time.time() + WAVE_SECONDS
        hosts: dict[str, _Host] = defaultdict(lambda: _Host(self, robots, last_request, wave_end))
        for target in targets:
            host = hosts[host_of(target.url)]
            host.owe(target.not_before)
            row = latest.get((target.kind, target.requested_url))
            if row is None:
                host.targets.append(target)
            elif step := _next_step(target, row):
                host.targets.append(step)
            else:
                host.open_visits += row.next_url is not None
        for row in latest.values():
            if row.host in hosts:
                hosts[row.host].owe(row.not_before)
        # The longest queues decide when the crawl ends, so they start first.
        asyncio.run(self._run(sorted(hosts.values(), key=lambda host: -len(host.targets)), save))
        return sum(host.open_visits for host in hosts.values())

    async def _run(self, hosts: list["_Host"], save: Save) -> None:
        # Name lookups block a thread each: with the default few, slow ones would hold up other hosts.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(self.options.hosts_at_once + 1))
        rows: asyncio.Queue[Fetch] = asyncio.Queue(MAX_UNSAVED)
        waiting, turn = iter(hosts), asyncio.Lock()

        async def work() -> None:
            for host in waiting:
                async with open_session(self.options) as session:
                    await host.crawl(session, rows, turn)

        workers = asyncio.gather(*(work() for _ in hosts[: self.options.hosts_at_once]))
        while not (workers.done() and rows.empty()):
            await asyncio.wait([workers], timeout=SAVE_SECONDS)
            if batch := [rows.get_nowait() for _ in range(rows.qsize())]:
                await asyncio.to_thread(save, batch)
        await workers


def _next_step(target: Target, row: Fetch) -> Target | None:
    """Where the visit goes on after this row, if that is on the target's host."""
    if row.next_url is None or host_of(row.next_url) != host_of(target.url):
        return None
    return replace(target, url=row.next_url, redirects=row.redirects)


class _Host:
    """One host's queue, with the pause that it is owed."""

    session: ClientSession
    rows: asyncio.Queue[Fetch]
    turn: asyncio.Lock

    def __init__(self, crawler: Crawler, robots: dict[str, Fetch], last_request: float, wave_end: float) -> None:
        self.crawler, self.options, self.robots = crawler, crawler.options, robots
        self.targets: list[Target] = []
        self.rules: dict[str, Rules] = {}
        self.delay, self.last_request, self.not_before = self.options.delay, last_request, 0.0
        self.wave_end = wave_end
        self.failures = self.open_visits = 0

    def owe(self, not_before: datetime | None) -> None:
        if not_before:
            self.not_before = max(self.not_before, not_before.timestamp())

    async def crawl(self, session: ClientSession, rows: asyncio.Queue[Fetch], turn: asyncio.Lock) -> None:
        self.session, self.rows, self.turn = session, rows, turn
        for target in sorted(self.targets, key=lambda target: target.kind != "robots"):
            if time.time() > self.wave_end:
                self.open_visits += 1
            elif target.kind == "robots":
                self.open_visits += await self._learn_rules(target.requested_url, target) is None
            elif not self.crawler.is_forgotten(target.url):
                row = await self._visit(target)
                self.open_visits += row is None or row.next_url is not None

    async def _visit(self, target: Target) -> Fetch | None:
        """Follow the target through retries and redirects for as long as it stays on this host."""
        attempt = 1
        while True:
            row = await self._attempt(target)
            if row is None:
                return None
            row.attempt = attempt
            self._leave_out_forgotten(row)
            if row.outcome in PASSING and attempt <= self.options.retries:
                self.not_before = max(self.not_before, time.time() + self.options.backoff * 2 ** (attempt - 1))
                row.next_url = None if self._reason_to_defer() else row.url
            if row.seconds is not None:
                row.not_before = datetime.fromtimestamp(self._next_request(), UTC)
            await self.rows.put(row)
            step = _next_step(target, row)
            if step is None:
                if row.seconds is not None:
                    self.failures = self.failures + 1 if row.outcome in PASSING else 0
                return row
            target, attempt = step, attempt + 1 if row.outcome in PASSING else 1

    async def _attempt(self, target: Target) -> Fetch | None:
        """None, while the host's robots.txt is a redirect that another owner has yet to follow."""
        if target.kind != "robots":
            try:
                requestable(target.url)
            except ValueError as error:
                return Fetch.of(target, "bad_url", str(error))
            source = robots_url(target.url)
            rules = self.rules.get(source) or await self._learn_rules(source, Target(source, source, "robots"))
            if rules is None:
                return None
            if refusal := rules.refusal(target.url):
                return Fetch.of(target, *refusal)
        if reason := self._reason_to_defer():
            return Fetch.of(target, "deferred", reason)
        while (pause := self._next_request() - time.time()) > 0:
            await asyncio.sleep(pause)
        row = await request(self.session, target, self.options, self.turn)
        self.last_request = time.time()
        self.owe(row.not_before)
        if row.robots_txt:
            self._obey(Rules.of(row))
        return row

    async def _learn_rules(self, source: str, start: Target) -> Rules | None:
        row = self.robots.get(source)
        if step := _next_step(start, row) if row else start:
            row = await self._visit(step)
        if row is None:
            return None
        self.robots[source] = row
        if row.next_url:
            return None
        self.rules[source] = Rules.of(row)
        self._obey(self.rules[source])
        return self.rules[source]

    def _leave_out_forgotten(self, row: Fetch) -> None:
        if row.next_url and row.kind != "robots" and self.crawler.is_forgotten(row.next_url):
            row.outcome, row.next_url = "forgotten", None
        for urls in filter(None, (row.links, row.sitemaps)):
            urls[:] = [url for url in urls if not self.crawler.is_forgotten(url)]

    def _obey(self, rules: Rules) -> None:
        self.delay = max(self.delay, min(rules.delay, LONGEST_PAUSE))
        self.last_request = max(self.last_request, rules.source.fetched_at.timestamp())

    def _next_request(self) -> float:
        return max(self.last_request + self.delay, self.not_before)

    def _reason_to_defer(self) -> str | None:
        now = time.time()
        pause = self._next_request() - now
        if self.failures >= FAILURES_TO_GIVE_UP:
            return f"the host failed on {self.failures} URLs in a row"
        if pause > max(self.options.max_wait, self.options.delay):
            return f"the host asks for a pause of {pause:.0f} s, which only a higher crawl.max_wait waits for"
        return "crawl.max_hours has passed" if now + max(pause, 0) > self.crawler.deadline else None
