"""Applies the rules of identity to the few sightings and stored documents that have something to do with each other."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from registra.lake.frames import spark_schema
from registra.sources.pseudonyms import PSEUDONYM
from registra.stages.batches import in_tables
from registra.stages.duplicates import Keep, nearest
from registra.stages.identity import links
from registra.stages.identity.entries import PAGE, POST, ROW, Entry, Verdict, arrow_schema
from registra.stages.identity.versions import settle

CELLS = (
    *("source_id", "url", "domain", "title", "language", "word_count", "author", "thread_id", "community"),
    *("created_at", "fetched_at", "metadata", "minhash"),
)
"""The columns of a document that can change while its text stays."""

_PLACEHOLDERS = (
    *("", "-", "--", "?", "."),
    *("na", "n/a", "#n/a", "<na>", "nan", "null", "none", "nil", "undefined", "unknown"),
)
# Release 0.2.0 stored no kind.
_KIND = f"""coalesce(kind, CASE
    WHEN source RLIKE '(?i)[.](warc|wet|arc)([.][a-z0-9]+)?$' AND url IS NOT NULL THEN '{PAGE}'
    WHEN try_element_at(metadata, 'kind') IN ('comment', 'submission') AND community IS NOT NULL
        AND source_id IS NOT NULL THEN '{POST}'
    ELSE '{ROW}' END)"""
# A text file has its name for an id, which says nothing of its text.
_OWN_ID = f"IF(lower(source_id) IN {_PLACEHOLDERS} OR endswith(source, '/' || source_id), NULL, source_id)"
_URL = "IF(domain IS NULL, NULL, url)"
# Brackets stay, since they make smileys, and so does what tells 1.5 and -15 from 15.
_PUNCTUATION, _SPACING = r"[\p{Po}\p{Pd}\p{Pi}\p{Pf}](?!\d)", r"(?<!\d)[\s\p{Z}]+|[\s\p{Z}](?!\d)"
# A word that is a pseudonym, or that other settings may make one.
_MENTION = rf"(?i)(?<!\S)(?=\S*?(?:@|u/|/user|{PSEUDONYM.pattern}))\S+"


@dataclass(frozen=True)
class Batch:
    number: int
    threshold: float
    stable_ids: bool
    rereads: bool
    """Whether it reads a file that the lake has read before."""
    unchanged: bool
    """Whether such a file is as it was, and only the settings differ."""
    other_settings: bool
    """Whether the settings differ for such a file."""


def contested(sightings: DataFrame, stored: DataFrame, batch: Batch) -> DataFrame:
    """The `row` of each sighting, and the `key` of each stored document, that the rules must look at.

    There are none in a batch of all-new documents. With rereads, both frames have `family` and `other_settings`."""

    def clues(rows: DataFrame, *columns: str) -> DataFrame:
        name = f"IF(kind IN ('{PAGE}', '{POST}'), NULL, dataset || ' ' || coalesce({_OWN_ID}, {_URL}))"
        each = f"explode(array_distinct(array_compact(array(key, doc_id, {name})))) AS clue"
        return rows.selectExpr(each, "*").selectExpr("xxhash64(clue) AS clue", *columns)

    # A name that only the rows of one file share is no contest.
    ours = clues(sightings, "row", "IF(clue IN (key, doc_id), string(row), source) AS holder")
    theirs = clues(stored, "key", "'the lake' AS holder").join(ours, "clue", "left_semi")
    shared = Window.partitionBy("clue")
    found = ours.unionByName(theirs, allowMissingColumns=True)
    found = found.withColumn("contested", F.min("holder").over(shared) != F.max("holder").over(shared))
    found = found.where("contested").select("row", "key")
    if batch.rereads:
        for rows, column in ((sightings, "row"), (stored, "key")):
            found = found.unionByName(rows.where("family IS NOT NULL").select(column), allowMissingColumns=True)
    return found


def verdicts(sightings: DataFrame, stored: DataFrame, contest: DataFrame, batch: Batch, keep: Keep) -> DataFrame:
    """The fields of `Verdict`, for what `contested` found."""
    rivals = stored.join(contest.select("key"), "key", "left_semi")
    # Naming their batches spares reading the texts of all others.
    ages = rivals.groupBy("batch").agg(F.max(F.col("kind").isNull()).alias("unsorted")).collect()
    rivals = rivals.where(F.col("batch").isin([age.batch for age in ages]))
    entries = _entries(sightings.join(contest.select("row"), "row", "left_semi"), rivals)

    is_row, name = f"kind = '{ROW}'", "dataset || ' ' || coalesce(own_id, url)"
    by_name = partial(links.by_name, threshold=batch.threshold, stable_ids=batch.stable_ids)
    if any(age.unsorted for age in ages):
        # The rows that release 0.2.0 put under one key are sorted by today's rule first.
        entries = _apply(by_name, entries, f"IF({is_row} AND row IS NULL, {name}, NULL)")
        entries = entries.withColumn("loose", F.expr("loose AND row IS NOT NULL"))
    if batch.unchanged:
        entries = _apply(links.by_position, entries, "family || ' ' || source || ' ' || position")
    if batch.rereads:
        entries = _apply(links.by_text, entries, f"IF({is_row}, family || ' ' || gist, NULL)")
        if batch.other_settings:
            entries = _apply(links.by_masked_text, entries, f"IF({is_row}, family || ' ' || masked, NULL)")
        entries = _link_corrections(keep(entries), batch.threshold)
    entries = _apply(by_name, entries, f"IF({is_row}, {name}, NULL)")
    entries = _apply(partial(links.by_doc_id, batch=batch.number), entries, "doc_id")
    return _apply(partial(settle, batch=batch.number), entries, "key", Verdict)


def _entries(sightings: DataFrame, stored: DataFrame) -> DataFrame:
    rows = sightings.unionByName(stored, allowMissingColumns=True)
    # Only a batch that reads files again has these.
    unset = {"family": None, "other_settings": False, "withdrawn": False}
    rows = rows.withColumns({name: F.lit(value) for name, value in unset.items() if name not in rows.columns})
    rows = rows.withColumns({"unsorted": F.col("kind").isNull(), "kind": F.expr(_KIND)})
    bare = F.regexp_replace(F.regexp_replace(F.lower("text"), _PUNCTUATION, ""), _SPACING, "")
    cells = ", ".join("array_sort(map_entries(metadata)) AS metadata" if name == "metadata" else name for name in CELLS)
    derived = {
        "key": f"IF(unsorted AND kind = '{ROW}', doc_id, key)",
        "stored_key": "key",
        "edition": "coalesce(edition, batch)",
        "fetched": "unix_micros(fetched_at)",
        "own_id": _OWN_ID,
        "url": _URL,
        # A row's title is a cell like any other.
        "content": f"xxhash64(text, comments, IF(kind = '{ROW}', NULL, title))",
        "gist": "xxhash64(IF(bare = '', text, bare), comments)",
        "masked": "IF(other_settings AND nameless != text, xxhash64(nameless), NULL)",
        "pseudonyms": f"IF(other_settings, regexp_count(text, '{PSEUDONYM.pattern}'), 0)",
        "cells": f"xxhash64(to_json(struct({cells})))",
        "loose": f"kind = '{ROW}' AND (row IS NOT NULL OR unsorted)",
        "taken": "coalesce(withdrawn, false)",
        "outdated": "coalesce(withdrawn, false)",
    }
    fields = spark_schema(arrow_schema(Entry))
    columns = (F.expr(derived.get(f.name, f.name)).cast(f.dataType).alias(f.name) for f in fields)
    return rows.withColumns({"bare": bare, "nameless": F.regexp_replace("text", _MENTION, "@")}).select(*columns)


def _link_corrections(entries: DataFrame, threshold: float) -> DataFrame:
    """A long row that is new to its file is a version of a near-copy, of the same name, that the file has lost."""
    place = F.expr("family || ' ' || coalesce(own_id, url, '')").alias("place")
    rows = entries.where(f"kind = '{ROW}' AND family IS NOT NULL")
    new = rows.where("row IS NOT NULL AND loose").select("row", place, "minhash")
    lost = rows.where("row IS NULL AND NOT taken AND superseded_by IS NULL")
    found = nearest(new, lost.select("key", "duplicate_of", place, "minhash"), threshold)
    linked = entries.join(found.withColumnRenamed("key", "found"), "row", "left")
    return linked.withColumns({"key": F.coalesce("found", "key"), "loose": F.expr("loose AND found IS NULL")})


def _apply(
    rule: Callable[[list[Entry]], Iterable[Any]], entries: DataFrame, group: str, result: Any = Entry
) -> DataFrame:
    """Give the rule each group of entries. Those for which the SQL expression `group` is null pass unchanged."""
    names, schema = arrow_schema(Entry).names, arrow_schema(result)

    def outcomes(batches: Iterable[pa.RecordBatch]) -> Iterator[Any]:
        rows = (row for batch in batches for row in zip(*batch.to_pydict().values(), strict=True))
        for shared, members in groupby(rows, lambda row: row[0]):
            read = (Entry(*member[1:]) for member in members)
            yield from read if shared is None else rule(list(read))

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        columns = schema.names
        values = attrgetter(*columns)
        rows = (dict(zip(columns, values(outcome), strict=True)) for outcome in outcomes(batches))
        for table in in_tables(rows, schema):
            yield from table.to_batches()

    grouped = entries.select(F.expr(group).alias("shared"), *names).repartition(F.coalesce("shared", "doc_id"))
    return grouped.sortWithinPartitions("shared").mapInArrow(run, spark_schema(schema))
