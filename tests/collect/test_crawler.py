import gzip
import io
import os
import socket
import struct
import threading
import time
import zlib
from datetime import UTC, datetime, timedelta
from email.utils import formatdate

import brotli
import fsspec
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from warcio.archiveiterator import ArchiveIterator

from registra.collect import addresses, crawler
from registra.collect.archives import erase_records, warc_record
from registra.collect.attempts import Target
from registra.collect.bodies import TooLarge, decompress
from registra.collect.client import retry_after
from registra.collect.crawler import Crawler
from registra.collect.options import CrawlOptions
from registra.collect.seeds import read_seeds

PAGE = "<html><body><p>Un été à la mer.</p></body></html>"
PACKERS = [
    ("gzip", gzip.compress),
    ("X-Gzip", gzip.compress),
    ("deflate", zlib.compress),
    ("deflate", lambda plain: zlib.compress(plain, wbits=-15)),
    ("br", lambda plain: brotli.compress(plain, quality=2)),
    ("zstd", zstandard.compress),
    ("gzip, br", lambda plain: brotli.compress(gzip.compress(plain))),
]


def options(**changes):
    return CrawlOptions(**{"delay": 0, "backoff": 0, "allow_private_hosts": True, "timeout": 600, **changes})


def crawl(urls, earlier=(), **changes):
    rows = []
    targets = [url if isinstance(url, Target) else Target(url, url) for url in urls]
    Crawler(options(**changes)).crawl(targets, rows.extend, earlier)
    return rows


def outcomes(rows):
    return [row.outcome for row in rows if row.kind != "robots"]


def redirect(location):
    return 302, {"Location": location}, ""


def reset(request):
    request.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    request.connection.close()


def endless(piece, pause=0.0):
    def answer(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n")
        while True:
            request.wfile.write(piece)
            time.sleep(pause)

    return answer


def raw(content):
    def answer(request):
        request.wfile.write(content)

    return answer


def test_a_page_becomes_a_warc_record_that_another_reader_understands(site):
    headers = {
        "Content-Encoding": "gzip",
        "ETag": '"v1"',
        "Set-Cookie": "id=1",
        "Content-Type": "text/html; charset=l1",
    }
    web = site({"/a": (200, headers, gzip.compress(PAGE.encode("latin-1")))})
    robots, page = crawl([f"{web.url}/a"], contact="ops@example.org")
    assert (robots.outcome, robots.status) == ("http_error", 404)
    assert (page.outcome, page.status, page.etag, page.size) == ("fetched", 200, '"v1"', len(PAGE))
    record = next(ArchiveIterator(io.BytesIO(page.record)))
    assert record.rec_headers["WARC-Target-URI"] == f"{web.url}/a"
    assert record.rec_headers["WARC-Record-ID"] == f"<urn:uuid:{page.fetch_id}>"
    assert (record.http_headers["Content-Type"], record.http_headers["Set-Cookie"]) == ("text/html; charset=l1", None)
    assert record.content_stream().read().decode("latin-1") == PAGE
    agent = web.log[1].headers["User-Agent"]
    assert agent.startswith("Registra/") and agent.endswith("+ops@example.org)")


FAULTS = {
    "reset": (reset, ["connection_error"] * 3),
    "hang-up": (raw(b""), ["connection_error"] * 3),
    "429": ((429, {}, ""), ["rate_limited"] * 3),
    "503-once": ([(503, {}, ""), PAGE], ["server_error", "fetched"]),
    "404": ((404, {}, ""), ["http_error"]),
    "unasked-304": ((304, {}, ""), ["http_error"]),
    "not-http": (raw(b"\xff\x00 hello\r\n\r\n"), ["bad_response"] * 3),
    "cut": (raw(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 99\r\n\r\n<p>"), ["bad_response"] * 3),
    "bad-gzip": ((200, {"Content-Encoding": "gzip"}, PAGE), ["bad_response"] * 3),
    "endless": (endless(b"x" * 10_000), ["too_large"]),
    "bomb": ((200, {"Content-Encoding": "gzip"}, gzip.compress(b" " * 20_000_000)), ["too_large"]),
    "pdf": ((200, {"Content-Type": "application/pdf"}, "%PDF"), ["not_html"]),
    "loop": (redirect("/fault"), ["redirect_loop"]),
    "chain": (lambda request: redirect(f"{request.path}?x"), ["redirect"] * 5 + ["too_many_redirects"]),
    "to-file": (redirect("file:///notes.txt"), ["bad_url"]),
    "to-forbidden": (redirect("/open/../private/x"), ["redirect", "robots_disallowed"]),
    "noindex": ((200, {"X-Robots-Tag": "noindex"}, PAGE), ["noindex"]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_ends_as_a_row_with_a_reason_and_the_crawl_goes_on(site, fault):
    answer, expected = FAULTS[fault]
    web = site({"/robots.txt": "User-agent: *\nDisallow: /private", "/fault": answer, "/next": PAGE})
    rows = crawl([f"{web.url}/fault", f"{web.url}/next"], max_bytes=100_000)
    assert outcomes(rows) == [*expected, "fetched"]
    assert rows[-2].next_url is None
    assert all((row.record is not None) == (row.outcome == "fetched") for row in rows[1:])
    assert len(web.log) == sum(row.seconds is not None for row in rows), "every request has its row"


@pytest.mark.parametrize("answer", [lambda request: time.sleep(900), endless(b"x", 0.02)], ids=["silent", "dripping"])
def test_a_slow_answer_times_out(site, answer):
    web = site({"/slow": answer})
    known = crawl([f"{web.url}/missing"])[:1]
    assert outcomes(crawl([f"{web.url}/slow"], known, timeout=0.2, retries=1)) == ["timeout", "timeout"]


def test_a_failed_handshake_is_a_tls_error(site):
    robots, page = crawl([site({}).url.replace("http", "https") + "/a"], retries=0, timeout=5)
    assert (robots.outcome, page.outcome) == ("tls_error", "robots_unavailable")


def test_a_slow_host_holds_up_no_other(site):
    done = threading.Event()
    slow = site({"/a": lambda request: PAGE if done.wait(300) else (404, {}, "")})
    quick = site({"/last": lambda request: done.set() or PAGE, "*": PAGE})
    urls = [f"{slow.url}/a", *(f"{quick.url}/{number}" for number in range(5)), f"{quick.url}/last"]
    assert outcomes(crawl(urls)) == ["fetched"] * 7


def test_robots_txt_and_its_crawl_delay_hold_for_every_request(site):
    rules = "User-agent: *\nDisallow: /\n\nUser-agent: registra\nDisallow: /p\nAllow: /p/open$\nCrawl-delay: 0.15"
    web = site({"/robots.txt": rules, "/a": redirect("/b"), "/b": [reset, PAGE], "/p/open": PAGE})
    rows = crawl([f"{web.url}{path}" for path in ("/a", "/p/x", "/p/open")], delay=0.01)
    assert outcomes(rows) == ["redirect", "connection_error", "fetched", "robots_disallowed", "fetched"]
    assert web.paths == ["/robots.txt", "/a", "/b", "/b", "/p/open"]
    assert min(web.gaps) >= 0.15


@pytest.mark.parametrize("answer", [(500, {}, ""), (429, {}, ""), reset])
def test_an_unreachable_robots_txt_forbids_everything(site, answer):
    web = site({"/robots.txt": answer, "*": PAGE})
    assert outcomes(crawl([f"{web.url}/a", f"{web.url}/b"])) == ["robots_unavailable"] * 2
    assert web.paths == ["/robots.txt"] * 3


def sent(headers, body, then=lambda request: None):
    def answer(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n%s\r\n%s" % (headers.encode(), body))
        then(request)

    return answer


def abort(request):
    """A reset with no orderly close before it."""
    request.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    os.close(request.connection.detach())


def cut_off_answers(whole):
    half = whole[: len(whole) // 2]
    yield sent(f"Content-Length: {len(whole)}\r\n", half)
    yield sent(f"Content-Length: {len(half)}\r\n", whole)
    yield sent("Transfer-Encoding: chunked\r\n", b"%x\r\n%s\r\n" % (len(half), half))
    yield sent("Transfer-Encoding: chunked\r\n", b"%x\r\n%s" % (len(whole), half))
    yield sent("", half, abort)
    yield 206, {}, half
    for coding, pack in PACKERS:
        yield 200, {"Content-Encoding": coding}, pack(whole)[:-3]
        yield sent(f"Content-Encoding: {coding}\r\n", pack(whole)[:-20])


@pytest.mark.parametrize("kind", ["robots", "page", "sitemap"])
def test_nothing_that_is_cut_off_counts_as_whole(site, kind):
    lines = [f"http://site.example/{number}" for number in range(50)]
    whole = "\n".join(["User-agent: *", *lines, "Disallow: /"] if kind == "robots" else lines).encode()
    web, path = site({}), "/robots.txt" if kind == "robots" else "/a"
    for number, answer in enumerate(cut_off_answers(whole)):
        web.routes[path] = answer
        last = crawl([Target(f"{web.url}/a", f"{web.url}/a", kind.replace("robots", "page"))], retries=0)[-1]
        expected = ["robots_unavailable"] if kind == "robots" else ["bad_response", "connection_error"]
        assert (last.outcome in expected, last.record, last.links) == (True, None, None), number
    assert ("/a" in web.paths) == (kind != "robots")


def test_a_whole_page_is_stored_in_any_compression(site):
    answers = [(200, {"Content-Encoding": coding}, pack(PAGE.encode())) for coding, pack in PACKERS]
    answers += [(200, {"Content-Encoding": "UTF-8"}, PAGE), sent("", PAGE.encode())]
    answers += [(200, {"Content-Encoding": "gzip"}, gzip.compress(PAGE.encode()) + b"\n")]
    web = site({f"/{number}": answer for number, answer in enumerate(answers)})
    _, *pages = crawl([web.url + path for path in web.routes])
    stored = [next(ArchiveIterator(io.BytesIO(page.record))).content_stream().read() for page in pages]
    assert stored == [PAGE.encode()] * len(answers)


@given(st.sampled_from(PACKERS[:-1]), st.binary(max_size=40), st.integers(1, 9000), st.data())
def test_a_compressed_body_is_whole_too_large_or_refused(packer, piece, times, data):
    (coding, pack), whole = packer, piece * times
    packed = pack(whole)
    assert decompress(packed, coding, len(whole)) == whole
    with pytest.raises(ValueError, match=r"cut off|damaged"):
        decompress(packed[: data.draw(st.integers(0, len(packed) - 1))], coding, 10**6)
    if whole:
        with pytest.raises(TooLarge):
            decompress(packed, coding, len(whole) - 1)


@pytest.mark.parametrize(("coding", "pack"), [("gzip", gzip.compress), ("zstd", zstandard.compress)])
def test_every_member_of_a_body_is_read_to_its_end(coding, pack):
    assert decompress(pack(b"one ") + pack(b"two"), coding, 99) == b"one two"
    with pytest.raises(ValueError, match="cut off"):
        decompress(pack(b"one ") + pack(b"two")[:1], coding, 99)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (b"User-agent: *\n" + b"# filler\n" * 58_251 + b"Disallow: /private", ["robots_disallowed", "fetched"]),
        (endless(b"User-agent: *\n" * 1000), ["robots_unavailable"] * 2),
        (sent("", b"User-agent: *\nDisallow: /p\nAllow: /pr"), ["robots_disallowed", "fetched"]),
    ],
    ids=["a rule across 512 KiB", "past the limit", "half a rule and no stated length"],
)
def test_a_rule_that_may_be_cut_off_allows_nothing(site, answer, expected):
    web = site({"/robots.txt": answer, "*": PAGE})
    assert outcomes(crawl([f"{web.url}/private", f"{web.url}/open"])) == expected


@pytest.mark.parametrize("login", ["http://me:hunter2@", "http://me:x/hunter2#@", "me:hunter2@", "//:a@hunter2@"])
def test_a_password_in_a_seed_or_a_redirect_is_in_no_row(site, tmp_path, login):
    web = site({})
    address = login + web.url.removeprefix("http://")
    web.routes["/a"] = redirect(address if "//" in login else f"http://{address}")
    (tmp_path / "urls.txt").write_text(f"{web.url}/a\n{address}\n")
    rows = crawl(read_seeds([str(tmp_path / "urls.txt")]))
    assert outcomes(rows) == ["bad_url", "bad_url"]
    assert "hunter2" not in repr(rows)


def test_retry_after_is_waited_for_and_a_long_one_defers_the_host(site):
    web = site({"/a": [(429, {"Retry-After": 1}, ""), PAGE], "/b": (503, {"Retry-After": 7200}, ""), "/c": PAGE})
    rows = crawl([f"{web.url}/{name}" for name in "abc"])
    assert outcomes(rows) == ["rate_limited", "fetched", "server_error", "deferred"]
    assert web.gaps[1] >= 1 and "/c" not in web.paths
    assert rows[-2].not_before > datetime.now(UTC) + timedelta(hours=1)
    later = Target(f"{web.url}/c", f"{web.url}/c", not_before=rows[-2].not_before)
    assert outcomes(crawl([later])) == ["deferred"] and len(web.log) == 4


def test_retry_after_is_a_number_or_a_date():
    assert 3000 < retry_after(formatdate(time.time() + 3600, usegmt=True)) <= 3600
    assert [retry_after(text) for text in ("12", "soon", "-5", None, "9" * 400)] == [12, 0, 0, 0, 7 * 86400]


def test_a_host_that_keeps_failing_is_left_for_a_later_run(site):
    web = site({"/robots.txt": "", "*": (500, {}, "")})
    rows = crawl([f"{web.url}/{number}" for number in range(13)], retries=0)
    assert outcomes(rows) == ["server_error"] * 10 + ["deferred"] * 3


def test_nothing_is_asked_past_the_deadline(site):
    web, rows = site({"*": PAGE}), []
    Crawler(options(), deadline=time.time() - 1).crawl([Target(f"{web.url}/a", f"{web.url}/a")], rows.extend)
    assert (outcomes(rows), web.log) == (["deferred"], [])


def test_a_long_queue_is_left_open_when_the_wave_ends(site, monkeypatch):
    monkeypatch.setattr(crawler, "WAVE_SECONDS", -1)
    web, rows = site({"*": PAGE}), []
    assert Crawler(options()).crawl([Target(f"{web.url}/a", f"{web.url}/a")], rows.extend) == 1
    assert (rows, web.log) == ([], [])


def test_loopback_is_refused_by_default(site):
    web = site({"*": PAGE})
    assert outcomes(crawl([f"{web.url}/a"], allow_private_hosts=False)) == ["private_address"]
    assert web.log == []


def test_a_redirect_to_another_host_is_left_to_its_owner_whose_guard_refuses_it(site, monkeypatch):
    inner = site({"*": PAGE})
    outer = site({"/a": redirect(f"{inner.url}/b")})
    monkeypatch.setattr(addresses, "is_public", lambda address: address == outer.host)
    hop = crawl([f"{outer.url}/a"], allow_private_hosts=False)[-1]
    assert (hop.outcome, hop.next_url) == ("redirect", f"{inner.url}/b")
    onward = Target(hop.next_url, hop.requested_url, redirects=hop.redirects)
    assert outcomes(crawl([onward], allow_private_hosts=False)) == ["private_address"]
    assert inner.log == []


def test_forgotten_urls_are_not_asked_for(site):
    web, rows = site({"/a": redirect("/gone"), "*": PAGE}), []
    targets = [Target(url, url) for url in (f"{web.url}/a", f"{web.url}/gone")]
    assert Crawler(options(), is_forgotten=lambda url: url.endswith("/gone")).crawl(targets, rows.extend) == 0
    assert (outcomes(rows), web.paths) == (["forgotten"], ["/robots.txt", "/a"])


def test_a_second_try_repeats_nothing_that_was_saved(site):
    web = site({"/b": redirect("/c"), "*": PAGE})
    urls = [f"{web.url}/{name}" for name in "abd"]
    saved = crawl(urls)[:3]
    web.log.clear()
    rows = crawl(urls, saved)
    assert web.paths == ["/c", "/d"]
    assert (rows[0].requested_url, rows[0].redirects) == (urls[1], [urls[1]])


def test_a_record_is_erased_from_an_archive_and_the_others_stay(tmp_path):
    path, files = tmp_path / "pages.warc.gz", fsspec.filesystem("file")
    records = [warc_record(name, f"http://site.example/{name}", [], name.encode() * 50) for name in "abc"]
    path.write_bytes(b"".join(records))
    assert erase_records(files, str(path), lambda url: url.endswith("/b")) == 1
    assert path.read_bytes() == records[0] + records[2]
    assert erase_records(files, str(path), lambda url: True) == 2
    assert list(tmp_path.iterdir()) == []
