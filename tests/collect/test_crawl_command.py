"""`registra crawl` on Spark, from a URL list through to `documents`."""

import gzip
import json
import random
import threading
from collections import Counter
from itertools import pairwise

import pytest

from registra.collect.seeds import read_seeds
from registra.errors import UsageError
from registra.lake.store import Lake
from registra.lake.tables.records import FORGOTTEN
from registra.pipelines.collect import crawl as pipeline
from registra.pipelines.job import open_job
from registra.settings import load_settings
from registra.text.forgetting import url_digest

WORDS = "river garden window market winter letter morning bridge teacher harbour forest kitchen village story".split()  # noqa: SIM905
LOCAL = ["crawl.allow_private_hosts=true", "crawl.backoff=0", "crawl.delay=0.05", "crawl.timeout=600"]
LOCAL += ["duplicates.enabled=false"]


def article(name):
    chance = random.Random(name)
    sentences = ("The {} by the {} was older than the {} of our {}.".format(*chance.sample(WORDS, 4)) for _ in range(9))
    return f"<html><body><article><p>This is page {name}. {' '.join(sentences)}</p></article></body></html>"


def versioned(name):
    def answer(request):
        unchanged = request.headers["If-None-Match"] == f'"{name}"'
        return (304, {}, "") if unchanged else (200, {"ETag": f'"{name}"'}, article(name))

    return answer


def crawl(registra, lake, *sources, settings=()):
    outcome = registra("crawl", *sources, "--lake", lake, *(f"--set={value}" for value in [*LOCAL, *settings]))
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


def test_a_crawl_its_revisit_and_forgetting(spark, site, registra, tmp_path):
    rules = "User-agent: *\nDisallow: /private\nCrawl-delay: 0.1"
    new = site({"/robots.txt": rules, "/same": versioned("same"), "/news": versioned("v1"), "/moved": versioned("m")})
    old = site({"*": lambda request: (301, {"Location": f"{new.url}{request.path}"}, "")})
    new.routes |= {"/down": (503, {}, ""), "/ping": (302, {"Location": f"{old.url}/ping"}, "")}
    urls = [f"{new.url}/{name}" for name in ("same", "news", "private", "down", "same#again")]
    urls += [f"{old.url}/moved", f"{old.url}/private", f"{old.url}/ping", "mailto:someone"]
    (listing := tmp_path / "urls.txt").write_text("\n".join(urls))
    lake = Lake(tmp_path / "lake")

    first = crawl(registra, lake.uri, listing, settings=["ingest.format=csv"])
    expected = {"fetched": 3, "robots_disallowed": 2, "server_error": 1, "redirect_loop": 1, "bad_url": 1}
    assert first["outcomes"] == expected
    documents = lake.rows("documents")
    assert {row["url"] for row in documents} == {f"{new.url}/{name}" for name in ("same", "news", "moved")}
    assert {row["key"] for row in lake.rows("fetches")} - {None} == {row["key"] for row in documents}
    assert "/private" not in new.paths + old.paths
    assert min(new.gaps + old.gaps) >= 0.1, "the delay holds across redirects, those of robots.txt too"
    assert sum(row["seconds"] is not None for row in lake.rows("fetches")) == len(new.log) + len(old.log)

    new.log.clear()
    new.routes["/news"] = versioned("v2")
    listing.write_text("\n".join(urls[:2]))
    assert crawl(registra, lake.uri, listing)["outcomes"] == {} and new.log == []
    again = crawl(registra, lake.uri, listing, settings=["crawl.revisit_days=0"])
    assert again["outcomes"] == {"fetched": 1, "not_modified": 1}
    before, after = sorted(lake.rows("documents", url=urls[1]), key=lambda row: row["fetched_at"])
    assert "page v2" in after["text"] and (before["superseded_by"], after["superseded_by"]) == (after["doc_id"], None)

    lake.append_rows(FORGOTTEN, [{"digest": url_digest(urls[1])}])
    with open_job("forget", load_settings(lake=lake.uri)) as job:
        pipeline.erase_collected(job)
    stored = b"".join(gzip.decompress(path.read_bytes()) for path in (tmp_path / "lake/archives").iterdir())
    assert b"page same" in stored and b"page m." in stored and b"/news" not in stored
    assert "/news" not in str(lake.rows("fetches"))


def test_a_killed_crawl_of_sitemaps_repeats_only_what_was_in_flight(spark, site, tmp_path):
    release = threading.Event()
    web = site({"*": lambda request: article(request.path)})
    pages = "".join(f"<url><loc>{web.url}/{number}</loc></url>" for number in range(6))
    web.routes |= {
        "/robots.txt": "",
        "/sitemap.xml": f"<sitemapindex><sitemap><loc>{web.url}/part</loc></sitemap></sitemapindex>",
        "/part": gzip.compress(f"<urlset>{pages}</urlset>".encode()),
    }
    settings = load_settings(overrides=LOCAL, lake=str(tmp_path))

    def page(request):
        if len(web.log) == 7:
            while pipeline._next_wave(Lake(tmp_path)).journal("saved").count() < 3:
                release.wait(0.05)
            spark.sparkContext.cancelAllJobs()
            release.wait(600)
        return article(request.path)

    web.routes["*"] = page
    with pytest.raises(Exception, match="cancel"), open_job("crawl", settings) as job:
        pipeline.fetch_pages(job, read_seeds([f"{web.url}/sitemap.xml"]))
    in_flight = web.paths[-1]
    with open_job("crawl", settings) as job:
        assert pipeline.fetch_pages(job, {f"{web.url}/{number}": "page" for number in range(6)}) == {"fetched": 3}
    assert [path for path, times in Counter(web.paths[3:]).items() if times > 1] == [in_flight]
    assert len(Lake(tmp_path).rows("fetches", kind="page", outcome="fetched")) == 6
    assert not (tmp_path / "_journals/crawl").exists()


def test_seeds_are_read_as_people_write_them(tmp_path):
    sheet = (
        "Pages\r\nName;URL\r\nA;HTTP://Site.example/a#top\r\n;\r\nB;site.example/sitemap.xml\r\nC;ftp://me:pw@x/\r\n"
    )
    (tmp_path / "urls.csv").write_text(sheet, "utf-8-sig", newline="")
    (tmp_path / "map.xml").write_text("<urlset><url><loc>http://site.example/b</loc></url></urlset>")
    assert read_seeds([str(tmp_path / "urls.csv"), str(tmp_path / "map.xml")]) == {
        "http://site.example/a": "page",
        "https://site.example/sitemap.xml": "sitemap",
        "ftp://...@x/": "page",
        "http://site.example/b": "page",
    }
    (tmp_path / "notes.txt").write_text("buy milk\n")
    with pytest.raises(UsageError, match="holds no http or https URL"):
        read_seeds([str(tmp_path / "notes.txt")])


def test_only_what_is_named_like_a_sitemap_is_read_as_one(tmp_path):
    kinds = {
        "wiki/Sitemaps": "page",
        "wiki/Pom.xml": "page",
        "sitemap": "sitemap",
        "wp-sitemap-1.xml.gz?a=/b": "sitemap",
    }
    (tmp_path / "urls.txt").write_text("\n".join(f"http://site.example/{path}" for path in kinds))
    seeds = read_seeds([str(tmp_path / "urls.txt"), "http://site.example/map.xml"])
    assert list(seeds.values()) == [*kinds.values(), "sitemap"]


def test_a_crawl_without_sources_or_hits_says_what_to_do(registra, tmp_path):
    outcome = registra("crawl", "--lake", tmp_path)
    assert outcome.status == 2 and "registra search" in outcome.err


def test_a_sitemap_past_the_limit_of_nesting_fails_the_crawl(registra, spark, site, tmp_path):
    web = site({"/robots.txt": ""})
    names = ["sitemap.xml", "second", "third", "fourth"]
    for name, inner in pairwise(names):
        listed = "".join(f"<sitemap><loc>{web.url}/{each}</loc></sitemap>" for each in (inner, names[0]))
        web.routes[f"/{name}"] = f"<sitemapindex>{listed}</sitemapindex>"
    outcome = registra("crawl", f"{web.url}/sitemap.xml", "--lake", tmp_path, *(f"--set={each}" for each in LOCAL))
    assert outcome.status == 1 and "1 sitemaps lie over 3 levels deep" in outcome.err
