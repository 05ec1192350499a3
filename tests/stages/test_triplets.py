from collections import Counter

import pytest

from registra.stages.triplets import add_matches, add_mismatches, authored_texts, join_triplets, split_authors
from registra.style.options import TripletOptions
from registra.style.pairing import shared_words

COLUMNS = "doc_id author thread_id language text superseded_by duplicate_of".split()  # noqa: SIM905
OPTIONS = TripletOptions(max_texts=20, max_held_out_texts=20)


def document(name, author, text, thread=None, superseded_by=None):
    return (name, author, thread, "fr" if author in ("a7", "a8", "a9") else "nl", text, superseded_by, None)


DOCUMENTS = [
    *(document(f"d{n}", f"a{n % 100}", f"word{n} topic{n % 3}", f"t{n % 7}") for n in range(1000)),
    *(document(f"big{n}", "big", f"many{n}", f"t{n % 7}") for n in range(500)),
    document("z copy", "a1", "> quoted\nword0 topic0"),
    document("link", "a1", "@someone https://example.org/"),
    document("old", "a1", "an old version", superseded_by="d1"),
    document("nobody", None, "a web page"),
    document("stel", "a2", "Eerst dit. Dit is een testzin!!!"),
]


def build(spark, documents, partitions, seed=0):
    frame = spark.createDataFrame(documents, ", ".join(f"{name} string" for name in COLUMNS)).repartition(partitions)
    texts = authored_texts(frame, ["nl", "fr"], {"Dit is een testzin!!!"}).localCheckpoint()
    matched = add_matches(split_authors(texts, {"a3"}, OPTIONS, seed), shared_words, OPTIONS, seed).localCheckpoint()
    return add_mismatches(matched, seed).localCheckpoint()


@pytest.fixture(scope="module")
def built(spark):
    return build(spark, DOCUMENTS, 1)


def test_authors_are_capped_and_split_by_their_share_of_the_texts(built):
    rows = built.collect()
    splits = {(row.author, row.split) for row in rows}
    assert len(splits) == 101
    assert {("a2", "test"), ("a3", "test")} <= splits
    assert Counter(row.author for row in rows).most_common(2) == [("big", 20), ("a2", 11)]
    assert Counter(row.split for row in rows) == pytest.approx({"train": 715, "dev": 153, "test": 153}, abs=15)


@pytest.mark.parametrize("kind", ["thread", "random"])
def test_triplets_use_no_text_twice_and_stay_within_their_split(built, kind):
    texts = {row.doc_id: row for row in built.collect()}
    ids = [(row.anchor_id, row.match_id, row.mismatch_id) for row in join_triplets(built, kind).collect()]
    assert len({one for triplet in ids for one in triplet}) == 3 * len(ids) > 600
    triplets = [[texts[one] for one in triplet] for triplet in ids]
    for anchor, match, mismatch in triplets:
        assert anchor.author == match.author != mismatch.author
        assert anchor.split == mismatch.split
        assert kind == "thread" or anchor.language == mismatch.language
        assert set(anchor.text.split()).isdisjoint(match.text.split())
        assert anchor.thread_id != match.thread_id
    shared = sum(anchor.thread_id == mismatch.thread_id for anchor, _, mismatch in triplets) / len(triplets)
    assert shared == 1 if kind == "thread" else shared < 0.3


def test_the_result_follows_from_the_seed_and_not_from_the_partitions(spark, built):
    usual = spark.conf.get("spark.sql.shuffle.partitions")
    spark.conf.set("spark.sql.shuffle.partitions", "3")
    try:
        assert set(build(spark, DOCUMENTS[::-1], 3).collect()) == set(built.collect())
    finally:
        spark.conf.set("spark.sql.shuffle.partitions", usual)
    assert set(build(spark, DOCUMENTS, 1, seed=1).collect()) != set(built.collect())
