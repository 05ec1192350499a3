"""Labelled texts, and the one reader of their files."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pyarrow as pa

from registra.errors import RegistraError
from registra.learning.answers import Parser
from registra.sources.cells import Columns
from registra.sources.formats import split_name
from registra.sources.rows import Row, read_rows
from registra.text.language import identify_languages
from registra.text.options import LanguageOptions, iso_code, known_languages
from registra.text.plain import text_key
from registra.text.sheets import unguarded

log = logging.getLogger(__name__)

File = str | PathLike[str]
SPLITS = ("train", "dev", "test")
SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "source": pa.string(),
        "line": pa.int64(),
        "text": pa.string(),
        "language": pa.string(),
        "label": pa.string(),
        "labels": pa.list_(pa.string()),
        "score": pa.float64(),
    }
)
# In a model's folder. It is hidden, so the model's version does not depend on it.
_LEARNED = ".learned"
_SPLIT_NAMES = {"training": "train", "development": "dev", "validation": "dev", "valid": "dev", "val": "dev"}


@dataclass(frozen=True)
class Example:
    id: str
    text: str
    labels: tuple[str, ...]
    split: str | None
    line: int
    source: str = ""
    language: str | None = None
    score: float | None = None
    """In place of labels, for a task whose answer is a number."""
    original: str | None = None
    """Of a translation: the language and line of the text that it translates, such as `en:12`."""

    @property
    def label(self) -> str:
        return self.labels[0] if self.labels else ""

    @property
    def answer(self) -> frozenset[str] | float:
        return frozenset(self.labels) if self.score is None else self.score

    @property
    def place(self) -> str:
        return f"{self.source}, line {self.line}"


def find_files(paths: Sequence[File], split: str) -> Iterator[File]:
    """A folder stands for the files below it that are named after `split`, such as fi/train.tsv.gz."""
    for path in paths:
        files: Sequence[File] = sorted(Path(path).rglob(f"{split}.*")) if Path(path).is_dir() else [path]
        if not files:
            raise RegistraError(f"{path} holds no file such as {split}.tsv or {split}.csv: name the files to read")
        yield from files


def is_delimited(path: File) -> bool:
    return split_name(str(path))[1] in ("csv", "tsv")


def table_rows(path: File, columns: Columns) -> Iterator[Row]:
    """A text loses the apostrophe that keeps a spreadsheet from running it."""
    for row in read_rows(path, columns, required=["text", "label"]):
        if row["text"] and is_delimited(path):
            row["text"] = unguarded(row["text"])
        yield row


def read_examples(
    files: Iterable[File], rows_of: Callable[[File], Iterable[Row]], parser_of: Callable[[Sequence[str]], Parser]
) -> list[Example]:
    """Rows with no text or no answer are counted and left out. The parser is made for the label cells of all files."""
    tables = {str(file): [row for row in rows_of(file) if any(row.values())] for file in files}
    parse = parser_of([row["label"] for rows in tables.values() for row in rows if row["label"]])
    examples = []
    for source, rows in tables.items():
        found = [example for row in rows if (example := to_example(source, row, parse))]
        if not found:
            raise RegistraError(f"{source} holds no labelled text")
        if len(found) < len(rows):
            log.info("%s: left out %d rows with no label or no text", source, len(rows) - len(found))
        examples += found
    return examples


def as_table(examples: Sequence[Example], options: LanguageOptions | None = None) -> pa.Table:
    """What a model learns from and is measured on. A language that the file does not state is identified."""
    identified = iter(identify_languages([each.text for each in examples if not each.language], options))
    columns = {name: [getattr(each, name) for each in examples] for name in SCHEMA.names}
    return pa.table(columns | {"language": [each.language or next(identified) for each in examples]}, SCHEMA)


def without(examples: Iterable[Example], texts: Iterable[str]) -> list[Example]:
    keys = set(map(text_key, texts))
    return [each for each in examples if text_key(each.text) not in keys]


def lineage(rows: pa.Table) -> pa.Table:
    """What MLflow keeps of the rows that a model learned from: a hash in place of each text."""
    names = ("id", "label", "labels", "score", "weight", "given")
    kept = rows.select([name for name in names if name in rows.schema.names])
    return kept.append_column("text_key", [_keys(rows)]) if "text" in rows.schema.names else kept


def note_learned(model: Path, examples: Iterable[Example]) -> None:
    (model / _LEARNED).write_text("".join(f"{text_key(each.text)}\n" for each in examples))


def unlearned(rows: pa.Table, models: Iterable[Path]) -> pa.Table:
    """The rows whose texts none of the models in these folders is known to have learned from."""
    learned = {key for model in models if (model / _LEARNED).exists() for key in (model / _LEARNED).read_text().split()}
    return rows.filter([key not in learned for key in _keys(rows)])


def _keys(rows: pa.Table) -> list[str]:
    return [text_key(text) for text in rows["text"].to_pylist()]


def to_example(source: str, row: Row, parse: Parser) -> Example | None:
    """None for a row with no text or no answer."""
    try:
        answer = parse(row["label"]) if row["label"] else None
        split, language = _split(row.get("split")), _language(row.get("language"))
    except ValueError as error:
        raise RegistraError(f"{source}, line {row.line}: {error}") from None
    if answer is None or not (text := row["text"] or "").strip():
        return None
    labels, score = (answer, None) if isinstance(answer, tuple) else ((), answer)
    name = row.get("id") or text_key(text)
    return Example(name, text, labels, split, row.line, source, language, score, row.get("original"))


def _split(cell: str | None) -> str | None:
    split = cell and _SPLIT_NAMES.get(cell.lower(), cell.lower())
    if split and split not in SPLITS:
        raise ValueError(f"the split is {cell!r}: write train, dev or test")
    return split


def _language(cell: str | None) -> str | None:
    if not cell or iso_code(cell) in known_languages():
        return cell and iso_code(cell)
    if not (named := [code for code, name in known_languages().items() if name == cell.lower()]):
        raise ValueError(f"unknown language {cell[:20]!r}: use a code such as fr")
    return named[0]
