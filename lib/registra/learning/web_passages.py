"""Samples of web pages, as HPLT publishes them for inspection: a language, and one or two windows of text."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from registra.errors import RegistraError
from registra.learning.examples import File
from registra.sources.rows import read_rows
from registra.text.plain import checksum

_LEAST_TEXTS = 100


class WebPassage(NamedTuple):
    text: str
    language: str
    cells: dict[str, Any]


def read_web_passages(file: File) -> list[WebPassage]:
    """A table with `language`, and `text` or a list of `windows`."""
    passages = []
    for row in read_rows(file, {"text": ("windows",), "language": ("lang",)}, required=["text", "language"]):
        windows = row.cells.get("windows")
        text = " ".join(windows) if isinstance(windows, list) else row["text"]
        if text and row["language"]:
            passages.append(WebPassage(text, row["language"].lower(), row.cells))
    if not passages:
        raise RegistraError(f"{file} has no row with both a text and a language")
    return passages


def by_language(passages: Iterable[WebPassage], most: int) -> dict[str, list[str]]:
    """A fair sample of the texts of each language that has enough to show what its web is like."""
    texts = defaultdict(list)
    for passage in passages:
        texts[passage.language].append(passage.text)
    enough = sorted(code for code, group in texts.items() if len(group) >= _LEAST_TEXTS)
    return {code: sorted(texts[code], key=checksum)[:most] for code in enough}
