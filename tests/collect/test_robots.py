import gzip

import pytest

from registra.collect.attempts import Fetch, Target
from registra.collect.client import user_agent
from registra.collect.robots import Rules, forbids_indexing, robots_text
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
        ("registra/0.1: noindex", True),
        ("unavailable_after: Friday, 25-Jun-60 15:00:00 GMT, noindex", True),
        ("otherbot: nofollow, noindex", False),
        ("nofollow", False),
    ],
)
def test_noindex_in_a_header(header, forbidden):
    assert forbids_indexing([header], b"") is forbidden


def allows(robots_txt, path):
    source = Fetch.of(Target("http://site.example/robots.txt", "", "robots"))
    source.robots_txt = robots_text(robots_txt)
    return Rules.of(source).refusal(f"http://site.example{path}") is None


OURS = ["Registra/0.1", "REGISTRA/9 # why", "registra*", "Other, Registra", user_agent("https://lab.example/#bot")]


@pytest.mark.parametrize("agent", [*OURS, "Reg", "Registrar", "Registra-News/1", "Other/Registra"])
def test_a_group_is_ours_if_it_has_our_name_with_any_version(agent):
    rules = f"User-agent: *\nDisallow: /all\n\nUser-agent: {agent}\nDisallow: /named".encode()
    assert (allows(rules, "/all"), allows(rules, "/named")) == (agent in OURS, agent not in OURS)


def test_groups_for_several_of_our_versions_are_joined():
    rules = b"User-agent: Registra/0.1\nDisallow: /a\nUser-agent: Registra\nDisallow: /b"
    assert [allows(rules, path) for path in ("/a", "/b", "/c")] == [False, False, True]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize(("mark", "end"), [("", "\n"), ("\ufeff", "\r\n"), ("\ufeff\ufeff", "\r")])
def test_rules_hold_in_any_unicode_encoding(encoding, mark, end):
    rules = f"{mark}User-agent: *{end}Disallow: /été{end}".encode(encoding)
    assert (allows(rules, "/%C3%A9t%C3%A9"), allows(rules, "/hiver")) == (False, True)
    assert forbids_indexing([], f"{mark}<meta name=robots content=noindex>".encode(encoding))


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
