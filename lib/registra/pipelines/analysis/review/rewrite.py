"""Rewriting a user's seed file in its own format, with all its rows and columns."""

import json
from collections.abc import Mapping, Set
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from registra.errors import UsageError
from registra.learning.examples import Example, is_delimited, table_rows
from registra.learning.method import Method
from registra.learning.task import UNDETERMINED, Answer
from registra.outputs import edited_file
from registra.pipelines.analysis.review.sheet import Rows, column_names, write_delimited
from registra.sources.cells import cell_text, match_columns
from registra.sources.formats import sniff_format, split_name
from registra.sources.streams import open_bytes
from registra.text.plain import plain
from registra.text.sheets import sheet_cell


def require_rewritable(seed_file: str) -> None:
    if split_name(seed_file)[1] not in ("jsonl", "csv", "tsv", "parquet"):
        raise UsageError(f"{seed_file} cannot be rewritten: save the seed as .jsonl, .csv, .tsv or .parquet")


def rewrite_seed(seed_file: str, method: Method, seed: Mapping[str, Example], changed: Set[str]) -> None:
    """`seed` has every example, by its plain text, and `changed` the new or relabelled ones."""
    rows = _updated_rows(seed_file, method, seed, changed)
    with open_bytes(seed_file) as stream:
        style, before = sniff_format(stream) or split_name(seed_file)[1], stream.read()
    with edited_file(seed_file) as file:
        if style == "parquet":
            _write_parquet(rows, file, pq.read_schema(pa.BufferReader(before)))
        elif style == "jsonl":
            _write_json(rows, file, as_array=b"[" in before.partition(b"{")[0])
        else:
            write_delimited(rows, file, "\t" if style == "tsv" else ",")


def _updated_rows(seed_file: str, method: Method, seed: Mapping[str, Example], changed: Set[str]) -> Rows:
    """The file's rows with all their columns, then the new ones.

    Each is given its present split, since texts without one would be dealt out anew."""
    rows, new = [], dict(seed)
    accepted = {name: [*headers, name] for name, headers in method.columns.items()}
    for row in table_rows(seed_file, accepted):
        cells = dict(row.cells)
        if example := seed.get(key := plain(row["text"] or "")):
            headers = {name: name for name in accepted} | match_columns(cells, accepted)
            as_list = isinstance(cells.get(headers["label"]), list)
            if "split" in headers and not row["split"]:
                cells[headers["split"]] = example.split
            if key in changed:
                cells[headers["label"]] = _label_cell(example, method, as_list)
            new.pop(key, None)
        rows.append(cells)
    for example in new.values():
        text = sheet_cell(example.text) if is_delimited(seed_file) else example.text
        label = _label_cell(example, method, as_list)
        values = {"id": example.id, "text": text, "label": label, "split": example.split}
        rows.append({headers[name]: value for name, value in values.items() if name in headers})
    return rows


def _label_cell(example: Example, method: Method, as_list: bool) -> Any:
    if example.score is not None:
        return example.score
    if as_list:
        return list(example.labels)
    if method.task.answer == Answer.SEVERAL_LABELS:
        return json.dumps(example.labels, ensure_ascii=False)  # Read alike, whatever parts the labels of other rows.
    return method.no_class if method.no_class and example.label == UNDETERMINED else example.label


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
