"""From documents to triplets. Every choice follows from a hash of the seed and an id, never from row order."""

from collections.abc import Callable, Iterator, Sequence, Set

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from registra.lake.tables.style import STYLE_TEXTS
from registra.lake.tables.texts import IS_SURVIVOR
from registra.stages.batches import map_batches
from registra.style.edits import sentences
from registra.style.normalise import normalise, without_placeholders
from registra.style.options import Mismatches, TripletOptions
from registra.style.pairing import Similarity, deal_mismatches, pair_up

TRAIN_SHARE, DEV_SHARE = 0.70, 0.15
MAX_CHARACTERS = 5000
"""More than an encoder reads."""
BLOCK = 64
"""Matches are sought within blocks of this many of an author's texts, so the work grows with the texts."""
POOL = 5000
"""Random mismatches are dealt within pools of about this many texts."""
_HEAVIEST = 2500
"""Without a cap, one author counts for no more texts than this when the splits are cut."""

_TEXT = pa.schema((c.name, c.type) for c in STYLE_TEXTS.pick("doc_id", "author", "thread_id", "language", "text"))


def authored_texts(documents: DataFrame, languages: Sequence[str], test_sentences: Set[str]) -> DataFrame:
    """Each distinct normalised text of a current document with an author. `tested` if it holds a test sentence."""

    def step(batch: pa.Table) -> Iterator[pa.Table]:
        texts = [normalise(text)[:MAX_CHARACTERS] for text in batch["text"].to_pylist()]
        tested = [bool(test_sentences) and not test_sentences.isdisjoint(sentences(text)) for text in texts]
        table = batch.drop_columns("text").append_column("text", [texts]).append_column("tested", [tested])
        yield table.filter([bool(without_placeholders(text).strip()) for text in texts])

    usable = documents.where(f"{IS_SURVIVOR} AND author != '' AND text IS NOT NULL")
    if languages:
        usable = usable.where(F.col("language").isin(*languages))
    texts = map_batches(usable.select(*_TEXT.names), step, _TEXT.append(pa.field("tested", pa.bool_())))
    copy = F.row_number().over(Window.partitionBy("text").orderBy("doc_id"))
    return texts.withColumn("copy", copy).where("copy = 1").drop("copy")


def split_authors(texts: DataFrame, test_authors: Set[str], options: TripletOptions, seed: int) -> DataFrame:
    """Shuffle the authors, and cut them where 70% and 85% of the texts have passed. Those of STEL go to `test`."""
    own = Window.partitionBy("author")
    tested = F.max("tested").over(own) | F.col("author").isin(*sorted(test_authors))
    place = F.conv(F.substring(F.md5(F.concat(F.lit(f"{seed}:"), "author")), 1, 4), 16, 10).cast("int")
    placed = texts.withColumns(
        {
            "place": F.when(~tested, place),
            "rank": F.row_number().over(own.orderBy(_shuffled(seed, "rank"), "doc_id")),
        }
    )
    weights = placed.where(F.col("rank") <= (options.max_texts or _HEAVIEST)).groupBy("place").count().collect()
    dev_from, test_from = _cuts(dict(map(tuple, weights)))
    split = F.when(F.col("place") < dev_from, "train").when(F.col("place") < test_from, "dev").otherwise("test")
    cap = F.when(split == "train", options.max_texts).otherwise(options.max_held_out_texts)
    return placed.where(cap.isNull() | (F.col("rank") <= cap)).select(*_TEXT.names, "rank", split.alias("split"))


def add_matches(
    texts: DataFrame, meaning: Callable[[Sequence[str]], Similarity], options: TripletOptions, seed: int
) -> DataFrame:
    """Pair up two thirds of each author's texts. Those that stay `spare` can be mismatches."""
    added = [("split", pa.string()), ("spare", pa.bool_()), ("match_id", pa.string()), ("similarity", pa.float64())]
    schema = pa.schema([*_TEXT, *added])

    def step(batch: pa.Table) -> Iterator[pa.Table]:
        blocks = batch["texts"].to_pylist()
        for block in blocks:
            candidates = [text for text in block if not text["spare"]]
            for text in candidates:
                text["spare"] = True
            if len(candidates) < 2:
                continue
            # An encoder sees one block at a time, so that rounding cannot depend on the partitioning.
            similarity = meaning([text["text"] for text in candidates])
            threads = [text["thread_id"] if options.across_threads else None for text in candidates]
            for anchor, match, cosine in pair_up(threads, similarity, options.max_similarity):
                candidates[anchor] |= {"spare": False, "match_id": candidates[match]["doc_id"], "similarity": cosine}
                candidates[match]["spare"] = False
        yield pa.Table.from_pylist([text for block in blocks for text in block], schema)

    # Prolific authors must supply their share of mismatches, or being prolific would give the answer away.
    spare = (_shuffled(seed, "spare") % 3 == 0).alias("spare")
    blocks = texts.groupBy("author", F.floor((F.col("rank") - 1) / BLOCK)).agg(
        F.sort_array(F.collect_list(F.struct("rank", *_TEXT.names, "split", spare))).alias("texts")
    )
    return map_batches(blocks.select("texts"), step, schema)


def add_mismatches(texts: DataFrame, seed: int) -> DataFrame:
    """Give each anchor a spare text of its split: once at random, and once from its thread, if it is in one."""
    schema = pa.schema((name, pa.string()) for name in ("doc_id", "kind", "mismatch_id"))

    def step(batch: pa.Table) -> Iterator[pa.Table]:
        dealt = []
        for kind, members in zip(batch["kind"].to_pylist(), batch["members"].to_pylist(), strict=True):
            anchors, spares = ([one for one in members if one["spare"] == spare] for spare in (False, True))
            for anchor, spare in deal_mismatches([one["author"] for one in anchors], [one["author"] for one in spares]):
                dealt.append(
                    {"doc_id": anchors[anchor]["doc_id"], "kind": kind, "mismatch_id": spares[spare]["doc_id"]}
                )
        yield pa.Table.from_pylist(dealt, schema)

    # A mismatch in another language would be no test of style. A text too short to tell counts as the commonest.
    sizes = dict(map(tuple, texts.groupBy("language").count().collect()))
    commonest = max(sorted(filter(None, sizes)), key=sizes.__getitem__, default=None)
    pools = F.lit(max(1, sum(sizes.values()) // POOL))
    pool = F.struct(F.pmod(_shuffled(seed, "pool"), pools), F.coalesce("language", F.lit(commonest)))
    thread = F.when(F.col("kind") == "thread", F.col("thread_id"))
    groups = (
        texts.where("spare OR match_id IS NOT NULL")
        .withColumn("kind", F.explode(F.array(F.lit("random"), F.lit("thread"))))
        .groupBy("kind", "split", thread, F.when(thread.isNull(), pool))
        .agg(
            F.sort_array(F.collect_list(F.struct(_shuffled(seed, "deal"), "doc_id", "author", "spare"))).alias(
                "members"
            )
        )
    )
    kinds = (
        F.max(F.when(F.col("kind") == kind, F.col("mismatch_id"))).alias(f"{kind}_mismatch_id")
        for kind in ("random", "thread")
    )
    dealt = map_batches(groups.select("kind", "members"), step, schema).groupBy("doc_id").agg(*kinds)
    return texts.join(dealt, "doc_id", "left")


def join_triplets(texts: DataFrame, mismatches: Mismatches) -> DataFrame:
    anchors = texts.selectExpr(
        "split", "author", "similarity", "doc_id AS anchor_id", "text AS anchor", "match_id",
        f"{mismatches}_mismatch_id AS mismatch_id",
    )  # fmt: skip
    matches = texts.selectExpr("doc_id AS match_id", "text AS match")
    others = texts.selectExpr("doc_id AS mismatch_id", "text AS mismatch", "author AS mismatch_author")
    return anchors.join(matches, "match_id", "inner").join(others, "mismatch_id", "inner")


def _shuffled(seed: int, purpose: str) -> Column:
    return F.xxhash64(F.lit(f"{seed}:{purpose}"), "doc_id").alias(f"{purpose}_order")


def _cuts(weights: dict[int | None, int]) -> tuple[int, int]:
    """The first places of `dev` and `test`. Authors without a place are in `test` already, and count towards it."""
    places = sorted(place for place in weights if place is not None)
    before_test = min(sum(weights[place] for place in places), (TRAIN_SHARE + DEV_SHARE) * sum(weights.values()))
    dev_from = test_from = passed = 0
    for place in places:
        middle = passed + weights[place] / 2
        passed += weights[place]
        if middle < before_test * TRAIN_SHARE / (TRAIN_SHARE + DEV_SHARE):
            dev_from = place + 1
        if middle < before_test:
            test_from = place + 1
    return dev_from, test_from
