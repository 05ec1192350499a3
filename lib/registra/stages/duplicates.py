"""Finding copies from stored signatures, without their text."""

from collections.abc import Callable

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from registra.stages.options import DuplicateOptions
from registra.text.minhash import BAND_BYTES, VALUE_BYTES

NO_ID = "CAST(NULL AS STRING)"
Keep = Callable[[DataFrame], DataFrame]
"""Computes a frame once, for the several steps that read it."""


def duplicates(
    contenders: DataFrame, survivors: DataFrame, options: DuplicateOptions, keep: Keep, last: str = "false"
) -> DataFrame:
    """`doc_id` and `duplicate_of` for each contender that copies a survivor or a contender with a smaller id.

    Both frames have `doc_id` and `minhash`. A text is compared only with the leader of each band that it is in, so
    a cluster of copies costs time in proportion to its size. Contenders for which the SQL condition `last` holds
    yield to the others."""
    if not options.enabled:
        return contenders.limit(0).selectExpr("doc_id", f"{NO_ID} AS duplicate_of")
    # Ranks sort survivors first, then by id.
    new = contenders.select(F.expr(f"IF({last}, '2', '1') || doc_id").alias("rank"), "minhash")
    old = survivors.select(F.concat(F.lit("0"), "doc_id").alias("rank"), "minhash")
    new_bands = _bands(new)
    rivals = _bands(old).join(new_bands, "band", "left_semi")
    leader = F.min("rank").over(Window.partitionBy("band")).alias("leader")
    pairs = new_bands.unionByName(rivals).select("rank", leader).where("rank != leader AND NOT startswith(rank, '0')")
    theirs = new.unionByName(old).select(F.col("rank").alias("leader"), F.col("minhash").alias("theirs"))
    compared = pairs.distinct().join(new, "rank", "inner").join(theirs, "leader", "inner")
    links = compared.where(_similarity() >= options.threshold).groupBy("rank").agg(F.min("leader").alias("leader"))
    return _follow_to_survivors(links, keep).select(_id("rank").alias("doc_id"), _id("leader").alias("duplicate_of"))


def copies_of(documents: DataFrame, texts: DataFrame, threshold: float) -> DataFrame:
    """The `doc_id` of each document that copies one of a few `texts`, which have `minhash`."""
    wanted = _bands(texts.select(F.col("minhash").alias("theirs"), "minhash"), "theirs")
    sharing = _bands(documents, "doc_id", "minhash").join(F.broadcast(wanted), "band", "inner")
    return sharing.where(_similarity() >= threshold).select("doc_id").distinct()


def nearest(new: DataFrame, old: DataFrame, threshold: float) -> DataFrame:
    """For each `row` of `new` that nearly copies a document of `old` in the same `place`, that document's `key`.

    Each band has one leader, a survivor if possible, so a cluster of copies costs time in proportion to its size."""
    rank = F.struct(F.col("duplicate_of").isNotNull(), "key", F.col("minhash").alias("theirs")).alias("rank")
    bands = _bands(old.select("place", rank, "minhash"), "place", "rank").groupBy("place", "band")
    leaders = bands.agg(F.min("rank").alias("rank")).select("place", "band", "rank.key", "rank.theirs")
    compared = _bands(new, "row", "place", "minhash").join(leaders, ["place", "band"], "inner")
    close = compared.withColumn("similarity", _similarity()).where(F.col("similarity") >= threshold)
    return close.groupBy("row").agg(F.max(F.struct("similarity", "key"))["key"].alias("key"))


def _bands(signed: DataFrame, *keep: str) -> DataFrame:
    starts = F.explode(F.expr(f"sequence(1, length(minhash), {BAND_BYTES})")).alias("start")
    band = F.expr(f"xxhash64(start, substring(minhash, start, {BAND_BYTES}))").alias("band")
    return signed.select("*", starts).select(*(keep or ["rank"]), band)


def _similarity() -> Column:
    """The share of equal values in `minhash` and `theirs`, which estimates Jaccard similarity."""
    starts = f"sequence(1, length(minhash), {VALUE_BYTES})"
    equal = f"substring(minhash, at, {VALUE_BYTES}) = substring(theirs, at, {VALUE_BYTES})"
    return F.expr(f"IF(minhash = theirs, 1, size(filter({starts}, at -> {equal})) / size({starts}))")


def _follow_to_survivors(links: DataFrame, keep: Keep) -> DataFrame:
    """Where a leader is itself a copy, move on to its leader. Each pass halves the longest chain."""
    while True:
        links = keep(links)
        onward = links.select(F.col("rank").alias("leader"), F.col("leader").alias("next"))
        if links.join(onward, "leader", "left_semi").isEmpty():
            return links
        links = links.join(onward, "leader", "left").select("rank", F.coalesce("next", "leader").alias("leader"))


def _id(rank: str) -> Column:
    return F.expr(f"substring({rank}, 2)")
