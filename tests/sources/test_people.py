"""People become pseudonyms, and all else stays as it was written. The rows are model-written."""

import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from registra.sources.mentions import replace_mentions
from registra.sources.pseudonyms import PSEUDONYM, Pseudonyms

PSEUDONYMS = Pseudonyms(b"k" * 32)
ANA, BO = PSEUDONYMS.of("ana_zed"), PSEUDONYMS.of("bo_zed")
CARD = '<span class="h-card"><a href="https://toot.example/@%s" class="mention">@<span>%s</span></a></span> hi'
# Every personal value has `zed` or 9090 in it.
ROWS = {
    "twitter 1": {
        "full_text": "RT @bo_zed: low tide",
        "user": {"screen_name": "Ana_Zed", "name": "Ana Zed"},
        "in_reply_to_screen_name": "cy_zed",
        "in_reply_to_user_id": 9090,
        "entities": {"user_mentions": [{"screen_name": "bo_zed", "name": "Bo Zed", "id": 90901, "indices": [3, 10]}]},
        "retweeted_status": {
            "full_text": "low tide, @di_zed",
            "user": {"name": "Bo Zed", "description": "I am Zed", "profile_image_url_https": "https://i.example/9090"},
            "quoted_status": {"url": "https://twitter.com/ed_zed/status/5"},
        },
    },
    "twitter 2": {
        "text": "@bo_zed low tide",
        "author_id": "9090",
        "includes": {"users": [{"id": "9090", "username": "ana_zed", "name": "Ana Zed"}]},
        "entities": {"mentions": [{"start": 0, "username": "bo_zed", "id": "90901"}]},
    },
    "twitter without authors": {"tweet_id": 4, "text": "@bo_zed low tide"},
    "mastodon": {
        "uri": "https://toot.example/users/ana_zed/statuses/7",
        "content": CARD % ("bo_zed", "bo_zed"),
        "account": {"acct": "ana_zed@toot.example", "username": "ana_zed", "avatar": "https://i.example/9090.png"},
        "mentions": [{"acct": "bo_zed@far.example", "username": "bo_zed", "url": "https://far.example/@bo_zed"}],
        "reblog": {"account": {"display_name": "Cy Zed", "note": "Zed here", "fields": [{"value": "zed.example"}]}},
        "in_reply_to_account_id": "9090",
    },
    "bluesky": {
        "uri": "at://did:plc:zed1/app.bsky.feed.post/3k",
        "text": "@bo-zed.bsky.social see https://bsky.app/profile/cy.zed.example/post/3k",
        "author": {"did": "did:plc:zed1", "handle": "ana.zed.example", "displayName": "Ana Zed"},
        "reply": {"parent": {"uri": "at://did:plc:zed2/app.bsky.feed.post/3j"}},
    },
    "discord": {"content": "<@!90901> hi", "author": {"name": "ana_zed"}, "mentions": [{"nickname": "Zed"}]},
    "slack": {"text": "<@U9090|bo_zed> hi", "user": "U90901", "user_profile": {"real_name": "Ana Zed"}},
    "youtube": {
        "text": "nice",
        "authorDisplayName": "@ana_zed",
        "authorChannelUrl": "https://video.example/channel/9090",
        "authorChannelId": {"value": "UC9090"},
    },
    "survey": {"Comment": "fine", "Respondent Name": "Ana Zed", "Email Address": "a@zed.example", "Last name": "Zed"},
    "form": {"Comment": "fine", "Name": "Ana Zed", "Work e-mail": "a@zed.example", "note": "Ana Zed will call"},
    "panel": {"text": "fine", "RecipientEmail": "a@zed.example", "RecipientFirstName": "Zed", "IPAddress": "9090"},
    "numbered questions": {"text": "fine", "Q7": "a@zed.example"},
    "french form": {"texte": "bien", "Nom": "Zed", "Adresse e-mail": "a@zed.example"},
    "german form": {"text": "gut", "Benutzername": "ana_zed", "Name": "Ana Zed", "E-Mail-Adresse": "a@zed.example"},
    "telegram": {"text": "hi", "from": "Ana Zed", "from_id": "user9090"},
    "hacker news": {"text": "hi", "by": "ana_zed"},
    "magazine": {"text": "fine", "byline": "Ana Zed", "writer": "Bo Zed"},
    "mail": {"body": "fine", "from": "Ana <a@zed.example>", "to": ["b@zed.example"]},
    "news": {"text": "fine", "author": "Ana Zéd", "url": "https://news.example/by/ana-zéd/1?by=Ana%20Z%C3%A9d"},
    "html": {"html": CARD % ("bo_zed", "bo_zed"), "author": "ana_zed"},
    "reject": {"text": "", "author": "ana_zed", "url": "https://toot.example/ana_zed/7"},
}


def as_csv(row, spell):
    cells = [cell if isinstance(cell, str) else spell(cell) for cell in row.values()]
    csv.writer(buffer := io.StringIO()).writerows([row, cells])
    return buffer.getvalue()


def as_parquet(row):
    pq.write_table(pa.Table.from_pylist([row]), buffer := io.BytesIO())
    return buffer.getvalue()


SAVED = {
    "a.jsonl": json.dumps,
    "a.parquet": as_parquet,
    "json.csv": lambda row: as_csv(row, json.dumps),
    "pandas.csv": lambda row: as_csv(row, repr),
}


def marked(text, **options):
    return replace_mentions(text, "<{}>".format, **options)


@pytest.mark.parametrize("name", SAVED)
@pytest.mark.parametrize("kind", ROWS)
def test_nobody_is_named_at_any_depth(write, read, kind, name):
    (outcome,) = read(write(name, SAVED[name](ROWS[kind])))
    stored = repr(outcome).lower()
    assert PSEUDONYM.search(stored)
    assert [mark for mark in ("zed", "zéd", "z%c3", "9090") if mark in PSEUDONYM.sub("", stored)] == []
    assert hasattr(outcome, "reason") == (kind == "reject")


def test_one_person_has_one_pseudonym_as_author_in_a_mention_and_in_an_address(write, read):
    toot, tweet = read(write("a.jsonl", "\n".join(json.dumps(ROWS[kind]) for kind in ("mastodon", "twitter 1"))))
    assert (toot.author, tweet.author, toot.url) == (ANA, ANA, f"https://toot.example/users/{ANA}/statuses/7")
    assert (toot.text, tweet.text) == (CARD % (BO, BO), f"RT @{BO}: low tide")
    assert json.loads(toot.metadata["mentions"])[0]["url"] == f"https://far.example/@{BO}"


def test_a_number_stands_for_the_profile_that_the_row_gives(write, read):
    chat = {"content": "<@42> hi", "author": "ana_zed", "mentions": [{"id": "42", "username": "bo_zed"}]}
    tweet, message = read(write("a.jsonl", "\n".join(map(json.dumps, [ROWS["twitter 2"], chat]))))
    assert (tweet.author, message.text) == (ANA, f"<@{BO}> hi")


def test_a_pseudonym_keeps_the_value_that_lakes_hold():
    assert ANA == "user_7e390d93c777f915"


def test_a_row_without_an_author_column_still_has_an_author(write, read):
    (record,) = read(write("a.csv", "author_email,author_name,text\na@zed.example,ana_zed,Hello\n"))
    assert (record.author, record.metadata["author_name"]) == (ANA, ANA)


def test_what_is_not_about_a_person_stays(write, read):
    things = {
        "product_name": "Kettle",
        "file_name": "icon@2x.png",
        "name": "Tea",
        "user_rating": "4",
        "user_agent": "Lynx",
        "from": "fr",
        "to": "nl",
        "account": "Savings",
        "splash_screen": "blue",
        "is_author": "yes",
        "users": "3",
        "in_reply_to_status_id": "12",
        "place": '{"name": "Ghent","full_name": "Ghent, Belgium"}',
        "entities": '{"hashtags": [{"name": "tide"}]}',
    }
    (record,) = read(write("a.csv", as_csv({"text": "Hello", "author": "ana_zed"} | things, str)))
    assert record.metadata == things


@pytest.mark.parametrize(
    "text",
    [
        "menu/kaart, you/me, jan@example.org, 田中@example.jp, 5 @ 3 euro, r/Utrecht, see you @5pm or @noon",
        "Die Trommel schafft 1400 U/min, also 1400 u/min; Insulin in U/ml, 50 u/mol",
        "GET /user/profile, /home/u/files, /u/local/bin, node_modules/@scope/kit, npm i @types/node, icon@2x.png",
        "Add @classmethod, @Override or @pytest.fixture, and @import or @font-face at the top",
        "Write `@retry` or <code>@retry u/name</code>\n```python\n@retry\n```\n\n    @retry\n",
        "Put @Data and @RestController on the class, and @JsonIgnore or @GetMapping on the method",
        "@retry(3)\n@timed\n@logged\ndef main(): ...",
        "楼下@老张说的没错明天再去看看",
        "https://x.com/search?q=tide https://fedex.com/track https://maps.example/place/@51.05,3.72",
    ],
)
def test_what_only_looks_like_a_mention_stays(text):
    assert marked(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@hana駅で待ってます", "@<hana>駅で待ってます"),
        ("ありがとう@hana、@min님 안녕", "ありがとう@<hana>、@<min>님 안녕"),
        ("回复@小李同学:好的", "回复@<小李同学>:好的"),
        ("cc @bo/@Cy.Thanks, @di@toot.example (@ed.k)", "cc @<bo>/@<Cy>.Thanks, @<di>@toot.example (@<ed.k>)"),
        (r"U/bo_zed and /u/cy\_zed: [her](/user/dina)", "U/<bo_zed> and /u/<cy_zed>: [her](/user/<dina>)"),
        ("@zoe\u0301 hi", "@<zoe\u0301> hi"),
        ("don`t ask @bo, it`s late", "don`t ask @<bo>, it`s late"),
    ],
)
def test_a_mention_is_only_its_name(text, expected):
    assert marked(text) == expected


def test_the_row_s_own_fields_settle_a_doubt():
    assert marked("@media 楼下@老张说的没错", listed={"media", "老张"}) == "@<media> 楼下@<老张>说的没错"


def test_on_reddit_a_capitalised_word_inside_a_line_is_no_mention():
    assert marked("@Hana駅で @Retry, says @bo_zed", on_reddit=True) == "@<Hana>駅で @Retry, says @<bo_zed>"


WORDS = st.sampled_from(["tide", "駅で", "a@b.example", "3 U/min", "`@x`", "/usr/u/x", "@ 5", "@media", "\n", "。"])


@given(st.lists(WORDS).map(" ".join) | st.text(st.characters(exclude_characters="@＠/:")))
def test_a_text_without_a_mention_is_unchanged(text):
    assert marked(text) == text


@given(st.lists(WORDS | st.sampled_from(["@", "u/", "`", "bo", "<", ">", "x.com/", "\\_", " "])).map("".join))
def test_nothing_but_names_is_ever_rewritten(text):
    assert replace_mentions(text, str).replace("\\", "") == text.replace("\\", "")


@given(name=st.from_regex(r"[a-zé][a-z_]{2,8}( [a-z]{2,5})?", fullmatch=True), shape=st.sampled_from("/~="))
def test_a_stored_address_can_be_read_back_by_who_knows_it(write, read, name, shape):
    url = f"https://site.example/0{shape}{name.replace(' ', '-')}/7"
    (record,) = read(write("a.jsonl", json.dumps({"text": "a", "author": name, "url": url})))
    assert record.url == f"https://site.example/0{shape}{record.author}/7"
    assert record.url.replace(record.author, PSEUDONYMS.names_in(url)[record.author]) == url
