"""A table's rows as `tag` reads them: the text as written, the id as stored, and nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from registra.sources.cells import cell_text, listed, match_columns, prose
from registra.sources.documents import document_columns, missing_column
from registra.sources.options import IngestOptions
from registra.sources.records import Record, Reject


@dataclass(frozen=True, slots=True)
class BareRow(Record):
    id_column: str | None = None
    id_cell: Any = None


def bare_row(position: int, cells: Mapping[str, Any], options: IngestOptions) -> BareRow | Reject:
    found = bare_columns(tuple(cells), options)
    for name in ("text", *(["id"] if options.id_column else [])):
        if name not in found:
            return missing_column(name, listed(cells), options).at(position)
    cell = cells[found["id"]] if "id" in found else None
    text = prose(cells[found["text"]])
    return BareRow(position, text, source_id=cell_text(cell), id_column=found.get("id"), id_cell=cell)


def needed_headers(header: Sequence[str], options: IngestOptions) -> Sequence[str]:
    """Those of the text and the id. If one that is needed is missing, all, so that the message can list them."""
    found = bare_columns(tuple(header), options)
    return list(found.values()) if "text" in found and ("id" in found or not options.id_column) else header


@lru_cache(64)
def bare_columns(header: tuple[str, ...], options: IngestOptions) -> dict[str, str]:
    columns = document_columns(options)
    return match_columns(header, {name: columns[name] for name in ("text", "id")})
