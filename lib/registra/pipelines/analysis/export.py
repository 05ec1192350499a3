"""`export`: a selection of the corpus as one file, streamed without Spark."""

from typing import Any, BinaryIO

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from registra.errors import UsageError
from registra.lake.store import Lake
from registra.outputs import check_file, whole_file
from registra.pipelines.analysis.selection import Selection
from registra.sources.formats import split_name

# Users' own ids repeat between data sets, and may within one.
_SHARED = "source_id IN (SELECT source_id FROM corpus WHERE source_id IS NOT NULL GROUP BY 1 HAVING count(*) > 1)"
_HPLT_COLUMNS = f"""if({_SHARED}, doc_id, coalesce(source_id, doc_id)) AS id, register_probabilities,
    if({_SHARED}, dataset, NULL) AS dataset, if({_SHARED}, source_id, NULL) AS source_id"""


def export(lake: Lake, output: str, style: str | None, selection: Selection) -> dict[str, Any]:
    named = split_name(output)[1]
    if (style := style or named) not in ("jsonl", "parquet", "hplt"):
        raise UsageError(f"{output}: end the name in .jsonl or .parquet, or give --format")
    as_parquet = style == "parquet" or (style == "hplt" and named == "parquet")
    check_suffix(output, *(("parquet", "Parquet", ".parquet") if as_parquet else ("jsonl", "JSON Lines", ".jsonl")))
    check_file(output)
    condition, values = selection.condition(lake)
    if style == "hplt":
        condition += " AND cardinality(register_probabilities) > 0"
    rows = lake.stream(f"SELECT {_HPLT_COLUMNS if style == 'hplt' else '*'} FROM corpus WHERE {condition}", values)
    with whole_file(output) as file:
        count = _write_parquet(rows, file) if as_parquet else _write_lines(rows, file, with_nulls=style != "hplt")
    return {"output": output, "format": style, "rows": count}


def check_suffix(output: str, written: str, title: str, suffix: str) -> None:
    """Refuse a name that promises another format than the one `written`, which is a key of FORMATS."""
    fitting = (None, written) if written == "parquet" else (None, written, "text")
    if split_name(output)[1] not in fitting or output.lower().endswith(".xlsx"):
        raise UsageError(f"{output} would hold {title}, which its name does not say: end the name in {suffix}")


def _write_lines(rows: pa.RecordBatchReader, file: BinaryIO, with_nulls: bool) -> int:
    count = 0
    for batch in rows:
        lines = batch.to_pylist(maps_as_pydicts="lossy")
        if not with_nulls:
            lines = [{name: value for name, value in line.items() if value is not None} for line in lines]
        file.write(b"".join(orjson.dumps(line) + b"\n" for line in lines))
        count += batch.num_rows
    return count


def _write_parquet(rows: pa.RecordBatchReader, file: BinaryIO) -> int:
    count = 0
    with pq.ParquetWriter(file, rows.schema, compression="zstd") as writer:
        for batch in rows:
            writer.write_batch(batch)
            count += batch.num_rows
    return count
