from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.dataset as ds
import pytest

from registra.collect.options import CrawlOptions
from registra.collect.plan import due_visits
from registra.lake.tables.collection import FETCHES

URL = "https://www.site.example/a"
THIS_RUN = 10


def row(outcome, wave=1, days_ago=1, **columns):
    ended = datetime.now(UTC) - timedelta(days=days_ago)
    start = {"url": URL, "host": "site.example", "requested_url": URL, "kind": "page", "redirects": []}
    return start | {"outcome": outcome, "wave": wave, "fetched_at": ended, **columns}


def due(rows, **options):
    fetches = ds.dataset(pa.Table.from_pylist(rows, FETCHES.schema))
    return due_visits([URL, URL], "page", fetches, THIS_RUN, CrawlOptions(**options)).to_pylist()


@pytest.mark.parametrize(
    ("history", "options", "visits"),
    [
        ([], {}, 1),
        ([row("fetched")], {}, 0),
        ([row("fetched", days_ago=31)], {}, 1),
        ([row("fetched", days_ago=40), row("not_modified", wave=2)], {}, 0),
        ([row("fetched", wave=THIS_RUN)], {"revisit_days": 0}, 0),
        ([row("http_error")], {}, 0),
        ([row("timeout"), row("timeout", wave=2)], {}, 1),
        ([row("server_error", wave=wave, status=503) for wave in (1, 2, 3)], {}, 0),
        ([row("robots_unavailable", wave=wave) for wave in (1, 2, 3)], {}, 1),
        ([row("timeout", wave=THIS_RUN)], {}, 0),
        ([row("deferred", wave=wave) for wave in (1, 2, 3)], {}, 1),
        ([row("private_address")], {}, 0),
        ([row("private_address")], {"allow_private_hosts": True}, 1),
    ],
)
def test_what_is_due_follows_from_the_history(history, options, visits):
    assert len(due(history, **options)) == visits


def test_a_visit_goes_on_at_its_redirect_with_that_hosts_pause_and_the_known_version():
    moved, pause = "https://other.example/b", datetime(2100, 1, 1, tzinfo=UTC)
    stored = row("fetched", days_ago=50, url=moved, host="other.example", etag='"1"', not_before=pause)
    # An executor's clock may be behind: the wave says which row is later.
    hop = row("redirect", wave=THIS_RUN, days_ago=60, next_url=moved, redirects=[URL])
    assert due([stored, hop]) == [
        {
            "url": moved,
            "host": "other.example",
            "requested_url": URL,
            "kind": "page",
            "redirects": [URL],
            "known_url": moved,
            "etag": '"1"',
            "last_modified": None,
            "not_before": pause,
        }
    ]
