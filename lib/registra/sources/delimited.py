"""CSV and TSV as spreadsheets, programs and people write them."""

import csv
import re
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from registra.sources.cells import fold, listed
from registra.sources.records import BadRecord, Frame, Reason, Reject, bad_encoding, too_large
from registra.sources.streams import Stream, encoding_of, is_decoded
from registra.sources.workbooks import sheet_lines

MAX_TITLE_LINES = 20
MAX_COLUMNS = 16_384  # as many as a spreadsheet has
# In a table of one column, a comma or a semicolon is part of the text.
_NO_SEPARATOR = "\x1f"
_VALUE = re.compile(r"^\W*\d[\d\W]*$|[:.!]\s*$|: |\S@|://|\d{4}-\d\d|^sep=")
_BAD_QUOTE = 'a quoted cell is not closed, or holds a quote that is not doubled: write " as "" inside quotes'

Wanted = Callable[[Sequence[str]], Sequence[str]]
"""Gives the names in a header that the reader needs; none if it lacks any."""


class NoHeader(Exception):
    """Its message lists the cells of the line that is most like a header."""

    def __init__(self, cells: Sequence[str]) -> None:
        # The message is stored in `runs`, and a file without a header may start with a person's details.
        has_values = any("@" in cell.lstrip("@ ") or "://" in cell for cell in cells)
        super().__init__("the values of its first row (add a header)" if has_values else listed(cells))
        self.cells = cells


class _Lines:
    """Feeds the csv module, and remembers the lines of the current row so that they can be read again."""

    def __init__(self, lines: Iterator[str | None], limit: int) -> None:
        self._lines, self._limit, self._size = lines, limit, 0
        self.waiting: deque[str | None] = deque()
        self.row: list[str | None] = []

    def start_row(self) -> None:
        self.row, self._size = [], 0

    def upcoming(self) -> Iterator[str]:
        """The next few lines, which stay to be read. A long one is no part of a header, and ends them."""
        for number in range(MAX_TITLE_LINES):
            self.waiting.extend(islice(self._lines, max(0, number + 1 - len(self.waiting))))
            if number >= len(self.waiting) or not (line := self.waiting[number]) or len(line) > 4096:
                return
            yield line

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self.waiting.popleft() if self.waiting else next(self._lines)
        self.row.append(line)
        self._size += len(line or "")
        if line is None or self._size > self._limit:
            raise csv.Error("too large")
        return line


def delimited_frames(stream: Stream, encoding: str, limit: int, wanted: Wanted) -> Iterator[Frame | Reject]:
    """The rows under the first line in which `wanted` finds the columns that it needs, in each sheet that has one.

    Positions count on through those sheets."""
    csv.field_size_limit(max(csv.field_size_limit(), limit))
    encoding = encoding_of(stream, encoding)
    lines_before, lacking = 0, []
    for sheet in sheet_lines(stream, encoding, limit):
        try:
            lines_before = yield from _sheet_frames(_Lines(sheet, limit), lines_before, encoding, limit, wanted)
        except NoHeader as error:
            lacking.append(error)
    if not lines_before:
        raise lacking[0] if lacking else NoHeader([])


def _sheet_frames(
    feed: _Lines, lines_before: int, encoding: str, limit: int, wanted: Wanted
) -> Generator[Frame | Reject, None, int]:
    """Returns the position of the last line."""
    number, separator, header = _find_header(feed, wanted, encoding)
    number += lines_before
    names = _unique_names(header, wanted(header))
    try:
        for span, cells in _rows(feed, separator, len(names), limit):
            position, number = number + 1, number + span
            if isinstance(cells, BadRecord):
                yield cells.at(position)
            elif not (joined := "".join(cells)).strip() or [cells[0].strip('\ufeff"'), *cells[1:]] == header:
                continue  # files that were joined repeat their header, with its byte-order mark
            elif not is_decoded(joined):
                yield bad_encoding(encoding).at(position)
            elif any(cell.strip() for cell in cells[len(names) :]):
                counts = f"{len(cells)} cells under a header of {len(names)}"
                yield Reject(position, Reason.MALFORMED, f"{counts}: put quotes around a cell that holds {separator!r}")
            else:
                yield Frame(position, dict(zip(names, cells + [""] * len(names), strict=False)))
    except BadRecord as error:
        yield error.at(number + 1)
    return number


def _find_header(feed: _Lines, wanted: Wanted, encoding: str) -> tuple[int, str, list[str]]:
    """The line on which the header ends, the separator, and the header's cells."""
    widest: list[str] = []
    above: _OtherHeader | None = None
    after_gap = False
    for number in range(1, MAX_TITLE_LINES + 2):
        feed.start_row()
        try:
            line = next(feed, "")
        except csv.Error:
            continue
        readings = _readings(line, feed.upcoming)
        for separator, cells, span in readings:
            if "\0" in line or (wanted(cells) and not is_decoded("".join(cells))):
                raise bad_encoding(encoding)
            if wanted(cells) and not _is_title(cells, feed, wanted):
                if above and above.has_row(readings, after_gap):
                    raise NoHeader(above.cells)
                for _ in range(span - 1):
                    feed.waiting.popleft()
                return number + span - 1, separator if len(cells) > 1 else _NO_SEPARATOR, cells
            widest = widest if len(widest) > 1 else max(widest, cells, key=len)
        is_wider = readings and len(readings[0][1]) > (len(above.cells) if above else 0)
        if not line.strip(",;\t| \n"):
            after_gap = True
        elif is_wider and _is_header_like(line, *readings[0][:2]):
            above, after_gap = _OtherHeader(*readings[0][:2]), False
    raise NoHeader(above.cells if above and len(above.cells) >= len(widest) else widest)


class _OtherHeader(NamedTuple):
    """A line of names that lacks the wanted columns. A cell below it may by chance say `comment` or `text`."""

    separator: str
    cells: list[str]

    def has_row(self, readings: Sequence[tuple[str, list[str], int]], after_gap: bool) -> bool:
        """Whether a line is a row of this header's table, rather than a header under a title."""
        if len(self.cells) == 1:
            return not after_gap and len(readings[0][1]) == 1 and fold(readings[0][1][0]) not in ("text", "url")
        cells = next((cells for separator, cells, _ in readings if separator == self.separator), [])
        fits = not "".join(cells[len(self.cells) :]).strip()
        return fits and (not after_gap or any(map(_VALUE.search, cells)))


def _is_header_like(line: str, separator: str, cells: Sequence[str]) -> bool:
    """A title has blank cells, a date, a colon, or a space after its comma. pandas leaves the first name blank."""
    if len(cells) == 1:
        return cells[0].strip().isidentifier()
    is_phrase = len(cells) == 2 and f"{separator} " in line
    return all(cell.strip() for cell in cells[1:]) and not any(map(_VALUE.search, cells)) and not is_phrase


def _readings(line: str, upcoming: Callable[[], Iterable[str]] = tuple) -> list[tuple[str, list[str], int]]:
    """Each separator with the cells that it gives and the lines that they span, the widest first."""
    readings = []
    for mark in ",;\t|":
        read = partial(csv.reader, delimiter=mark, skipinitialspace=mark != "\t")
        try:
            reader = read(chain([line], upcoming()), strict=True)
            readings.append((mark, next(reader), reader.line_num))
        except csv.Error:  # A stray quote must not swallow the rows below.
            with suppress(csv.Error):
                readings.append((mark, next(read([line])), 1))
    return sorted(readings, key=lambda reading: -len(reading[1]))


def _is_title(cells: list[str], feed: _Lines, wanted: Wanted) -> bool:
    """A title such as `Content` or `Links` looks like a header, but has a wider one right below it."""
    if "".join(cells[1:]).strip():
        return False
    below = next((line for line in feed.upcoming() if line.strip(",;\t| \n")), "")
    # In a table of one column, `no, comment` is a text.
    if re.search(r"[,;|] ", below):
        return False
    return any(sum(map(bool, header)) > 1 and wanted(header) for _, header, _ in _readings(below))


def _unique_names(header: Sequence[str], needed: Sequence[str]) -> list[str]:
    if len(header) > MAX_COLUMNS:
        raise BadRecord(Reason.TOO_LARGE, f"the header has over {MAX_COLUMNS:,} columns: are the line ends missing?")
    folded = [fold(name) for name in header]
    for name in needed:
        if folded.count(fold(name)) > 1:
            raise BadRecord(Reason.MALFORMED, f"the header has two columns named {name.strip()}: rename one")
    names: dict[str, None] = {}
    for number, name in enumerate(map(str.strip, header), 1):
        names[name if name and name not in names else f"{name or 'column'}_{number}"] = None
    return list(names)


def _rows(feed: _Lines, separator: str, width: int, limit: int) -> Iterator[tuple[int, list[str] | BadRecord]]:
    """Each row with the number of lines that it spans. A stray quote costs its own line and no other."""
    reader = csv.reader(feed, delimiter=separator, strict=True, skipinitialspace=separator != "\t")
    while True:
        feed.start_row()
        try:
            cells = next(reader)
            # In TSV without quoting, a quote may open one row and end a later one. Each line is then a whole row.
            if len(feed.row) > 1 and separator == "\t" and {str(line).count("\t") for line in feed.row} == {width - 1}:
                raise csv.Error
        except StopIteration:
            return
        except csv.Error:
            if len(feed.row) > 1:
                feed.waiting.appendleft(feed.row.pop())  # the line that ended the row may well start a sound one
            yield from ((1, _single_line(line, separator, limit)) for line in feed.row)
        else:
            is_cut_off = len(cells) < width and not str(feed.row[-1]).endswith("\n") and "".join(cells).strip()
            yield len(feed.row), BadRecord(Reason.TRUNCATED, "the file ends inside this row") if is_cut_off else cells


def _single_line(line: str | None, separator: str, limit: int) -> list[str] | BadRecord:
    if line is None:
        return too_large(limit)
    try:
        return next(csv.reader([line], delimiter=separator, strict=True, skipinitialspace=separator != "\t"))
    except csv.Error:
        if not line.endswith("\n") and line.count('"') % 2:
            return BadRecord(Reason.TRUNCATED, "the file ends inside a quoted cell")
        # Most programs write TSV with no quoting at all, so that a cell may start with a quote.
        return line.rstrip("\n").split("\t") if separator == "\t" else BadRecord(Reason.MALFORMED, _BAD_QUOTE)
