"""Printing the result of a query."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, TextIO

import pyarrow as pa
from tabulate import tabulate

from registra.errors import UsageError
from registra.text.sheets import sheet_cell

TABLE_ROWS = 1000
TABLE_CELL_CHARACTERS = 80


def print_result(result: pa.RecordBatchReader, style: str, out: TextIO) -> None:
    """`csv` and `jsonl` stream every row; a `table` is for reading, and says where it is cut."""
    names, rows = result.schema.names, _rows(result)
    if style == "jsonl":
        out.writelines(_json(dict(zip(names, row, strict=True))) + "\n" for row in rows)
    elif style == "csv":
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow(names)
        writer.writerows(map(_csv_cell, row) for row in rows)
    else:
        shown = [[_table_cell(value) for value in row] for row in islice(rows, TABLE_ROWS)]
        print(tabulate(shown, names, disable_numparse=True), file=out)
        if next(rows, None):
            print(f"(the first {TABLE_ROWS:,} rows; --format csv or jsonl prints all)", file=out)


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return sheet_cell(value)
    return _json(value) if isinstance(value, list | dict | bytes) else value


def _rows(result: pa.RecordBatchReader) -> Iterator[tuple[Any, ...]]:
    try:
        for batch in result:
            yield from zip(*(column.to_pylist(maps_as_pydicts="lossy") for column in batch.columns), strict=True)
    except (OSError, pa.ArrowException) as error:  # DuckDB finds some faults only while it streams.
        raise UsageError(str(error)) from None


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=lambda odd: odd.hex() if isinstance(odd, bytes) else str(odd))


def _table_cell(value: Any) -> str:
    text = _json(value) if isinstance(value, list | dict | bytes) else "" if value is None else str(value)
    text = one_line(text)
    return text if len(text) <= TABLE_CELL_CHARACTERS else f"{text[: TABLE_CELL_CHARACTERS - 1]}…"


def one_line(text: str) -> str:
    """Control characters in a page could otherwise command the terminal."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text)
