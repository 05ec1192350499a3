"""Texts with their registers: the CORE corpora as published, and a user's own tables."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from registra.errors import RegistraError
from registra.learning.answers import Parser
from registra.learning.examples import SCHEMA, Example, File, as_table
from registra.learning.method import Method, method_of
from registra.learning.model import Classifier, Features
from registra.register import REGISTER
from registra.register.evaluation import evaluate
from registra.register.scheme import MAIN, parse_labels
from registra.sources.cells import Columns, match_columns
from registra.sources.delimited import MAX_TITLE_LINES
from registra.sources.formats import split_name
from registra.sources.options import MAX_RECORD_BYTES
from registra.sources.records import bad_encoding, too_large
from registra.sources.rows import Row
from registra.sources.streams import bounded_lines, encoding_of, open_bytes

CORPUS = pa.schema([*map(SCHEMA.field, ("source", "line", "text", "language", "labels")), ("original", pa.string())])
COLUMNS = {
    "text": ("text", "body", "content"),
    "label": ("labels", "label", "registers", "register"),
    "language": ("language", "lang"),
}
# The folders of multilingual CORE, which calls Japanese `jp`.
_FOLDERS = re.compile("ar|ca|en|es|fa|fi|fr|hi|id|jp|no|pt|sv|tr|ur|zh")
_ID = re.compile(r"^\S{1,40}\t(?=\S)")
_ORIGINAL = re.compile(r"[a-z]{2,3}:\d+")
_MOST_LABELS = 8
_NO_HEADER = "without a header that names text and labels, a line must be labels, a tab and the text"


class RegisterMethod(Method):
    """Labels are today's codes, main registers first. Self-training learns the main ones, on the shared reading."""

    @property
    def columns(self) -> Columns:
        return {**COLUMNS, "id": ("doc_id", "id"), "source": ()}

    def rows(self, file: File) -> Iterable[Row]:
        return _read_core(file) if _is_core(file) else map(_with_original, super().rows(file))

    def parser(self, cells: Sequence[str], known: Sequence[str] = ()) -> Parser:
        return lambda cell: parse_labels(cell) or None

    def table(self, examples: Sequence[Example], inputs: Features | None = None) -> pa.Table:
        mains = [replace(each, labels=tuple(code for code in each.labels if code in MAIN)) for each in examples]
        return super().table(mains)

    def check_labels(self, examples: Sequence[Example], classes: Sequence[str]) -> None:
        """Every label is of the scheme, and a model is free to know only some."""

    def scores(self, model: Classifier, examples: pa.Table) -> dict[str, Any]:
        return evaluate(model, examples)

    def dev_score(self, model: Classifier, examples: pa.Table) -> float:
        """Micro F1 over the main registers, as the mean of the languages."""
        return evaluate(model, examples)["mean"]["f1"]


def read_corpus(paths: Sequence[File], split: str = "train", language: str | None = None) -> pa.Table:
    """Labelled texts in the schema CORPUS. A language that the data does not state is `language`, or is identified."""
    examples = [replace(each, language=each.language or language) for each in method_of(REGISTER).read(paths, split)]
    originals = pa.array([each.original for each in examples], pa.string())
    return as_table(examples).append_column("original", originals).select(CORPUS.names)


def unlabelled(sources: Sequence[str], texts: Sequence[str], languages: Sequence[str | None]) -> pa.Table:
    """Texts for a teacher to label, in the schema CORPUS."""
    empty = dict.fromkeys(CORPUS.names, pa.nulls(len(texts)))
    return pa.table(empty | {"source": sources, "text": texts, "language": languages}, CORPUS)


def require_examples(corpus: pa.Table, classes: Sequence[str], way_out: str = "add some") -> None:
    """Refuse a corpus in which one of the classes never occurs."""
    counts = Counter(code for labels in corpus["labels"].to_pylist() for code in labels)
    if missing := [code for code in classes if not counts[code]]:
        spans = corpus.group_by("source", use_threads=False).aggregate([("line", "min"), ("line", "max")]).to_pylist()
        places = ", ".join(f"{span['source']} (lines {span['line_min']} to {span['line_max']})" for span in spans)
        raise RegistraError(f"no example of {', '.join(missing)} in {places or 'the data'}: {way_out}")


def _with_original(row: Row) -> Row:
    """A `source` such as `en:12` marks a translation of that line of the English file."""
    source = (row.pop("source") or "").lower()
    row["original"] = source if _ORIGINAL.fullmatch(source) else None
    return row


def _lines(path: File) -> Iterator[tuple[int, str]]:
    """A lone carriage return is part of a text here, so it ends a line only in a file without line feeds."""
    line = 0
    with open_bytes(str(path)) as stream:
        ending = "\r" if b"\r" in stream.peek() and b"\n" not in stream.peek() else "\n"
        file = io.TextIOWrapper(stream, encoding_of(stream, "utf-8"), newline=ending)
        try:
            for line, content in enumerate(bounded_lines(file, MAX_RECORD_BYTES), 1):
                if content is None:
                    raise RegistraError(f"{path}, line {line}: {too_large(MAX_RECORD_BYTES)}")
                yield line, content.rstrip("\r\n")
        except UnicodeError:
            raise RegistraError(f"{path}, after line {line}: {bad_encoding(file.encoding)}") from None


def _is_core(path: File) -> bool:
    """CORE's files are the tab-separated ones without a header."""
    if split_name(str(path))[1] not in ("tsv", "text"):
        return False
    top = (content.replace('"', "") for _, content in islice(_lines(path), MAX_TITLE_LINES + 1))
    rows = (re.split("\t" if "\t" in content else "[,;|]", content) for content in top)
    return not any(len(cells) > 1 and match_columns(cells, COLUMNS) for cells in rows)


def _read_core(path: File) -> Iterator[Row]:
    folder = Path(path).parent.name
    language = folder.replace("jp", "ja") if _FOLDERS.fullmatch(folder) else None
    top = [_ID.sub("", content.rstrip("\t").partition("\t")[2]) for _, content in islice(_lines(path), MAX_TITLE_LINES)]
    if len(top) > 1 and all("\t" in text for text in top):
        raise RegistraError(f"{path} has a column too many: {_NO_HEADER}")
    for line, content in _lines(path):
        field, tab, text = content.rstrip("\t").partition("\t")
        if field.startswith('"'):  # Saved again by a spreadsheet; CORE itself quotes nothing.
            text = text.removeprefix('"').removesuffix('"').replace('""', '"')
        if not tab and len(field.split()) > _MOST_LABELS:
            raise RegistraError(f"{path}, line {line}: expected labels, a tab and the text")
        try:
            parse_labels(field)
        except ValueError as error:
            raise RegistraError(f"{path}, line {line}: {error}; {_NO_HEADER}") from None
        if content.strip():
            # English CORE has an id before the text, and Turkish spells out its line breaks.
            row = Row(label=field, text=_ID.sub("", text).replace("\\n", "\n"), language=language)
            row.line = line
            yield row
