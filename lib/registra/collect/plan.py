"""Which visits are due, read from `fetches` alone: one rule for a first crawl, a resumed one and a revisit."""

from datetime import UTC, datetime, timedelta
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds

from registra.collect.addresses import HOST_PATTERN
from registra.collect.attempts import PASSING, Kind
from registra.collect.options import CrawlOptions

# A URL that has failed in this many runs waits for its revisit like any other.
RUNS_FOR_A_FAILURE = 3

_DUE = """
WITH visits AS (
    SELECT requested_url, kind,
        arg_max({outcome: outcome, next_url: next_url, redirects: redirects, ended: fetched_at, wave: wave},
            (wave, fetched_at)) AS latest,
        arg_max({url: url, etag: etag, last_modified: last_modified}, (wave, fetched_at))
            FILTER (outcome = 'fetched') AS known,
        count(*) FILTER (outcome IN $passing AND next_url IS NULL AND fetched_at > $revisit_before AND online)
            AS failures
    -- A wave in which no server answered at all says more about our network than about its URLs.
    FROM fetches JOIN (SELECT wave, count(status) > 0 AS online FROM fetches GROUP BY wave) USING (wave) GROUP BY ALL
), wanted AS (
    SELECT requested_url, $kind AS kind FROM seeds
    UNION SELECT requested_url, kind FROM fetches WHERE kind = 'robots' AND wave >= $first_wave
), steps AS (
    SELECT coalesce(latest.next_url, requested_url) AS url, requested_url, kind,
        if(latest.next_url IS NULL, [], latest.redirects) AS redirects,
        known.url AS known_url, known.etag, known.last_modified,
        regexp_extract(coalesce(latest.next_url, requested_url), $host_pattern, 1) AS host
    FROM wanted LEFT JOIN visits USING (requested_url, kind)
    WHERE latest IS NULL OR latest.next_url IS NOT NULL OR latest.wave < $first_wave AND (
        kind = 'sitemap' OR latest.ended <= $revisit_before OR latest.outcome IN $always_due
        OR latest.outcome IN $passing AND failures < $runs_for_a_failure
    )
)
SELECT * FROM steps LEFT JOIN (SELECT host, max(not_before) AS not_before FROM fetches GROUP BY host) USING (host)
ORDER BY known_url IS NOT NULL, url
"""

_LISTED = """
SELECT DISTINCT unnest(listed) FROM (
    SELECT arg_max(if($index, sitemaps, links), (wave, fetched_at)) AS listed
    FROM fetches SEMI JOIN seeds USING (requested_url)
    WHERE kind = 'sitemap' AND outcome = 'fetched' GROUP BY requested_url
)
"""


def due_visits(urls: list[str], kind: Kind, fetches: ds.Dataset, first_wave: int, options: CrawlOptions) -> pa.Table:
    """The next step of each visit that the run whose waves start at `first_wave` has yet to make: the fields of a
    Target, and `host`. New pages come first. A robots.txt that redirects to another host is a visit too."""
    return _query(
        _DUE,
        urls,
        fetches,
        kind=kind,
        first_wave=first_wave,
        revisit_before=datetime.now(UTC) - timedelta(days=options.revisit_days),
        passing=[*PASSING, "robots_unavailable"],
        always_due=["deferred", *(["private_address"] if options.allow_private_hosts else [])],
        runs_for_a_failure=RUNS_FOR_A_FAILURE,
        host_pattern=HOST_PATTERN,
    )


def listed_by(sitemaps: list[str], fetches: ds.Dataset, index: bool = False) -> list[str]:
    """The pages in the latest version of these sitemaps or, for an `index`, the further sitemaps."""
    return _query(_LISTED, sitemaps, fetches, index=index).column(0).to_pylist()


def _query(sql: str, urls: list[str], fetches: ds.Dataset, **parameters: Any) -> pa.Table:
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        connection.register("seeds", pa.table({"requested_url": pa.array(urls, pa.string())}))
        connection.register("fetches", fetches)
        return connection.sql(sql, params=parameters).to_arrow_table()
