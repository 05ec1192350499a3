"""`forget` finds a text by the address or the name that its owner knows."""

import json

import pyarrow.parquet as pq

from registra.lake.store import Lake
from registra.lake.tables.texts import DOCUMENTS

POSTS = """url,author,text
https://social.example/Ana_Zed/status/1,ana_zed,Erase my first post.
https://social.example/Ana_Zed/status/2,ana_zed,Keep my second post.
https://social.example/Ana_Zed/status/3,ana_zed,
,bo_zed,
,cy_zed,
"""
PAGE = "<article><p>%s this page about the old mill, which stood by the river for three hundred years.</p></article>"
COMMENT = {"id": "c1", "author": "di_zed", "body": "Erase my comment.", "subreddit": "tea", "link_id": "t3_p1"}
# Its later version has lost its author.
EDITED = [COMMENT | {"id": "c2", "author": name, "body": f"Erase {name[0]}."} for name in ("ed_zed", "[deleted]")]


def test_what_is_forgotten_by_its_known_address_goes_and_stays_out(spark, site, registra, tmp_path, monkeypatch):
    monkeypatch.setenv("REGISTRA_PSEUDONYM_KEY", "a secret that is long enough")
    web = site({"/old": (301, {"Location": "/new"}, ""), "/new": PAGE % "Erase", "/other": PAGE % "Keep"})
    lake, posts, dump = Lake(tmp_path / "lake"), tmp_path / "posts.csv", tmp_path / "comments.jsonl"
    settings = [
        "crawl.allow_private_hosts=true",
        "crawl.delay=0",
        "crawl.revisit_days=0",
        "models.formality=none",
        "models.quality=none",
        "models.style=none",
        "models.registers=none",
    ]
    settings += ["duplicates.enabled=false"]

    def command(*arguments):
        outcome = registra(*arguments, "--lake", lake.uri, *(f"--set={value}" for value in settings))
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    def collect(line_end, *paths):
        posts.write_text(POSTS + line_end)
        dump.write_text("\n".join(map(json.dumps, [COMMENT] if line_end else [COMMENT, *EDITED])) + line_end)
        command("crawl", *(web.url + path for path in paths))
        return command("run", posts, dump)

    collect("", "/old", "/other")
    assert (lake.count("documents"), lake.count("rejects")) == (7, 3)
    # As release 0.2.0 stored a row whose column of authors it did not know.
    signed = {"doc_id": "old", "key": "old", "text": "Erase mine.", "metadata": {"author_name": "Bo_zed"}}
    lake.append_rows(DOCUMENTS, [signed])
    urls = [f"{web.url}/old", "https://www.reddit.com/r/tea/comments/p1/green/c1/"]
    urls += [f"https://social.example/{path}" for path in ("ana_zed/status/1", "Ana_Zed/status/3")]
    deleted = command("forget", "--author=Bo_Zed", "--author=ed_zed", *(f"--url={url}" for url in urls))["deleted"]
    assert (deleted["documents"], deleted["rejects"]) == (6, 2)
    for file in (tmp_path / "lake").glob("*/*.parquet"):
        assert "Erase" not in str(pq.read_table(file).to_pydict()), file

    web.log.clear()
    assert collect("\n", "/old", "/new")["new"]["forgotten"] == 4
    assert web.paths == []
    assert ["Keep" in row["text"] for row in lake.rows("documents")] == [True, True]
    assert lake.count("rejects") == 1
