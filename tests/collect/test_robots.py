import gzip

import pytest

from registra.collect.robots import forbids_indexing, robots_text
from registra.collect.sitemaps import Sitemap, read_sitemap


@pytest.mark.parametrize(
    ("html", "forbidden"),
    [
        (b'<meta name="robots" content="noindex, follow">', True),
        (b"<META CONTENT=NONE NAME=ROBOTS>", True),
        (b"<meta name='registra' content='nofollow noindex'/>", True),
        (b'<meta name="robots" content="index, max-image-preview:none">', False),
        (b'<meta name="googlebot" content="noindex">', False),
        (b'<!-- <meta name="robots" content="noindex"> -->', False),
        (b"<script>add('<meta name=robots content=noindex>')</script>", False),
        (b'<meta name="description" content="How noindex works"><p>noindex', False),
    ],
)
def test_noindex_in_a_meta_tag(html, forbidden):
    assert forbids_indexing([], html) is forbidden


@pytest.mark.parametrize(
    ("header", "forbidden"),
    [
        ("noarchive, NOINDEX", True),
        ("Registra: noindex", True),
        ("unavailable_after: Friday, 25-Jun-60 15:00:00 GMT, noindex", True),
        ("otherbot: nofollow, noindex", False),
        ("nofollow", False),
    ],
)
def test_noindex_in_a_header(header, forbidden):
    assert forbids_indexing([header], b"") is forbidden


def test_a_long_robots_txt_is_cut_between_lines():
    text = robots_text(b"\xef\xbb\xbfUser-agent: *\n" + b"Allow: /only/this/page\n" * 30_000)
    assert set(text.splitlines()) == {"User-agent: *", "Allow: /only/this/page"}
    assert 500 * 1024 <= len(text) <= 512 * 1024


URLSET = b"""
<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="urn:images">
<url><loc> http://site.example/a?x=1&amp;y=2 </loc><image:image><image:loc>http://site.example/a.png</image:loc>
</image:image></url><url><loc><![CDATA[http://site.example/b]]></loc></url><url><loc>mailto:x</loc></url></urlset>"""


@pytest.mark.parametrize(
    "content",
    [URLSET, gzip.compress(URLSET), b"\xef\xbb\xbfhttp://site.example/a?x=1&y=2\r\n\r\nhttp://site.example/b"],
)
def test_a_sitemap_lists_its_pages(content):
    assert read_sitemap(content) == Sitemap(["http://site.example/a?x=1&y=2", "http://site.example/b"], [])


def test_a_sitemap_cannot_read_local_files(tmp_path):
    (tmp_path / "note").write_text("http://site.example/note")
    entity = f'<!DOCTYPE urlset [<!ENTITY e SYSTEM "{(tmp_path / "note").as_uri()}">]>'
    assert read_sitemap(f"{entity}<urlset><url><loc>&e;</loc></url></urlset>".encode()).pages == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<html></html>", "starts with <html>"),
        (b"", "not well-formed"),
        (gzip.compress(URLSET)[:-20], "damaged"),
        (gzip.compress(b" " * 2**20) * 60, "50 MiB"),
    ],
    ids=["page", "empty", "cut", "bomb"],
)
def test_what_is_no_sitemap_is_refused_with_the_cause(content, cause):
    with pytest.raises(ValueError, match=cause):
        read_sitemap(content)
