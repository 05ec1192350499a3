"""Reading a large table in flat memory. A query would read far ahead, and so hold much of the table's text."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from registra.lake.store import Lake

_BATCH_ROWS, _BUFFER_BYTES = 2048, 1 << 20

Result = TypeVar("Result")


def scan(lake: Lake, table: str, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
    """A batch lacks the columns that came after its file was written."""
    for fragment in lake.dataset(table).get_fragments():
        with _opened(fragment) as file:
            yield from _batches(file, columns)


def map_files(lake: Lake, table: str, columns: Sequence[str], step: Callable[[pa.RecordBatch], Result]) -> list[Result]:
    """The result for each batch that `scan` would give, with a file on each core."""

    def results(fragment: Any) -> list[Result]:
        with _opened(fragment) as file:
            return [step(batch) for batch in _batches(file, columns)]

    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        return [result for some in threads.map(results, list(lake.dataset(table).get_fragments())) for result in some]


def rows_by_id(lake: Lake, table: str, ids: Sequence[str], columns: Sequence[str]) -> Iterator[dict[str, Any]]:
    """The rows of these documents. Of a row group, only the ids are read past the last of them."""
    wanted = pa.array(ids, pa.string())
    for fragment in lake.dataset(table).get_fragments() if ids else ():
        with _opened(fragment) as file:
            for group in range(file.num_row_groups):
                left = pc.sum(pc.is_in(file.read_row_group(group, ["doc_id"])["doc_id"], wanted)).as_py()
                batches = _batches(file, ["doc_id", *columns], [group])
                while left:
                    found = (batch := next(batches)).filter(pc.is_in(batch["doc_id"], wanted))
                    left -= len(found)
                    yield from found.to_pylist()


@contextmanager
def _opened(fragment: Any) -> Iterator[pq.ParquetFile]:
    with fragment.open() as stored:
        yield pq.ParquetFile(stored, pre_buffer=False, buffer_size=_BUFFER_BYTES)


def _batches(file: pq.ParquetFile, columns: Sequence[str], groups: list[int] | None = None) -> Iterator[pa.RecordBatch]:
    return iter(file.iter_batches(_BATCH_ROWS, groups, list(columns), use_threads=False))
