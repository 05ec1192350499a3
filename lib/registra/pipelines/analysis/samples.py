"""The openings of a few documents, to show as examples."""

from collections.abc import Sequence
from typing import Any

from registra.lake.scanning import rows_by_id
from registra.lake.store import Lake
from registra.text.segments import segment


def documents_by_id(
    lake: Lake, ids: Sequence[str], columns: Sequence[str], characters: int
) -> dict[str, dict[str, Any]]:
    """Rows of `corpus`, in the order of `ids`, each with about so many characters from the start of its text."""
    rows = rows_by_id(lake, "corpus", ids, ["text", *columns])
    found = {row["doc_id"]: row | {"text": opening(row["text"] or "", characters)} for row in rows}
    return {doc_id: found[doc_id] for doc_id in ids if doc_id in found}


def opening(text: str, characters: int) -> str:
    """Cut at the end of a paragraph or a sentence, where there is one."""
    return next(iter(segment(text[: 2 * characters], characters)), "")
