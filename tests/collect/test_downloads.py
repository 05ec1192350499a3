import json

import pytest

from registra.collect import downloads

CONTENT = bytes(range(256)) * 1200
WIKTIONARY = "/kaikki.org/frwiktionary/raw-wiktextract-data.jsonl.gz"
BINARY = {"Content-Type": "application/octet-stream"}


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(downloads, "MAX_PAUSE", 0)


def served(content, etag='"1"', cut=None):
    def answer(request):
        resumed = "Range" in request.headers and request.headers["If-Range"] == etag
        start = int(request.headers["Range"][6:-1]) if resumed else 0
        span = {"Content-Range": f"bytes {start}-{len(content) - 1}/{len(content)}"} if resumed else {}
        headers = {**BINARY, **span, "ETag": etag, "Content-Length": len(content) - start}
        request.answer(206 if resumed else 200, headers, content[start:cut])

    return answer


def test_a_broken_download_resumes_where_it_stopped_and_is_not_repeated(site, registra, tmp_path):
    mirror = site({WIKTIONARY: [served(CONTENT, cut=2**17), (503, {}, ""), served(CONTENT)]})
    for _ in range(2):
        outcome = registra("fetch", "wiktionary", "--output", tmp_path, "--mirror", mirror.url)
        assert json.loads(outcome.out) == {"path": str(tmp_path / "french/wiktionary.jsonl.gz"), "size": len(CONTENT)}
    assert (tmp_path / "french/wiktionary.jsonl.gz").read_bytes() == CONTENT
    assert [asked.headers.get("Range") for asked in mirror.log] == [None, "bytes=131072-", "bytes=131072-"]


def test_a_file_that_changed_between_runs_starts_over(site, registra, tmp_path):
    mirror = site({WIKTIONARY: [served(CONTENT, cut=2**17), (503, {}, "")]})
    arguments = ("fetch", "wiktionary", "--output", tmp_path, "--mirror", mirror.url)
    failed = registra(*arguments)
    assert failed.status == 1 and "HTTP 503; run again to resume" in failed.err
    assert not (tmp_path / "french/wiktionary.jsonl.gz").exists()
    mirror.routes[WIKTIONARY] = served(CONTENT[::-1], etag='"2"')
    assert registra(*arguments).status == 0
    assert (tmp_path / "french/wiktionary.jsonl.gz").read_bytes() == CONTENT[::-1]


def test_a_subreddit_is_found_through_the_index_of_folders(site, registra, tmp_path):
    home = "/zissou.infosci.cornell.edu/convokit/datasets/subreddit-corpus"
    mirror = site(
        {
            f"{home}/subreddit-groupings.txt": (200, BINARY, "A~-~Cat\nCats~-~Dog\nDogs~-~zoo\n"),
            f"{home}/corpus-zipped/Cats~-~Dog/Cornell.corpus.zip": served(b"PK"),
        }
    )
    assert registra("fetch", "subreddit:Cornell", "--output", tmp_path, "--mirror", mirror.url).status == 0
    assert (tmp_path / "style/Cornell.corpus.zip").read_bytes() == b"PK"


def test_a_missing_file_or_a_web_page_fails_the_command_but_not_the_other_files(site, registra, tmp_path):
    home = "/raw.githubusercontent.com/TurkuNLP/FinCORE/HEAD/data"
    mirror = site({f"{home}/dev.tsv": "<p>Please sign in", f"{home}/test.tsv": served(b"NA\ttext\n")})
    outcome = registra("fetch", "fincore", "--output", tmp_path, "--mirror", mirror.url)
    assert outcome.status == 1 and "train.tsv: HTTP 404" in outcome.err and "a web page" in outcome.err
    assert [path.name for path in tmp_path.rglob("*.tsv")] == ["test.tsv"]


@pytest.mark.parametrize("name", ["cor", "subreddit:../x", "muse:english"])
def test_an_unknown_name_stops_before_any_download(site, registra, tmp_path, name):
    mirror = site({})
    outcome = registra("fetch", "stel", name, "--output", tmp_path, "--mirror", mirror.url)
    assert (outcome.status, mirror.log) == (2, []) and "choose from wiktionary" in outcome.err
