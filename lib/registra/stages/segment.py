"""Documents to segments, each with its language."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame

from registra.lake.tables.texts import SEGMENTS
from registra.stages.batches import Row, in_tables, map_batches
from registra.text.language import identify_languages
from registra.text.options import LanguageOptions
from registra.text.segments import segment


class Segment(NamedTuple):
    text: str
    language: str | None


def segments(documents: DataFrame, size: int, language: LanguageOptions) -> DataFrame:
    def step(batch: pa.Table) -> Iterator[pa.Table]:
        rows = (row for document in batch.to_pylist() for row in _rows_of(document, size, language))
        return in_tables(rows, SEGMENTS.schema)

    return map_batches(documents.select("doc_id", "text", "comments", "language", "batch"), step, SEGMENTS.schema)


def segments_of(text: str, language: str | None, size: int, options: LanguageOptions) -> list[Segment]:
    """`language` is that of the whole text, and so that of its only segment."""
    pieces = segment(text, size)
    return list(map(Segment, pieces, [language] if len(pieces) == 1 else identify_languages(pieces, options)))


def _rows_of(document: Row, size: int, options: LanguageOptions) -> Iterator[Row]:
    comments = segment(document["comments"] or "", size)
    parts = [("body", piece) for piece in segments_of(document["text"], document["language"], size, options)]
    parts += [("comments", piece) for piece in map(Segment, comments, identify_languages(comments, options))]
    for position, (part, (text, language)) in enumerate(parts):
        yield {
            "segment_id": f"{document['doc_id']}-{position}",
            "doc_id": document["doc_id"],
            "position": position,
            "part": part,
            "text": text,
            "length": len(text),
            "language": language,
            "batch": document["batch"],
        }
