"""Reading a large table in flat memory. A query would read far ahead, and so hold much of the table's text."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from registra.lake.store import Lake

_BATCH_ROWS, _BUFFER_BYTES = 2048, 1 << 20


def scan(lake: Lake, table: str, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
    """A batch lacks the columns that came after its file was written."""
    for fragment in lake.dataset(table).get_fragments():
        with fragment.open() as stored:
            file = pq.ParquetFile(stored, pre_buffer=False, buffer_size=_BUFFER_BYTES)
            yield from file.iter_batches(_BATCH_ROWS, columns=list(columns), use_threads=False)
