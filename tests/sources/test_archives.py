import gzip
import random
import tracemalloc
import zlib
from datetime import UTC, datetime
from itertools import accumulate

import brotli
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from registra.sources.listing import list_inputs
from registra.sources.options import ReadOptions
from registra.sources.records import Record, UnreadableInput
from registra.sources.splits import Split, plan_splits, read_split

PAGE = b"<html><body><p>" + b"Words on a page. " * 20 + b"</p></body></html>"
HTML = "Content-Type: text/html"


def chunked(body):
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in (body[:30], body[30:], b""))


def offsets(parts):
    return list(accumulate(map(len, parts), initial=0))


@pytest.mark.parametrize(
    ("name", "url", "phrase", "fetched"),
    [
        ("example-bad-non-chunked.warc.gz", "http://example.com/", b"<h1>Example Domain</h1>", "2017-03-06"),
        ("example-iana.org-chunked.warc", "http://www.iana.org/", b"Internet Assigned Numbers", "2017-03-06"),
        ("example-resource.warc.gz", "http://example.com/", b"<h1>Example Domain</h1>", "2017-04-29"),
        ("example.arc.gz", "http://example.com/", b"<h1>Example Domain</h1>", "2014-02-16"),
        ("whirlwind.warc.gz", "https://an.wikipedia.org/wiki/Escopete", b"<title>Escopete", "2024-05-18"),
    ],
)
def test_real_archives_give_their_one_page(data, read, name, url, phrase, fetched):
    (page,) = read(data / "pages/formats" / name)
    assert (page.url, str(page.fetched_at.date())) == (url, fetched)
    assert phrase in page.html
    assert page.html[:9].lower() == b"<!doctype"
    assert page.html.rstrip().endswith(b"</html>")


def test_a_real_wet_file_gives_text(data, read):
    (page,) = read(data / "pages/formats/whirlwind.warc.wet.gz")
    assert (page.url, page.html, len(page.text.encode())) == ("https://an.wikipedia.org/wiki/Escopete", None, 4456)


def test_wget_s_urls_lose_their_angle_brackets(data, read):
    path = data / "pages/formats/wget.warc.gz"
    pages = read(path)
    assert len(pages) == gzip.decompress(path.read_bytes()).count(b"WARC-Type: response")
    assert pages[1].url == "https://www.cs.washington.edu/people/faculty/weld"
    assert all(page.html.lstrip().startswith(b"<") for page in pages)


def test_a_real_record_with_too_short_a_length_is_rejected(data, read, gist):
    path = data / "pages/formats/example-trunc.warc"
    third_record = len(b"WARC/1.0".join(path.read_bytes().split(b"WARC/1.0")[:3]))
    assert gist(read(path)) == [(third_record, "damaged")]


def test_a_page_has_its_offset_address_time_and_charset(write, read, response):
    request = response(b"", kind="request")
    page = response(b"<p>\xe9t\xe9", 'Content-Type: Text/HTML; charset="ISO-8859-1"', url="<https://example.org/é>")
    fetched = datetime(2024, 5, 18, 1, 58, 10, tzinfo=UTC)
    assert read(write("a.warc", request + page)) == [
        Record(
            len(request), html=b"<p>\xe9t\xe9", charset="iso-8859-1", url="https://example.org/é", fetched_at=fetched
        )
    ]


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ("Transfer-Encoding: chunked", chunked(PAGE)),
        ("Content-Encoding: gzip", gzip.compress(PAGE)),
        ("Content-Encoding: gzip\r\nTransfer-Encoding: chunked", chunked(gzip.compress(PAGE))),
        ("Content-Encoding: br", brotli.compress(PAGE)),
        ("Content-Encoding: deflate", zlib.compress(PAGE)),
        ("Content-Encoding: zstd", zstandard.compress(PAGE)),
        ("Content-Encoding: gzip\r\nTransfer-Encoding: chunked", PAGE),
        ("Content-Encoding: UTF-8", PAGE),
    ],
    ids=range(8),
)
def test_a_body_is_decoded_as_far_as_it_is_encoded(write, read, response, headers, body):
    assert read(write("a.warc", response(body, f"{HTML}\r\n{headers}")))[0].html == PAGE


def test_responses_that_are_not_pages_are_rejects(write, read, response):
    records = [
        response(PAGE, status="404 Not Found"),
        response(b"%PDF-1.4", "Content-Type: application/pdf"),
        response(b""),
        response(gzip.compress(PAGE)[:-12], f"{HTML}\r\nContent-Encoding: gzip"),
        response(chunked(PAGE)[:100], f"{HTML}\r\nTransfer-Encoding: chunked"),
        response(gzip.compress(b" " * 100_000), f"{HTML}\r\nContent-Encoding: gzip"),
        response(brotli.compress(b"<" * 100_000), f"{HTML}\r\nContent-Encoding: br"),
        response(PAGE * 20),
        response(PAGE, "Server: without a content type"),
    ]
    *rejects, page = read(write("a.warc", b"".join(records)), max_record_bytes=2000)
    assert [reject.reason for reject in rejects] == [
        *("http_status", "not_html", "no_text", "damaged", "damaged"),
        *["too_large"] * 3,
    ]
    assert [outcome.position for outcome in (*rejects, page)] == offsets(records)[:-1]
    assert page.html == PAGE
    assert (rejects[0].detail, rejects[0].url) == ("status 404", "https://example.org/")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_cut_anywhere_in_the_last_record_is_reported(write, read, gist, response, pack):
    record = pack(response(PAGE))
    harmless = 4 if pack is bytes else 0  # the blank lines that follow a whole record
    for kept in [*range(1, len(record) - harmless, 7), len(record) - harmless - 1]:
        found = gist(read(write("a.warc", record * 2 + record[:kept])))
        assert found == [(0, PAGE), (len(record), PAGE), (2 * len(record), "truncated")], kept


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("target", [300, 1 << 30])
@pytest.mark.parametrize(
    "damage", [lambda r: r[:-60], lambda r: r[:40], lambda r: b"\0" * 50 + r[50:], lambda r: b"junk"]
)
def test_records_after_damage_are_kept(write, read, gist, response, pack, damage, target):
    sound = pack(response(PAGE))
    parts = [sound, damage(sound), sound, sound]
    expected = list(zip(offsets(parts), [PAGE, "damaged", PAGE, PAGE], strict=False))
    assert gist(read(write("a.warc", b"".join(parts)), target)) == expected


def test_a_wrong_checksum_condemns_its_record(write, read, gist, response):
    sound = gzip.compress(response(PAGE), compresslevel=0)
    found = gist(read(write("a.warc", sound + sound.replace(b"Words", b"Wards", 1) + sound)))
    assert found == [(0, PAGE), (len(sound), "damaged"), (2 * len(sound), PAGE)]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_archive_inside_a_record_is_not_read_as_records(write, read, response, pack):
    noise = random.Random(0)
    inner = b"".join(pack(response(noise.randbytes(2000))) for _ in range(100))
    records = [response(PAGE), response(inner, "Content-Type: application/warc"), response(PAGE)]
    path = write("a.warc", b"".join(map(pack, records)))
    assert [getattr(outcome, "reason", "page") for outcome in read(path, 20_000)] == ["page", "not_html", "page"]


@pytest.mark.parametrize("suffix", [".gz", ".zst", ".bz2", ".xz"])
def test_an_archive_compressed_as_a_whole_has_the_offsets_of_the_plain_one(write, read, response, suffix):
    content = b"".join(response(PAGE + b"%d" % number) for number in range(20))
    assert read(write(f"a.warc{suffix}", content), 100) == read(write("a.warc", content))


def test_a_large_archive_is_cut_without_being_copied(write, response, tmp_path):
    (file,) = list_inputs([write("a.warc.gz", gzip.compress(response(PAGE)) * 100, as_is=True)])
    splits = plan_splits(file, file.size // 4, str(tmp_path), ReadOptions())
    assert [len(list(read_split(split, ReadOptions()))) for split in splits] == [25] * 4
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("content", [b"<html>Access denied</html>", b"\x1f\x8b\x08" + b"x" * 300])
@pytest.mark.parametrize("target", [10, 1000])
def test_a_file_that_is_no_archive_is_unreadable(write, read, content, target):
    with pytest.raises(UnreadableInput, match=r"a\.warc\.gz, byte 0"):
        read(write("a.warc.gz", content, as_is=True), target)


def test_memory_stays_flat_over_many_archives(write, response):
    (file,) = list_inputs([write("a.warc", gzip.compress(response(PAGE * 300)) * 40)])
    tracemalloc.start()
    pages = sum(1 for _ in range(25) for _ in read_split(Split(file, file.size), ReadOptions()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert pages == 1000
    assert peak < 5_000_000  # of 110 MB read


@given(
    bodies=st.lists(st.binary(max_size=300), min_size=3, max_size=12),
    edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 80), st.binary(max_size=8)), max_size=4),
    layout=st.sampled_from(["plain", "members", "whole"]),
    target=st.integers(50, 1500),
)
def test_damaged_archives_give_the_same_however_they_are_split(write, read, response, bodies, edits, layout, target):
    records = [response(b"<p>" + body) for body in bodies]
    records = [gzip.compress(record, mtime=0) for record in records] if layout == "members" else records
    rest = bytearray(b"".join(records[2:]))
    for place, removed, added in edits:
        start = int(place * len(rest))
        rest[start : start + removed] = added
    path = write("a.warc.gz" if layout == "whole" else "a.warc", records[0] + records[1] + rest)
    whole = read(path)
    assert read(path, target) == whole
    assert len(whole) >= 2
    assert edits or [page.html for page in whole] == [b"<p>" + body for body in bodies]
