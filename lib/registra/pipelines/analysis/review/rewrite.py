"""Rewriting a user's seed file in its own format, with all its rows and columns."""

import json
from collections.abc import Mapping
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from registra.errors import UsageError
from registra.formality.examples import COLUMNS, Example, class_of, is_delimited, text_of
from registra.formality.inputs import plain
from registra.learning.task import UNDETERMINED
from registra.outputs import edited_file
from registra.pipelines.analysis.review.sheet import Rows, column_names, write_delimited
from registra.sources.cells import cell_text, match_columns
from registra.sources.formats import sniff_format, split_name
from registra.sources.rows import read_rows
from registra.sources.streams import open_bytes
from registra.text.sheets import sheet_cell

_HEADERS = {name: [*others, name] for name, others in COLUMNS.items()}


def require_rewritable(seed_file: str) -> None:
    if split_name(seed_file)[1] not in ("jsonl", "csv", "tsv", "parquet"):
        raise UsageError(f"{seed_file} cannot be rewritten: save the seed as .jsonl, .csv, .tsv or .parquet")


def rewrite_seed(seed_file: str, seed: Mapping[str, Example]) -> None:
    """`seed` has every example, by its plain text. The version before is kept as FILE.bak."""
    rows = _updated_rows(seed_file, seed)
    with open_bytes(seed_file) as stream:
        style, before = sniff_format(stream) or split_name(seed_file)[1], stream.read()
    with edited_file(seed_file) as file:
        if style == "parquet":
            _write_parquet(rows, file, pq.read_schema(pa.BufferReader(before)))
        elif style == "jsonl":
            _write_json(rows, file, as_array=b"[" in before.partition(b"{")[0])
        else:
            write_delimited(rows, file, "\t" if style == "tsv" else ",")


def _updated_rows(seed_file: str, seed: Mapping[str, Example]) -> list[dict[str, Any]]:
    """The file's rows with all their columns, then the new ones.

    Each is given its present split, since texts without one would be dealt out anew."""
    rows, new = [], dict(seed)
    for row in read_rows(seed_file, COLUMNS, required=["text", "label"]):
        cells = dict(row.cells)
        if example := seed.get(key := plain(text_of(row, seed_file))):
            headers = {name: name for name in COLUMNS} | match_columns(cells, _HEADERS)
            if not row["split"]:
                cells[headers["split"]] = example.split
            if class_of(row["label"] or "") != example.label:
                cells[headers["label"]] = _spelled(example.label)
            new.pop(key, None)
        rows.append(cells)
    for example in new.values():
        text = sheet_cell(example.text) if is_delimited(seed_file) else example.text
        values = {"id": example.id, "text": text, "label": _spelled(example.label), "split": example.split}
        rows.append({headers[name]: value for name, value in values.items()})
    return rows


def _spelled(label: str) -> str:
    return "none" if label == UNDETERMINED else label


def _write_json(rows: Rows, file: BinaryIO, as_array: bool) -> None:
    lines = [json.dumps(row, ensure_ascii=False).encode() for row in rows]
    file.write(b"[\n%b\n]\n" % b",\n".join(lines) if as_array else b"\n".join(lines) + b"\n")


def _write_parquet(rows: Rows, file: BinaryIO, before: pa.Schema) -> None:
    types = dict(zip(before.names, before.types, strict=True))

    def column(name: str) -> pa.Array:
        values = [row.get(name) for row in rows]
        try:
            return pa.array(values, types.get(name))
        except pa.ArrowException:  # Numbered ids or labels become text once text joins them.
            return pa.array(map(cell_text, values), pa.string())

    pq.write_table(pa.table({name: column(name) for name in column_names(rows)}), file)
