import json
import re
import stat
import zipfile
from collections import Counter
from datetime import UTC, datetime

import pytest
import zstandard

from registra.errors import UsageError
from registra.sources.listing import list_inputs
from registra.sources.options import IngestOptions, RedditOptions
from registra.sources.pseudonyms import key_check, key_file, pseudonym_key
from registra.sources.records import Record, UnreadableInput
from registra.sources.reddit import looks_like_bot
from registra.sources.splits import read_options

COMMENT = {"id": "c1", "author": "Jan_Smit", "body": "Hoi", "subreddit": "Utrecht", "link_id": "t3_p1"}
NEW_YEAR = datetime(2020, 1, 1, tzinfo=UTC)


@pytest.fixture
def dump(write):
    return lambda *changes: write("RC_2020-01.zst", "\n".join(json.dumps(COMMENT | change) for change in changes))


@pytest.mark.parametrize(
    "spelling",
    [
        {"created_utc": 1577836800, "body": "> a & b"},
        {"created_utc": "1577836800", "body": "&gt; a &amp; b", "id": "t1_c1", "edited": False},
        {"created_utc": 1577836800.0, "body": "&gt; a & b&amp;#x200B;", "link_id": "p1", "edited": 1577836900},
    ],
)
def test_a_comment_is_the_same_in_every_dump_s_spelling(dump, read, spelling):
    assert read(dump(spelling), pseudonyms=False) == [
        Record(
            1,
            text="> a & b",
            source_id="c1",
            platform_id="reddit:t1_c1",
            author="Jan_Smit",
            thread_id="t3_p1",
            community="Utrecht",
            created_at=NEW_YEAR,
            metadata={"kind": "comment"},
        )
    ]


def test_a_submission_is_its_own_thread_and_not_the_page_that_it_links_to(write, read):
    post = {"id": "p1", "subreddit": "a", "title": "Q &amp; A", "selftext": "Ask", "url": "https://example.org/"}
    (record,) = read(write("RS_2020-01.zst", json.dumps(post | {"created_utc": 1577836800})))
    assert (record.platform_id, record.thread_id, record.title, record.url) == ("reddit:t3_p1", "t3_p1", "Q & A", None)


def test_a_window_of_two_gibibytes_is_accepted(write, read):
    parameters = zstandard.ZstdCompressionParameters(window_log=31)
    packer = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
    packed = packer.compress(json.dumps(COMMENT).encode()) + packer.flush()
    assert zstandard.get_frame_parameters(packed).window_size == 2**31
    assert read(write("RC_2020-01.zst", packed, as_is=True))[0].text == "Hoi"


def test_deleted_empty_and_automatic_comments_are_rejects(dump, read, gist):
    path = dump(
        {"body": " [removed] "},
        {"body": "[deleted]", "author": "[deleted]"},
        {"body": ""},
        {"author": "AutoModerator"},
        {"body": "Rules!\n\n*I am a bot, and this action was performed automatically.*"},
        {"body": "> I am a bot, and this action was performed automatically.\n\nSure."},
        {"body": "half \ud83d", "author": "[deleted]"},
    )
    outcomes = read(path)
    assert [found[:7] for _, found in gist(outcomes)] == [
        "deleted",
        "deleted",
        "no_text",
        "bot",
        "bot",
        "> I am ",
        "half \ufffd",
    ]
    assert outcomes[-1].author is None
    assert outcomes[0].source_id == "c1"


def test_bots_are_told_from_people_by_name():
    bots = ["RemindMeBot", "haiku_bot", "bot-42", "sneakpeekbot", "WikiTextBot2", "LINK_BOT", "Utrecht-ModTeam"]
    people = ["Abbot", "botanist", "Talbot99", "Abbott", "bottle_cap", "MrRobot", "not_a_bot", "Sabotage", "BothWays"]
    assert [name for name in bots + people if looks_like_bot(name)] == bots


def test_users_can_list_bots_people_and_subreddits(dump, read, gist):
    path = dump({"author": "Bas_Bot"}, {}, {"author": "Els", "subreddit": "Delft"})
    settings = {"not_bots": "bas_bot", "bots": ["u/jan_smit"], "subreddits": ["r/UTRECHT"]}
    assert gist(read(path, reddit=settings)) == [(1, "Hoi"), (2, "bot"), (3, "community")]


def test_no_user_name_is_left_anywhere(dump, read):
    mentions = r"u/jan_smit, /u/Jan\_Smit, @JAN_SMIT, _u/Jan_Smit https://old.reddit.com/user/Jan_Smit/ r/u_Jan_Smit"
    leaky = {"permalink": "/r/u_Jan_Smit/c1", "author_flair_text": "Jan_Smit", "author_fullname": "t2_smit"}
    outcomes = read(dump({"body": mentions, "subreddit": "u_Jan_Smit", **leaky}, {"author": "Smit_bot"}))
    assert "smit" not in repr(outcomes).lower()
    assert re.fullmatch("user_[0-9a-f]{16}", outcomes[0].author)
    assert outcomes[0].text.count(outcomes[0].author) == 6


def test_an_export_of_a_few_columns_is_cleaned_like_a_dump_and_keeps_its_own(write, read, gist):
    outcomes = read(write("a.csv", "Subreddit,Body,mood\ntea,[removed],\ntea,&gt; milk &amp; @Sugar,calm\n"))
    assert gist(outcomes) == [(2, "deleted"), (3, "> milk & @Sugar")]
    assert outcomes[1].metadata == {"mood": "calm"}


@pytest.mark.parametrize("last", ["created_utc", "score"])
def test_a_table_may_hold_both_comments_and_submissions(write, read, gist, last):
    content = f"title,body,selftext,subreddit,{last}\n,Green,,tea,1\nWhich?,,Tell me,tea,1\nA link,,,tea,1\n"
    assert gist(read(write("a.csv", content))) == [(2, "Green"), (3, "Tell me"), (4, "no_text")]


def test_a_dump_s_text_column_can_be_named(dump, read):
    path = dump({"plain": "Hallo"})
    assert [(one.text, one.platform_id) for one in read(path, text_column="Plain")] == [("Hallo", "reddit:t1_c1")]
    with pytest.raises(UnreadableInput, match="no column named plane"):
        read(path, text_column="plane")


def test_a_reject_has_its_author_s_pseudonym(dump, read):
    record, reject = read(dump({}, {"body": "[removed]"}))
    assert reject.author == record.author


def test_any_table_with_authors_gets_pseudonyms(write, read):
    tweet = {"text": "Dag @Els", "Author": "JanSmit", "url": "https://example.org/JanSmit/1", "user_name": "Jan Smit"}
    rows = [
        tweet | {"note": "by jansmit", "to": [{"screen_name": "PietSmit"}]},
        {"text": "Dag", "author": {"screen_name": "els", "name": "Els Smit"}},
    ]
    first, second = read(write("tweets.jsonl", "\n".join(map(json.dumps, rows))))
    assert "smit" not in repr([first, second]).lower()
    assert (first.text, first.url) == (f"Dag @{second.author}", f"https://example.org/{first.author}/1")


def test_pseudonyms_depend_on_the_key(dump, read):
    path = dump({})
    assert read(path, key=b"one") == read(path, key=b"one") != read(path, key=b"two")
    with pytest.raises(UnreadableInput, match="without a key"):
        read(path, key=None)


def test_a_key_is_made_once_and_only_when_an_input_needs_it(write, dump):
    def key_for(path):
        return read_options(list_inputs([path]), IngestOptions(), RedditOptions()).key

    assert key_for(write("a.csv", "text\nplain\n")) is None
    assert not key_file().exists()
    assert key_for(dump({})) == key_for(write("a.csv", "text,author\nplain,Els\n")) == pseudonym_key()
    assert stat.S_IMODE(key_file().stat().st_mode) == 0o600


def test_the_variable_takes_the_place_of_the_key_file(monkeypatch):
    check = key_check(pseudonym_key())
    monkeypatch.setenv("REGISTRA_PSEUDONYM_KEY", key_file().read_text())
    assert key_check(pseudonym_key()) == check
    monkeypatch.setenv("REGISTRA_PSEUDONYM_KEY", "another secret that is long enough")
    assert key_check(pseudonym_key()) != check
    monkeypatch.setenv("REGISTRA_PSEUDONYM_KEY", "")
    with pytest.raises(UsageError, match="16 characters"):
        pseudonym_key()


@pytest.mark.parametrize("names", [("speaker", "conversation_id", "reply_to"), ("user", "root", "reply-to")])
def test_convokit_corpora_old_and_new_zipped_or_not(tmp_path, read, names):
    speaker, thread, parent = names
    shared = {speaker: "Els", thread: "p1", "timestamp": 1577836800, "meta": {"subreddit": "Utrecht"}}
    utterances = [{"id": "p1", "text": "Post", parent: None}, {"id": "c2", "text": "Reply", parent: "gone"}]
    files = {"utterances.jsonl": "\n".join(json.dumps(shared | one) for one in utterances), "corpus.json": "{}"}
    (tmp_path / "Utrecht").mkdir()
    with zipfile.ZipFile(tmp_path / "Utrecht.corpus.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(f"Utrecht/{name}", content)
            (tmp_path / "Utrecht" / name).write_text(content)
    post, reply = read(tmp_path / "Utrecht")
    assert read(tmp_path / "Utrecht.corpus.zip", 50) == [post, reply]
    assert (post.platform_id, reply.platform_id, reply.thread_id) == ("reddit:t3_p1", "reddit:t1_c2", "t3_p1")
    assert (reply.community, reply.created_at, reply.metadata["parent_id"]) == ("Utrecht", NEW_YEAR, "t1_gone")


def test_every_utterance_of_a_real_corpus_is_accounted_for(data, read):
    path = data / "style/Cornell.corpus.zip"
    texts = [
        json.loads(line)["text"].strip() for line in zipfile.Path(path, "utterances.jsonl").read_bytes().splitlines()
    ]
    reasons = Counter(getattr(outcome, "reason", "kept") for outcome in read(path, 100_000))
    assert reasons.total() == 1519
    assert (reasons["deleted"], reasons["no_text"]) == (
        texts.count("[deleted]") + texts.count("[removed]"),
        texts.count(""),
    )
