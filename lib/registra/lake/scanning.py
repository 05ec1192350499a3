"""Reading a large table in flat memory. A query would read far ahead, and so hold much of the table's text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from registra.lake.store import Lake

_BATCH_ROWS, _BUFFER_BYTES = 2048, 1 << 20
_THREADS = 4

Result = TypeVar("Result")


def scan(lake: Lake, table: str, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
    """A batch lacks the columns that came after its file was written."""
    for fragment in lake.dataset(table).get_fragments():
        with _opened(fragment) as file:
            yield from _batches(file, columns)


def scan_with(step: Callable[[pa.RecordBatch], Result], lake: Lake, table: str, columns: Sequence[str]) -> list[Result]:
    """Its result for each batch that `scan` would give."""
    return _from_each_file(lake, table, lambda file: map(step, _batches(file, columns)))


def rows_by_id(lake: Lake, table: str, ids: Sequence[str], columns: Sequence[str]) -> list[dict[str, Any]]:
    """The rows of a few documents. Past the last of them in a row group, only ids are read."""
    wanted = pa.array(ids, pa.string())

    def rows(file: pq.ParquetFile) -> Iterator[dict[str, Any]]:
        for group in range(file.num_row_groups):
            left = sum(pc.is_in(batch[0], wanted).true_count for batch in _batches(file, ["doc_id"], [group]))
            batches = _batches(file, ["doc_id", *columns], [group])
            while left:
                found = (batch := next(batches)).filter(pc.is_in(batch["doc_id"], wanted))
                left -= len(found)
                yield from found.to_pylist()

    return _from_each_file(lake, table, rows) if ids else []


def _from_each_file(lake: Lake, table: str, read: Callable[[pq.ParquetFile], Iterable[Result]]) -> list[Result]:
    def results(fragment: Any) -> list[Result]:
        with _opened(fragment) as file:
            return list(read(file))

    with ThreadPoolExecutor(_THREADS) as threads:
        return [result for some in threads.map(results, list(lake.dataset(table).get_fragments())) for result in some]


@contextmanager
def _opened(fragment: Any) -> Iterator[pq.ParquetFile]:
    with fragment.open() as stored:
        yield pq.ParquetFile(stored, pre_buffer=False, buffer_size=_BUFFER_BYTES)


def _batches(file: pq.ParquetFile, columns: Sequence[str], groups: list[int] | None = None) -> Iterator[pa.RecordBatch]:
    return iter(file.iter_batches(_BATCH_ROWS, groups, list(columns), use_threads=False))
