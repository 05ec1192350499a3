"""No text pushes a different one out of `corpus`, and what changes in a file or a setting reaches the stored rows.

One lake goes through a few runs. Each case, and each random history of a file, has a folder of its own in it."""

import json
import os
import random
import shutil
from collections import Counter
from dataclasses import dataclass

import pyarrow.parquet as pq
import pytest

from registra.cli.main import main
from registra.lake.store import Lake, Mark
from registra.lake.tables.records import FORGOTTEN, INPUTS
from registra.lake.tables.texts import DOCUMENTS
from registra.pipelines.corpus.readings import version
from registra.pipelines.incremental import INGEST
from registra.pipelines.upkeep.check import check
from registra.settings import Settings
from registra.shipped import SHIPPED
from registra.sources.listing import list_inputs
from registra.sources.pseudonyms import Pseudonyms, pseudonym_key
from registra.stages.documents import page_key
from registra.text.forgetting import author_digest

from .material import WORDS, lines, tiny_encoder

REVIEWS = [f"我们上个星期在这家小饭馆吃了晚饭，菜上得很快，价格也不算高，味道真的非常{end}" for end in "好差"]
UNLABELLED = tuple(f"models.{task}=none" for task in ("formality", "registers", "quality", "style"))
SHOP, NEWS = "https://shop.example/kettle", "https://news.example/a"
FRENCH = "Le marché couvert rouvre samedi après un an de travaux, et tous les commerçants seront là."
ENGLISH = "The covered market opens again on Saturday after a year of work, with all of its traders."


def long_text(seed, ending="."):
    return " ".join(random.Random(str(seed)).choices(WORDS, k=120)) + ending


def post(text, score, fetched):
    place = {"id": "c1", "subreddit": "talk", "link_id": "t3_a", "created_utc": 1500000000}
    return place | {"body": text, "score": score, "retrieved_on": 1600000000 + fetched}


def page(text, day):
    return {"url": NEWS, "html": f"<article><p>{text}</p></article>", "fetched_at": f"2024-01-0{day}"}


def texts(*written, **cells):
    return [{"text": text, **cells} for text in written]


# For each case: the files that are written before each run (None deletes one), and the texts in `corpus` at the end.
CASES = {
    "one address": ([{"a.jsonl": texts("Parfait.", "En panne.", url=SHOP)}], ["Parfait.", "En panne."]),
    "anchors": ([{"a.jsonl": [{"url": f"{SHOP}#{n}", "text": f"No {n}."} for n in (1, 2)]}], ["No 1.", "No 2."]),
    "a page and its comments": (
        [{"a.jsonl": [page(FRENCH, 1)]}, {"b.jsonl": texts("Bravo !", url=NEWS)}, {"c.jsonl": [page(ENGLISH, 2)]}],
        [ENGLISH, "Bravo !"],
    ),
    "placeholder ids": ([{"a.jsonl": texts("Un.", "Deux.", id="NA")}], ["Un.", "Deux."]),
    "overwritten": (
        [{"a.jsonl": texts("Order 1234 arrived", id=1)}, {"a.jsonl": texts("Order 1235 arrived", id=1)}],
        ["Order 1234 arrived", "Order 1235 arrived"],
    ),
    "a decimal point": ([{"a.jsonl": texts("1.5 kg", id=1)}, {"a.jsonl": texts("15 kg", id=1)}], ["1.5 kg", "15 kg"]),
    "tidied": ([{"a.jsonl": texts("très  bien", id=1)}, {"a.jsonl": texts("Très bien !", id=1)}], ["Très bien !"]),
    "two people's thanks": (
        [{"a.jsonl": texts("Merci !", id=1, author="ana") + texts("Oui", author="ana")},
         {"a.jsonl": texts("merci", id=1, author="bo") + texts("Oui", author="bo")}],
        ["Merci !", "merci", "Oui", "Oui"],
    ),
    "overwritten as the settings change": (
        [{"a.jsonl": texts("Voir https://x.eu/lundi", id=1)}, {}, {"a.jsonl": texts("Voir https://x.eu/mardi", id=1)}],
        ["Voir https://x.eu/lundi", "Voir https://x.eu/mardi"],
    ),
    "corrected": (
        [{"a.jsonl": texts(long_text(1), id=1) + texts(long_text(2))},
         {"a.jsonl": texts(long_text(2, " fin.")) + texts(long_text(1, " fin."), id=1)}],
        [long_text(1, " fin."), long_text(2, " fin.")],
    ),
    "both versions side by side": (
        [{"a.jsonl": texts("oui")}, {"a.jsonl": texts("Oui !")}, {"a.jsonl": texts("oui", "Oui !")}],
        ["oui", "Oui !"],
    ),
    "moved": (
        [{"old/m.jsonl": [{"id": 1, "text": "Solide."}, {"id": 2, "text": "Lourd."}]},
         {"old/m.jsonl": None, "new/m.jsonl": [{"id": 1, "text": "Solide."}, {"id": 2, "text": "Léger."}]}],
        ["Solide.", "Lourd.", "Léger."],
    ),
    "renamed": ([{"a.jsonl": texts("Renommé.")}, {"a.jsonl": None, "b.jsonl": texts("Renommé.")}], ["Renommé."]),
    "a text file": ([{"note.txt": ["Lundi."]}, {"note.txt": ["Mardi."]}], ["Lundi.\n", "Mardi.\n"]),
    "ratings": (
        [{"a.jsonl": texts("Bon.", id=1, stars=1, date="01/02/2024") + texts("Bof.", stars=1) + texts("Bof.", stars=2)},
         {},
         {"a.jsonl": texts("Bon.", id=1, stars=5, date="01/02/2024")
          + texts("Bof.", stars=3) + texts("Bof.", stars=1)}],
        ["Bon.", "Bof.", "Bof."],
    ),
    "a backfill": (
        [{"a.jsonl": [post("Salut.", 1, 1)]}, {"b.jsonl": [post("Salut.", 9, 3)]},
         {"c.jsonl": [post("Salut.", 5, 2), post("[deleted]", 9, 4)]}],
        ["Salut."],
    ),
    "short reviews without spaces": ([{"a.jsonl": texts(*REVIEWS)}], REVIEWS),
}  # fmt: skip


@dataclass(frozen=True)
class Row:
    name: tuple
    subject: str
    edits: int = 0
    stars: int = 1

    @property
    def text(self):
        is_long = self.subject.endswith("L")
        return long_text(self.subject, f" v{self.edits}") if is_long else f"Avis {self.subject}{'!' * self.edits}"


def history(seed, steps=3):
    """Random changes to a file, and the text and stars that the rule leaves of every row that it ever had."""
    draw, rows, folder, files, expected = random.Random(seed), [], 0, [], {}
    for step in range(steps):
        written = {}
        if step and draw.random() < 0.3:
            written[f"{folder}/export{seed}.jsonl"], folder = None, folder + 1
        overwritten = draw.random() < 0.25
        kept = [row for row in rows if not overwritten and draw.random() < 0.8]
        rows = [Row(r.name, r.subject, r.edits + (draw.random() < 0.3), draw.choice([r.stars, step + 2])) for r in kept]
        for number in range(draw.randint(1, 3)):
            name = draw.choice([(), (("id", draw.choice([1, 2, "NA"])),), (("url", SHOP),)])
            rows.append(Row(name, f"{seed}x{step}x{number}{draw.choice('LS')}"))
        draw.shuffle(rows)
        written[f"{folder}/export{seed}.jsonl"] = [{**dict(r.name), "text": r.text, "stars": r.stars} for r in rows]
        files.append(written)
        expected |= {row.subject: (row.text, str(row.stars)) for row in rows}
    return files, sorted(expected.values())


HISTORIES = {f"random {seed}": history(seed) for seed in range(60)}


def run(lake, *arguments, settings=()):
    main(["run", *map(str, arguments), "--lake", lake.uri, *(f"--set={each}" for each in (*UNLABELLED, *settings))])
    assert check(lake) == []
    return dict(max(lake.rows("runs"), key=lambda row: row["started_at"])["counts"])


@pytest.fixture(scope="module")
def corpus(spark, tmp_path_factory):
    """The rows of a case after three runs, the last of them with another setting."""
    home = tmp_path_factory.mktemp("identity")
    lake = Lake(home / "lake")
    for step in range(3):
        for case, (steps, _) in (CASES | HISTORIES).items():
            for name, rows in (steps[step] if step < len(steps) else {}).items():
                path = home / "in" / case / name
                path.unlink() if rows is None else os.utime(lines(path, rows), (step + 1, step + 1))
        run(lake, home / "in", settings=["ingest.day_first=true"] * (step == 2))
    rows = lake.rows("corpus")
    return lambda case: [row for row in rows if f"/in/{case}/" in row["source"]]


@pytest.mark.spark35
@pytest.mark.parametrize("case", CASES)
def test_a_text_gives_way_only_to_a_version_of_itself(corpus, case):
    assert sorted(row["text"].strip() for row in corpus(case)) == sorted(map(str.strip, CASES[case][1]))


def test_whatever_becomes_of_a_file_no_text_is_lost_and_none_doubled(corpus):
    for case, (_, expected) in HISTORIES.items():
        assert sorted((row["text"], row["metadata"]["stars"]) for row in corpus(case)) == expected, case
        assert len({row["dataset"] for row in corpus(case)}) == 1, case


def test_changed_cells_reach_the_stored_rows_but_a_backfill_does_not(corpus):
    rated = [
        (row["text"], row["metadata"]["stars"], row["created_at"] and row["created_at"].month)
        for row in corpus("ratings")
    ]
    assert sorted(rated) == [("Bof.", "1", None), ("Bof.", "3", None), ("Bon.", "5", 2)]
    assert [row["metadata"]["score"] for row in corpus("a backfill")] == ["9"]


def test_a_new_reading_replaces_the_earlier_and_leaves_no_name_behind(spark, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.delenv("REGISTRA_PSEUDONYM_KEY")
    lake, folder = Lake(tmp_path / "lake"), tmp_path / "in"
    answers = [{"text": "Yes.", "why": "No.", "pen": "Zorglub"}, {"text": "No.", "why": FRENCH, "pen": "Zorglub"}]
    lines(folder / "survey.jsonl", [*answers, {"text": "Unexplained.", "why": "", "pen": ""}])
    posts = [{"text": "Hello.", "why": "Thanks @zorglub", "pen": "Zorglub"}]
    lines(folder / "grows.jsonl", [row | {"text": row["why"]} for row in posts])

    def shown():
        return sorted(row["text"] for row in lake.rows("corpus", dataset="survey"))

    lines(folder / "gone.jsonl", [{"text": "Forget me.", "why": "Forget me.", "pen": "Zorglub Junior"}])
    # Only an executor finds that this file needs the key.
    lines(folder / "late.jsonl", texts(*[""] * 200, why="", pen="") + texts("Late.", why="", pen="", author="Zorglub"))
    run(lake, folder)
    assert [row["author"] for row in lake.rows("corpus", text="Late.")] == [Pseudonyms(pseudonym_key()).of("Zorglub")]
    # As after a `forget` that found nothing, because the lake did not know the column of authors.
    lake.append_rows(FORGOTTEN, [{"digest": author_digest(Pseudonyms(pseudonym_key()).of("Zorglub Junior"))}])
    lines(folder / "grows.jsonl", [{"text": "New.", "why": "New.", "pen": "Ann"}, *posts])
    run(lake, folder, settings=["ingest.text_column=why", "ingest.author_column=pen"])
    assert shown() == [FRENCH, "No.", "Unexplained."]
    assert len(lake.rows("documents", dataset="grows")) == 2
    main(["maintain", "--keep-hours=0", "--lake", lake.uri])
    assert not [
        file
        for file in (tmp_path / "lake").rglob("*.parquet")
        if "zorglub" in str(pq.read_table(file).to_pydict()).lower()
    ]

    assert run(lake, folder / "survey.jsonl")["replaced"] == 2
    assert shown() == ["No.", "Unexplained.", "Yes."]


@pytest.mark.long
def test_rows_of_release_0_2_0_keep_their_ids_come_back_and_get_a_vector(spark, tmp_path):
    lake = Lake(tmp_path / "lake")
    [file] = list_inputs([lines(tmp_path / "export.jsonl", texts(FRENCH, ENGLISH, url=SHOP))])
    place = {"source": file.uri, "dataset": "export", "batch": 1}
    # Both had their URL for a key, and the first was taken for Dutch.
    stored = place | {"key": page_key(SHOP), "url": SHOP, "domain": "shop.example", "changed_batch": 1}
    rows = [
        stored | {"doc_id": "a", "position": 1, "text": FRENCH, "language": "nl", "superseded_by": "b"},
        stored | {"doc_id": "b", "position": 2, "text": ENGLISH, "language": "en"},
        stored | {"doc_id": "c", "position": 3, "text": "Gone from the file.", "superseded_by": "b"},
    ]
    lake.append_rows(DOCUMENTS, rows, Mark(INGEST, 1))
    counts = {"records": 3, "rows": 3, "rejects": 0, "present": 0, "forgotten": 0}
    lake.append_rows(INPUTS, [place | counts | {"origin": file.uri, "fingerprint": file.fingerprint, "version": "old"}])
    embed = ["embed", "--model", str(tiny_encoder(tmp_path / "encoder")), "--lake", lake.uri]
    run(lake)
    main(embed)
    assert [row["doc_id"] for row in lake.rows("style_vectors")] == ["b"]

    run(lake, file.uri)
    main(embed)
    for table in ("corpus", "segments"):
        assert {row["doc_id"]: row["language"] for row in lake.rows(table)} == {"a": "fr", "b": "en", "c": None}
    assert sorted(row["doc_id"] for row in lake.rows("style_vectors")) == ["a", "b", "c"]


@pytest.mark.long
def test_stable_ids_replace_unless_they_are_placeholders_or_repeated(spark, tmp_path):
    def export(day):
        names = {"one": 1, "blank": "NA", "first": 2, "second": 2}
        return [{"id": name, "text": f"{word} on {day}"} for word, name in names.items()] + texts(
            "Same.", id=3, day=day
        )

    files = [lines(tmp_path / f"{number}.jsonl", export(day)) for number, day in enumerate(("Monday", "Tuesday"))]
    together, apart, settings = Lake(tmp_path / "together"), Lake(tmp_path / "apart"), ["ingest.dataset=export"]
    run(together, *files, settings=settings)
    counts = [run(apart, file, settings=settings) for file in files][-1]
    assert (counts["rows"], counts["present"], counts["updated"], counts["superseded"]) == (4, 1, 1, 1)
    # The older file alone is read again, and rolls nothing back.
    run(apart, files[0], settings=[*settings, "ingest.day_first=true"])
    for lake in (together, apart):
        kept = Counter(row["text"].split()[0] for row in lake.rows("corpus"))
        assert kept == {"one": 1, "blank": 2, "first": 2, "second": 2, "Same.": 1}
        assert lake.rows("corpus", text="one on Tuesday")
        assert [row["metadata"] for row in lake.rows("corpus", text="Same.")] == [{"day": "Tuesday"}]
    assert {row["doc_id"] for row in together.rows("documents")} == {row["doc_id"] for row in apart.rows("documents")}


def test_only_settings_that_bear_on_a_format_change_its_version(tmp_path):
    def versions(**sections):
        return [version(Settings.model_validate(sections), kind) for kind in ("warc", "csv")]

    plain, named = versions(), versions(ingest={"text_column": "why"})
    assert plain[0] == named[0] and plain[1] != named[1]
    folder = shutil.copytree(SHIPPED / "extractor", tmp_path / "extractor")
    trained = versions(extraction={"model": folder})
    assert versions(extraction={"model": shutil.copytree(folder, tmp_path / "copy")}) == trained != plain
    (folder / "vocabulary.json").write_text(json.dumps({}))
    assert not set(versions(extraction={"model": folder})) & set(trained)
