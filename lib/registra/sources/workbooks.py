"""Excel workbooks as lines of CSV, so that their titles, headers and empty rows are read like any table's."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from registra.sources.cells import cell_text
from registra.sources.records import BadRecord, Reason
from registra.sources.streams import ZIP_MAGIC, Stream, text_lines

# All its strings are held in memory at once.
MAX_WORKBOOK_BYTES = 256 << 20
_MAX_ROWS = 1 << 20  # Excel's own limit


def is_workbook(stream: Stream) -> bool:
    """Any other zip has been unpacked by now."""
    return stream.peek(4).startswith(ZIP_MAGIC)


def sheet_lines(stream: Stream, encoding: str, limit: int) -> list[Iterator[str | None]]:
    """Like `text_lines`, for each visible sheet; any other file is one sheet.

    A workbook's row is one line, whatever its cells hold, and so keeps its number."""
    if not is_workbook(stream):
        return [text_lines(stream, encoding, limit)]
    import openpyxl

    if sum(member.file_size for member in zipfile.ZipFile(stream).infolist()) > MAX_WORKBOOK_BYTES:
        raise BadRecord(Reason.TOO_LARGE, f"the workbook unpacks to over {MAX_WORKBOOK_BYTES >> 20} MiB: save as CSV")
    with _reading(), warnings.catch_warnings(action="ignore"):  # about styles and extensions
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        return [_lines(sheet, limit) for sheet in book.worksheets if sheet.sheet_state == "visible"]


def _lines(sheet: Any, limit: int) -> Iterator[str | None]:
    with _reading():
        sheet.reset_dimensions()  # some programs state them wrongly
        for number, row in enumerate(sheet.iter_rows(values_only=True)):
            if number == _MAX_ROWS:
                raise ValueError("more rows than a sheet can have")
            line = ",".join(map(_quoted, row)).rstrip(",") + "\n"
            yield line if len(line) <= limit else None


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl has no error of its own
        if getattr(error, "errno", None):
            raise
        raise BadRecord(Reason.DAMAGED, "the workbook is damaged: save it again, or as CSV UTF-8") from None


def _quoted(value: Any) -> str:
    # Excel spells out a carriage return.
    text = (cell_text(value) or "").replace("_x000D_", "\r").replace("\r\n", "\n").replace("\r", "\n")
    return text and '"' + text.replace('"', '""') + '"'
