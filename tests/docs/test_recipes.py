"""Each query of docs/recipes.md, on a lake that is small enough to work the answers out from the rows below."""

import re
from datetime import date, datetime
from decimal import Decimal
from hashlib import md5
from pathlib import Path

import pytest

from registra.lake.store import Lake
from registra.lake.tables import declared_tables
from registra.lake.tables.texts import features_table

PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text(encoding="utf-8")
RECIPES = dict(re.findall(r"^### ([^\n]+)\n.*?```sql\n(.*?)```", PAGE, re.MULTILINE | re.DOTALL))


def rows(columns, *values):
    return [dict(zip(columns.split(), row, strict=True)) for row in values]


def at(moment):
    return moment and datetime.fromisoformat(f"2024-{moment}Z")


def page(row):
    address = {"url": row["domain"] and f"https://{row['domain']}/{row['doc_id']}", "key": row["doc_id"]}
    return address | {"text": row["doc_id"].upper()} | row


TEXTS = rows(
    "doc_id dataset domain author word_count created_at fetched_at metadata batch",
    ("a", "news", "news.example", None, 100, at("01-05T12:00"), None, {"score": "9"}, 1),
    ("b", "blogs", "blog.example", None, 200, at("01-31T23:30"), at("03-01T00:00"), {"score": "10"}, 2),
    ("c", "blogs", "blog.example", None, 50, at("02-01T00:30"), None, {"score": "many"}, 1),
    ("d", "news", "news.example", None, 390, None, at("03-10T12:00"), {"tag": "12"}, 1),
    ("e", "news", None, None, 10, None, None, None, 2),
    ("f", "blogs", "forum.example", "zoe", 150, at("01-20T12:00"), None, {"score": "100"}, 2),
)
THEIR_LABELS = rows(
    "formality formality_confidence register registers register_confidence register_probabilities",
    ("neutral", 0.95, "HI", ["HI", "re"], 0.9, {"HI": 0.9, "OP": 0.1, "MT": 0.0}),
    ("casual", 0.9, "OP", ["OP", "ob"], 0.7, {"OP": 0.7, "MT": 0.05}),
    ("casual", 0.6, "OP", ["OP", "MT"], 0.7, {"OP": 0.7, "MT": 0.6}),
    (None, None, "NA", ["NA", "OP"], 0.8, {"NA": 0.8, "OP": 0.6, "MT": 0.3}),
    (None, None, "undetermined", [], None, {}),
    ("casual", 0.8, "ID", ["ID"], 0.5, {"ID": 0.5, "OP": 0.2, "MT": 0.0}),
)
COPIES = rows(
    "doc_id dataset domain duplicate_of superseded_by",
    ("g", "blogs", "blog.example", "a", None),
    ("h", "news", "news.example", "a", None),
    ("i", "blogs", "blog.example", "a", "c"),
    ("j", "blogs", "forum.example", "f", None),
)
EARLIER_B = {"doc_id": "b0", "key": "b", "url": "https://blog.example/b#top", "word_count": 120, "superseded_by": "b"}
CONTENT = {
    "corpus": [page(text) | labels | {"language": "fr"} for text, labels in zip(TEXTS, THEIR_LABELS, strict=True)],
    "documents": [
        *(page(row) | {"source": "x.warc", "position": n, "run_id": f"r{n}"} for n, row in enumerate(TEXTS + COPIES)),
        EARLIER_B | {"fetched_at": at("02-01T00:00"), "batch": 3},
    ],
    "segments": rows(
        "segment_id doc_id part text",
        ("a-0", "a", "body", "A"),
        ("a-1", "a", "comments", "mdr"),
        ("b-0", "b", "body", "B"),
        ("c-0", "c", "body", "C"),
        ("g-0", "g", "body", "G"),
    ),
    "features": rows(
        "segment_id doc_id casual_words", ("a-0", "a", 0.002), ("b-0", "b", 0.03), ("c-0", "c", 0.01), ("g-0", "g", 1)
    ),
    "labels": rows(
        "doc_id segment_id task label confidence model_version round",
        ("a", "a-0", "formality", "casual", 0.9, "OLD", None),
        ("a", "a-1", "formality", "neutral", 0.9, "OLD", None),
        ("b", "b-0", "formality", "neutral", 0.9, "OLD", None),
        ("c", "c-0", "formality", "casual", 0.9, "OLD", None),
        ("a", "a-0", "formality", "neutral", 0.95, "NEW", None),
        ("a", "a-1", "formality", "casual", 0.99, "NEW", None),
        ("b", "b-0", "formality", "casual", 0.9, "NEW", None),
        ("c", "c-0", "formality", "casual", 0.6, "NEW", None),
        ("g", "g-0", "formality", "casual", 0.9, "NEW", None),
        ("b", "b-0", "formality", "casual", 0.9, "ROUND", 1),
        ("b", None, "register", "OP", 0.7, "SHIPPED", None),
    ),
    "models": rows(
        "model_version mlflow_run_id created_at",
        ("NEW", "m2", at("03-01T00:00")),
        ("OLD", "m1", at("01-01T00:00")),
        ("ROUND", "m3", at("02-01T00:00")),
        ("SHIPPED", None, at("01-01T00:00")),
    ),
    "inputs": rows("batch records rejects", (1, 30, 0), (1, 10, 4), (2, 8, 4), (3, 0, 0)),
    "rejects": rows(
        "source position url stage reason",
        ("x.warc", 70, "https://blog.example/empty", "extract", "no_text"),
        ("x.warc", 20, "https://news.example/empty", "extract", "no_text"),
        ("y.jsonl", 3, None, "read", "malformed"),
    ),
    "fetches": rows(
        "requested_url kind outcome fetched_at",
        ("https://blog.example/robots.txt", "robots", "http_error", at("01-01T00:00")),
        ("https://blog.example/b", "page", "timeout", at("01-01T00:01")),
        ("https://blog.example/b", "page", "fetched", at("01-01T00:02")),
        ("https://blog.example/old", "page", "redirect", at("01-01T00:03")),
        ("https://blog.example/old", "page", "http_error", at("01-01T00:04")),
    ),
    "runs": rows("run_id command release", ("r0", "run", "0.1"), ("r1", "refresh", "0.2")),
    "group_profiles": rows(
        "grouped_by name month texts vector distance",
        ("community", "cats", None, 100, [1, 0], 1),
        ("community", "dogs", None, 500, [0.4, 0.3], 0.5),
        ("community", "dogs", "2024-01", 200, [0, 1], 1),
        ("community", "law", None, 100, [0, 2], 2),
        ("community", "tiny", None, 99, [1, 0], 1),
        ("domain", "cats.example", None, 100, [1, 0], 1),
    ),
}


def lot(name):
    return md5(f"seed 1{name}".encode()).hexdigest()


ORIGINS = dict(zip("abcdef", ["news.example", "blog.example", "blog.example", "news.example", "e", "zoe"], strict=True))
# A list is in the order that the query asks for, and a set in any.
ANSWERS = {
    "How-to and opinion pages, without machine translation": {
        ("a", "https://news.example/a", "A"),
        ("b", "https://blog.example/b", "B"),
        ("d", "https://news.example/d", "D"),
    },
    "Casual French": {("b", "B"), ("f", "F")},
    "Casual passages, wherever they are": {("a-1", "comments", "mdr"), ("b-0", "body", "B")},
    "By a column of your own": {("b",), ("f",)},
    "Your own threshold for each register": {("b",)},
    "What each threshold would keep": [(0.5, 3, 400), (0.7, 2, 350), (0.9, 1, 200), (0.99, 0, 0)],
    "A quarter of the corpus": {(name, name.upper()) for name in "abcdef" if lot(name)[0] in "0123"},
    "The same number of each label": {
        ("neutral", "a", "A"),
        *(("casual", name, name.upper()) for name in sorted("bcf", key=lot)[:2]),
    },
    "A test set that shares no author or site with training": {
        (name, "test" if lot(origin)[0] in "0123" else "train") for name, origin in ORIGINS.items()
    },
    "The registers of each data set": [
        ("blogs", "OP", 2, 0.63),
        ("blogs", "ID", 1, 0.38),
        ("news", "NA", 1, 0.78),
        ("news", "HI", 1, 0.2),
        ("news", "undetermined", 1, 0.02),
    ],
    "Every label that applies, sub-registers too": [("OP", 3), *((c, 1) for c in ("HI", "ID", "MT", "NA", "ob", "re"))],
    "Which communities write alike": [("cats", "dogs", 0.8), ("dogs", "law", 0.6), ("cats", "law", 0)],
    "How often a feature occurs under each label": [("casual", 20), ("neutral", 2)],
    "By the month of writing": [(date(2024, 1, 1), 3, 0.67), (date(2024, 2, 1), 1, 1), (date(2024, 3, 1), 1, None)],
    "From one ingest to the next": [(1, 0.1, 0.8), (2, 0.5, 0.6), (3, None, None)],
    "The most copied documents": [("https://news.example/a", 2), ("https://forum.example/f", 1)],
    "Which data sets overlap": [("blogs", "news", 1)],
    "Every version of a page": [("b0", 120, "b"), ("b", 200, None)],
    "What was dropped, and why": [("x.warc", "extract", "no_text", 2, 20), ("y.jsonl", "read", "malformed", 1, 3)],
    "Why a site's pages are not in the corpus": [
        ("https://blog.example/empty", "rejected: no_text"),
        ("https://blog.example/g", "a copy of a"),
        ("https://blog.example/old", "not fetched: http_error"),
    ],
    "Where a document came from": [("x.warc", 1, "refresh", "0.2")],
    "Which models labelled it": [
        ("formality", "neutral", "OLD", "m1"),
        ("formality", "casual", "NEW", "m2"),
        ("register", "OP", "SHIPPED", None),
    ],
    "What a new model changed": [("neutral", "casual", 2), ("casual", "neutral", 1)],
}


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("recipes"))
    tables = declared_tables() | {"features": features_table(["casual_words"])}
    for name, content in CONTENT.items():
        lake.append_rows(tables[name], content)
    return lake


@pytest.fixture(scope="module")
def spark_sql(spark, lake):
    names = CONTENT.keys() - {"group_profiles"}
    for name in names:
        spark.read.format("delta").load(lake.path(name)).createOrReplaceTempView(name)
    yield spark.sql
    for name in names:
        spark.catalog.dropTempView(name)


def assert_answers(title, found):
    found = [tuple(round(float(v), 4) if isinstance(v, float | Decimal) else v for v in row) for row in found]
    expected = ANSWERS[title]
    assert found
    assert (found == expected) if isinstance(expected, list) else (sorted(found) == sorted(expected))


def test_every_query_on_the_page_has_an_answer():
    assert RECIPES.keys() == ANSWERS.keys() and len(RECIPES) == PAGE.count("```sql")


@pytest.mark.parametrize("title", RECIPES)
def test_a_recipe_gives_its_answer(lake, title):
    assert_answers(title, (row.values() for row in lake.sql(RECIPES[title]).to_pylist()))


@pytest.mark.parametrize("title", [title for title, sql in RECIPES.items() if "-- DuckDB only" not in sql])
def test_a_recipe_gives_the_same_in_spark(spark_sql, title):
    assert_answers(title, spark_sql(RECIPES[title]).collect())
