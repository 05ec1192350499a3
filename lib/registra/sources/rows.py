"""The tables and lists that people hand to a command: seeds, pairs, review sheets, URLs."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from os import PathLike
from typing import Any

from registra.errors import RegistraError
from registra.sources.cells import Columns, cell_text, listed, match_columns
from registra.sources.delimited import MAX_TITLE_LINES, NoHeader, Wanted
from registra.sources.formats import sniff_format, split_name
from registra.sources.json_lines import cells_of
from registra.sources.options import MAX_RECORD_BYTES
from registra.sources.readers import Delimited, Table, reader_class
from registra.sources.records import BadRecord, Frame, Reject, bad_encoding, too_large
from registra.sources.streams import Stream, encoding_of, is_decoded, open_bytes
from registra.sources.workbooks import sheet_lines

_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


class Row(dict[str, str | None]):
    """Cells by canonical name, without surrounding white space; None where one is blank or absent."""

    line: int
    cells: dict[str, Any]
    """All the row's cells, as the file has them."""


def read_rows(path: str | PathLike[str], columns: Columns, required: Sequence[str] = ()) -> Iterator[Row]:
    """The rows of a CSV, TSV, Excel, JSON Lines or Parquet file. A required column must exist, even if blank."""
    accepted = {name: [*headers, name] for name, headers in columns.items()}
    match = lru_cache(64)(lambda header: match_columns(header, accepted))

    def wanted(header: Sequence[str]) -> list[str]:
        found = match(tuple(header))
        return list(found.values()) if all(name in found for name in required) else []

    def missing(where: str, present: str, names: Sequence[str]) -> RegistraError:
        needs = " and ".join(f"a column named {' or '.join(dict.fromkeys(accepted[name]))}" for name in names)
        return RegistraError(f"{where} needs {needs}, but has: {present}")

    with open_bytes(str(path)) as stream:
        try:
            has_columns = False
            for frame in _frames(str(path), stream, wanted):
                where = f"{path}, line {frame.position}"
                if isinstance(frame, Reject):
                    raise RegistraError(f"{where}: {frame.detail}")
                try:
                    cells = cells_of(frame)
                    found = match(tuple(cells))
                    values = {name: cell_text(cells[header]) for name, header in found.items()}
                except BadRecord as error:
                    raise RegistraError(f"{where}: {error}") from None
                # JSON writers leave out the keys of nulls, so only the first row must have them all.
                if not has_columns and (absent := [name for name in required if name not in found]):
                    raise missing(where, listed(cells), absent)
                has_columns = True
                row = Row({name: (values.get(name) or "").strip() or None for name in columns})
                row.line, row.cells = frame.position, cells
                yield row
        except NoHeader as error:
            absent = [name for name in required if name not in match(tuple(error.cells))]
            raise missing(str(path), str(error), absent or list(columns)[:1]) from None


def read_list(path: str | PathLike[str], headers: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The line and value of each entry of a list: one a line, or the column of a table that has one of `headers`.

    Blank lines and lines that start with # are skipped.
    """
    with open_bytes(str(path)) as stream:
        reader = reader_class(_format(str(path), stream))
        is_sheet = reader is Delimited
        is_table = issubclass(reader, Table) and not is_sheet
        encoding = encoding_of(stream, "utf-8")
        lines = chain.from_iterable(sheet_lines(stream, encoding, MAX_RECORD_BYTES))
        top = [] if is_table else list(islice(lines, MAX_TITLE_LINES + 1))
        written = [line for line in top if line and line.strip(",;\t\n ") and not line.startswith("#")]
        # A header may start with the # of its row numbers.
        titles = (line for line in top if line and not line.startswith("# "))
        cells = (cell.strip('"\n ') for line in titles for cell in re.split(r"[,;\t|]", line))
        if is_table or match_columns(cells, {"value": headers}) or _has_columns(written, is_sheet):
            rows = read_rows(path, {headers[0]: headers}, headers[:1])
            entries: Iterator[tuple[int, str | None]] = ((row.line, row[headers[0]]) for row in rows)
        else:
            entries = _plain_entries(str(path), chain(top, lines), encoding, is_sheet)
        yield from ((line, value) for line, value in entries if value and not value.startswith("#"))


def _has_columns(lines: Sequence[str], is_sheet: bool) -> bool:
    """Whether most lines have several cells. Only a header can then tell which of them is the entry."""
    bare = [_QUOTED.sub("cell", line).strip(",;\t\n ") for line in lines]
    return any(2 * sum(mark in line for line in bare) > len(bare) for mark in (",;\t" if is_sheet else "\t"))


def _plain_entries(path: str, lines: Iterator[str | None], encoding: str, is_sheet: bool) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, 1):
        if line is None or "\0" in line or not is_decoded(line):
            problem = too_large(MAX_RECORD_BYTES) if line is None else bad_encoding(encoding)
            raise RegistraError(f"{path}, line {number}: {problem}")
        value = line.strip().strip("\ufeff")
        # A spreadsheet saves an empty cell as a separator, and quotes a value that holds one.
        if is_sheet or not value.strip(",;"):
            value = value.strip(",; ")
            value = quoted[1].replace('""', '"').strip() if (quoted := _QUOTED.fullmatch(value)) else value
        yield number, value


def _format(path: str, stream: Stream) -> str | None:
    return sniff_format(stream) or split_name(path)[1]


def _frames(path: str, stream: Stream, wanted: Wanted) -> Iterator[Frame | Reject]:
    """A file of any other name is taken for delimited text."""
    reader = reader_class(_format(path, stream))
    return (reader if issubclass(reader, Table) else Delimited).rows(stream, "utf-8", MAX_RECORD_BYTES, wanted)
