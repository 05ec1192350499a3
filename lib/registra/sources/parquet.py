"""Parquet files, read a few megabytes at a time."""

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from registra.sources.records import BadRecord, Frame, Reason, Reject, too_large
from registra.sources.streams import ALWAYS_ALLOWED_BYTES, MAX_EXPANSION, Stream

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile

_BATCH_BYTES = 4 << 20
# Dictionary encoding hides the true size of repeated texts, so the rows of a batch are capped too.
_BATCH_ROWS = 256


def parquet_frames(
    stream: Stream,
    limit: int,
    start: int = 0,
    end: int = sys.maxsize,
    choose: Callable[[Sequence[str]], Sequence[str]] = list,
) -> Iterator[Frame | Reject]:
    """The rows from `start` up to `end`, counted from 0. Only the columns that `choose` picks are read."""
    file = _open(stream, limit)
    sizes, columns = _group_rows(file), choose(file.schema_arrow.names)
    for group, (row, size) in enumerate(zip(accumulate(sizes, initial=0), sizes, strict=False)):
        last = row + size
        if last <= start or row >= end:
            continue
        rows_a_batch = min(
            _BATCH_ROWS, 1 + _BATCH_BYTES * size // max(1, file.metadata.row_group(group).total_byte_size)
        )
        try:
            for batch in file.iter_batches(rows_a_batch, [group], columns, use_threads=False):
                first = max(start, row)
                if first < row + len(batch):
                    yield from _batch_frames(batch.slice(first - row, end - first), first + 1, limit)
                row += len(batch)
                if row >= end:
                    break
        except (pa.ArrowException, OSError) as error:
            if getattr(error, "errno", None):
                raise
            if row >= start:
                yield Reject(
                    row + 1, Reason.DAMAGED, f"rows {row + 1} to {last} cannot be decoded: copy the file again"
                )


def row_cuts(stream: Stream, limit: int, target_bytes: int) -> Iterator[tuple[int, int]]:
    """The row at which each piece ends, and its bytes. Only a row group past the target is cut inside."""
    file = _open(stream, limit)
    row = waiting = 0
    for group, rows in enumerate(_group_rows(file)):
        size = file.metadata.row_group(group).total_byte_size
        # A piece decodes its group from the start, so their number is capped.
        pieces = max(1, min(size // target_bytes, rows, 16))
        for piece in range(1, pieces + 1):
            waiting += size // pieces
            if waiting >= target_bytes:
                yield row + rows * piece // pieces, waiting
                waiting = 0
        row += rows
    if waiting:
        yield row, waiting


def _open(stream: Stream, limit: int) -> "ParquetFile":
    from pyarrow.parquet import ParquetFile

    source: Any = stream
    if not stream.seekable():
        source = io.BytesIO(data := stream.read(limit + 1))
        if len(data) > limit:
            raise BadRecord(Reason.TOO_LARGE, "a Parquet file this large must be decompressed first")
    try:
        file = ParquetFile(source, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if getattr(error, "errno", None):
            raise
        raise BadRecord(Reason.DAMAGED, "it is not a Parquet file, or it is cut off") from None
    # A page is decompressed whole, so this is checked before any is read.
    expanded = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
    if expanded > max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * source.seek(0, io.SEEK_END)):
        raise BadRecord(Reason.TOO_LARGE, f"the file expands over {MAX_EXPANSION:,} times: write it uncompressed")
    return file


def _group_rows(file: "ParquetFile") -> list[int]:
    return [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]


def _batch_frames(batch: pa.RecordBatch, position: int, limit: int) -> Iterator[Frame | Reject]:
    try:
        rows = batch.to_pylist() if batch.nbytes <= limit else None
        problem = too_large(limit)
    except (ValueError, OverflowError):
        rows, problem = None, BadRecord(Reason.MALFORMED, "a string is not UTF-8, or a date is out of range")
    if rows is not None:
        yield from (Frame(number, row) for number, row in enumerate(rows, position))
    elif len(batch) == 1:
        yield problem.at(position)
    else:
        for offset in range(len(batch)):
            yield from _batch_frames(batch.slice(offset, 1), position + offset, limit)
