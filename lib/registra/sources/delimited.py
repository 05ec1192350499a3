"""CSV and TSV as spreadsheets, programs and people write them."""

import csv
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from registra.sources.cells import fold, listed
from registra.sources.records import BadRecord, Frame, Reason, Reject, bad_encoding, too_large
from registra.sources.streams import Stream, encoding_of, is_decoded, text_lines

MAX_TITLE_LINES = 20
# In a table of one column, a comma or a semicolon is part of the text.
_NO_SEPARATOR = "\x1f"
_BAD_QUOTE = 'a quoted cell is not closed, or holds a quote that is not doubled: write " as "" inside quotes'


class NoHeader(Exception):
    """Its message lists the cells of the line that is most like a header."""


class _Lines:
    """Feeds the csv module, and remembers the lines of the current row so that they can be read again."""

    def __init__(self, lines: Iterator[str | None], limit: int) -> None:
        self._lines, self._limit, self._size = lines, limit, 0
        self.waiting: deque[str | None] = deque()
        self.row: list[str | None] = []

    def start_row(self) -> None:
        self.row, self._size = [], 0

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self.waiting.popleft() if self.waiting else next(self._lines)
        self.row.append(line)
        self._size += len(line or "")
        if line is None or self._size > self._limit:
            raise csv.Error("too large")
        return line


def delimited_frames(
    stream: Stream, encoding: str, limit: int, wanted: Callable[[Sequence[str]], Sequence[str]]
) -> Iterator[Frame | Reject]:
    """The rows under the first line in which `wanted` finds the columns that it needs."""
    csv.field_size_limit(max(csv.field_size_limit(), limit))
    encoding = encoding_of(stream, encoding)
    lines = text_lines(stream, encoding, limit)
    number, separator, header = _find_header(lines, wanted, encoding)
    names = _unique_names(header, wanted(header))
    try:
        for span, cells in _rows(lines, separator, len(names), limit):
            position, number = number + 1, number + span
            if isinstance(cells, BadRecord):
                yield cells.at(position)
            elif not (joined := "".join(cells)).strip() or cells == header:
                continue
            elif not is_decoded(joined):
                yield bad_encoding(encoding).at(position)
            elif any(cell.strip() for cell in cells[len(names) :]):
                counts = f"{len(cells)} cells under a header of {len(names)}"
                yield Reject(position, Reason.MALFORMED, f"{counts}: put quotes around a cell that holds {separator!r}")
            else:
                yield Frame(position, dict(zip(names, cells + [""] * len(names), strict=False)))
    except BadRecord as error:
        yield error.at(number + 1)


def _find_header(
    lines: Iterator[str | None], wanted: Callable[[Sequence[str]], Sequence[str]], encoding: str
) -> tuple[int, str, list[str]]:
    widest: list[str] = []
    for number, line in enumerate(islice(lines, MAX_TITLE_LINES + 1), 1):
        if line is None:
            continue
        readings = {mark: next(csv.reader([line], delimiter=mark, skipinitialspace=mark != "\t")) for mark in ",;\t|"}
        for separator, cells in sorted(readings.items(), key=lambda reading: -len(reading[1])):
            if "\0" in line or (wanted(cells) and not is_decoded(line)):
                raise bad_encoding(encoding)
            if wanted(cells):
                return number, separator if len(cells) > 1 else _NO_SEPARATOR, cells
            widest = widest if len(widest) > 1 else max(widest, cells, key=len)
    raise NoHeader(listed(widest))


def _unique_names(header: Sequence[str], needed: Sequence[str]) -> list[str]:
    folded = [fold(name) for name in header]
    for name in needed:
        if folded.count(fold(name)) > 1:
            raise BadRecord(Reason.MALFORMED, f"the header has two columns named {name.strip()}: rename one")
    names: dict[str, None] = {}
    for number, name in enumerate(map(str.strip, header), 1):
        names[name if name and name not in names else f"{name or 'column'}_{number}"] = None
    return list(names)


def _rows(
    lines: Iterator[str | None], separator: str, width: int, limit: int
) -> Iterator[tuple[int, list[str] | BadRecord]]:
    """Each row with the number of lines that it spans. A stray quote costs its own line and no other."""
    feed = _Lines(lines, limit)
    reader = csv.reader(feed, delimiter=separator, strict=True, skipinitialspace=separator != "\t")
    while True:
        feed.start_row()
        try:
            cells = next(reader)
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
