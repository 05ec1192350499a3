from pathlib import Path

from registra.sources.documents import COLUMNS
from registra.sources.formats import FORMATS
from registra.sources.options import IngestOptions
from registra.sources.records import Reason

PAGE = (Path(__file__).parents[2] / "docs/inputs.md").read_text("utf-8")


def test_the_docs_give_every_reason_and_column_as_declared():
    assert [reason for reason in Reason if f"| `{reason}` | {reason.description} |" not in PAGE] == []
    assert [name for name, usual in COLUMNS.items() if ", ".join(f"`{one}`" for one in usual) not in PAGE] == []


def test_every_format_is_documented_and_can_be_set():
    assert [name for name in FORMATS if f"`{IngestOptions(format=name).format}`" not in PAGE] == []
