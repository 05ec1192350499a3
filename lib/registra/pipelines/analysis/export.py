"""`export`: a selection of the corpus as one file, streamed without Spark."""

from typing import Any, BinaryIO

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from registra.errors import UsageError
from registra.lake.store import Lake
from registra.outputs import whole_file
from registra.pipelines.analysis.selection import Selection
from registra.sources.formats import split_name

_HPLT_COLUMNS = "coalesce(source_id, doc_id) AS id, register_probabilities"


def export(lake: Lake, output: str, style: str | None, selection: Selection) -> dict[str, Any]:
    style = style or split_name(output)[1]
    if style not in ("jsonl", "parquet", "hplt"):
        raise UsageError(f"{output}: end the name in .jsonl or .parquet, or give --format")
    condition, values = selection.condition(lake)
    if style == "hplt":
        condition += " AND cardinality(register_probabilities) > 0"
    rows = lake.stream(f"SELECT {_HPLT_COLUMNS if style == 'hplt' else '*'} FROM corpus WHERE {condition}", values)
    with whole_file(output) as file:
        count = (_write_parquet if style == "parquet" else _write_lines)(rows, file)
    return {"output": output, "format": style, "rows": count}


def _write_lines(rows: pa.RecordBatchReader, file: BinaryIO) -> int:
    count = 0
    for batch in rows:
        file.write(b"".join(orjson.dumps(row) + b"\n" for row in batch.to_pylist(maps_as_pydicts="lossy")))
        count += batch.num_rows
    return count


def _write_parquet(rows: pa.RecordBatchReader, file: BinaryIO) -> int:
    count = 0
    with pq.ParquetWriter(file, rows.schema, compression="zstd") as writer:
        for batch in rows:
            writer.write_batch(batch)
            count += batch.num_rows
    return count
