"""Documents to segments, each with its language."""

from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame

from registra.lake.tables.texts import SEGMENTS
from registra.stages.batches import Row, in_tables, map_batches
from registra.text.language import identify_languages
from registra.text.options import LanguageOptions
from registra.text.segments import segment


def segments(documents: DataFrame, size: int, language: LanguageOptions) -> DataFrame:
    def step(batch: pa.Table) -> Iterator[pa.Table]:
        rows = (row for document in batch.to_pylist() for row in _segments_of(document, size, language))
        return in_tables(rows, SEGMENTS.schema)

    return map_batches(documents.select("doc_id", "text", "comments", "language", "batch"), step, SEGMENTS.schema)


def _segments_of(document: Row, size: int, language: LanguageOptions) -> Iterator[Row]:
    pieces = [("body", piece) for piece in segment(document["text"], size)]
    pieces += [("comments", piece) for piece in segment(document["comments"] or "", size)]
    for position, (part, text) in enumerate(pieces):
        whole = part == "body" and len(text) == len(document["text"])
        yield {
            "segment_id": f"{document['doc_id']}-{position}",
            "doc_id": document["doc_id"],
            "position": position,
            "part": part,
            "text": text,
            "length": len(text),
            "language": document["language"] if whole else identify_languages([text], language)[0],
            "batch": document["batch"],
        }
