"""Writing rows for a spreadsheet, in which every text stays text."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

from registra.text.sheets import sheet_cell

Rows = Sequence[Mapping[str, Any]]
WIDTHS = {"label": 14, "text": 110, "suggested": 12, "confidence": 12, "url": 40, "id": 36}
"""The columns of a review sheet, with their widths in characters."""
_LINE_POINTS, _TALLEST_ROW_POINTS = 15, 409
_LONGEST_LIST = 255


def write_csv(rows: Rows, file: BinaryIO) -> None:
    write_delimited(
        [{name: sheet_cell(v) if isinstance(v, str) else v for name, v in row.items()} for row in rows], file
    )


def write_delimited(rows: Rows, file: BinaryIO, separator: str = ",") -> None:
    """Every cell is quoted, so that no separator inside a text can start a cell of its own."""
    text = io.StringIO()
    writer = csv.DictWriter(text, column_names(rows), delimiter=separator, quoting=csv.QUOTE_ALL)
    writer.writeheader()
    writer.writerows(rows)
    # Without the byte-order mark, Excel garbles accents.
    file.write(text.getvalue().encode("utf-8-sig"))


def write_workbook(rows: Rows, file: BinaryIO, labels: Sequence[str]) -> None:
    """A review sheet with wrapped texts, and the labels to choose from if a spreadsheet can list them."""
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "review", "A2"
    for column, (name, width) in enumerate(WIDTHS.items(), 1):
        head = sheet.cell(1, column, name)
        head.font = Font(bold=True)
        sheet.column_dimensions[head.column_letter].width = width
        for number, row in enumerate(rows, 2):
            cell = sheet.cell(number, column, row[name])
            cell.alignment = Alignment("left", "top", wrap_text=name == "text")
            cell.border = Border(bottom=Side("thin", "BBBBBB"))
            if isinstance(row[name], str):
                # The reader takes a guard off in any format, since a CSV sheet may be saved as a workbook.
                cell.value = sheet_cell(row[name]) if row[name].startswith("'") else row[name]
                # The second keeps it text even once the cell is edited.
                cell.data_type, cell.quotePrefix = "s", True
            if name == "label":
                cell.fill = PatternFill("solid", fgColor="FFF6D5")
    for number, row in enumerate(rows, 2):
        lines = sum(1 + len(line) // WIDTHS["text"] for line in row["text"].splitlines())
        sheet.row_dimensions[number].height = min(_LINE_POINTS * (lines + 1), _TALLEST_ROW_POINTS)
    listed = ",".join(labels).replace('"', '""')
    if 0 < len(listed) <= _LONGEST_LIST and not any("," in label for label in labels):
        choices = DataValidation("list", formula1=f'"{listed}"', allow_blank=True)
        choices.add(f"A2:A{len(rows) + 1}")
        sheet.add_data_validation(choices)
    book.save(file)


def column_names(rows: Rows) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))
