"""The word lists and the morphology that the features read."""

import functools
import hashlib
import io
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from registra.errors import RegistraError
from registra.formality.morphology import Morphology
from registra.shipped import SHIPPED

REGISTERS = ("casual", "formal")
LISTS = (*REGISTERS, "animal", "onomatopoeia", "sms", "anglicism")

ENTRIES = pa.schema(
    [
        pa.field("list", pa.string(), metadata={"comment": f"One of {', '.join(LISTS)}."}),
        pa.field("entry", pa.string(), metadata={"comment": "The word or phrase as the dictionary writes it."}),
        pa.field("form", pa.string(), metadata={"comment": "One of its forms: lower-case tokens between spaces."}),
        pa.field("headword", pa.bool_(), metadata={"comment": "Whether this form is the entry itself."}),
        pa.field("phrase", pa.bool_(), metadata={"comment": "Whether the form has several tokens."}),
        pa.field("weight", pa.float64(), metadata={"comment": "The share of the form's senses that are in the list."}),
        pa.field("strict", pa.bool_(), metadata={"comment": "Whether all the senses of the form are in the list."}),
    ]
)

_FORMAT = {b"registra.lexicon": b"1"}
FILES = _ENTRIES_FILE, _FORMS_FILE = "entries.parquet", "forms.parquet"


@dataclass(frozen=True, eq=False)
class Lexicon:
    entries: pa.Table
    """One row per list and form, as `ENTRIES` describes."""
    morphology: Morphology

    @classmethod
    @functools.cache
    def shipped(cls) -> Self:
        return cls.load(SHIPPED / "formality")

    @classmethod
    def from_entries(cls, entries: pa.Table) -> Self:
        """The rows of a lake's `lexicon` table, in any order, with the shipped morphology."""
        ordered = entries.select(ENTRIES.names).cast(ENTRIES).sort_by([("list", "ascending"), ("form", "ascending")])
        return cls(ordered, cls.shipped().morphology)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        return cls(_read(Path(folder, _ENTRIES_FILE)), Morphology(_read(Path(folder, _FORMS_FILE))))

    def save(self, folder: str | Path) -> Path:
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
            _write(self.entries, Path(folder, _ENTRIES_FILE))
            _write(self.morphology.table, Path(folder, _FORMS_FILE))
        except OSError as error:
            raise RegistraError(f"cannot write the lexicon to {folder}: {error}") from error
        return Path(folder)

    def weights(self) -> dict[str, dict[str, float]]:
        """For each of `LISTS`, its forms, with the share of their senses that belong there."""
        weights: dict[str, dict[str, float]] = {name: {} for name in LISTS}
        for name, form, weight in self._rows("list", "form", "weight"):
            weights[name][form] = weight
        return weights

    def strict_entries(self, register: str) -> list[str]:
        """The words and phrases whose senses are all `casual`, or all `formal`, as the dictionary writes them."""
        rows = self._rows("list", "entry", "headword", "strict")
        return sorted({entry for listed, entry, headword, strict in rows if listed == register and headword and strict})

    def counts(self) -> dict[str, dict[str, int]]:
        """The size of each list."""
        counts = {name: dict.fromkeys(("words", "strict_words", "phrases", "forms"), 0) for name in LISTS}
        for name, headword, phrase, strict in self._rows("list", "headword", "phrase", "strict"):
            counts[name]["forms"] += 1
            counts[name]["phrases" if phrase else "words"] += headword
            counts[name]["strict_words"] += headword and strict and not phrase
        return counts

    @functools.cached_property
    def version(self) -> str:
        """A hash of all that the features read, however the tables were stored."""
        content = io.BytesIO()
        pyarrow.csv.write_csv(self.entries.select(["list", "form", "weight"]), content)
        pyarrow.csv.write_csv(self.morphology.table.select(["form", "flags"]), content)
        return hashlib.sha256(content.getbuffer()).hexdigest()[:12]

    def _rows(self, *columns: str) -> list[tuple]:
        return list(zip(*(self.entries[column].to_pylist() for column in columns), strict=True))


def is_lexicon_file(file: BinaryIO) -> bool:
    try:
        return bool(pq.read_schema(file).metadata == _FORMAT)
    except pa.ArrowException:
        return False


def _read(path: Path) -> pa.Table:
    try:
        table = pq.ParquetFile(path).read(use_threads=False)
    except (OSError, pa.ArrowException) as error:
        raise RegistraError(f"{path} is missing or damaged: rebuild it with `registra lexicon --output`") from error
    if table.schema.metadata != _FORMAT:
        raise RegistraError(f"{path} is not in this release's format: rebuild it with `registra lexicon --output`")
    return table.replace_schema_metadata()


def _write(table: pa.Table, path: Path) -> None:
    # Sorted forms share their beginnings, which this encoding stores once.
    pq.write_table(
        table.replace_schema_metadata(_FORMAT),
        path,
        compression="zstd",
        compression_level=15,
        use_dictionary=[name for name in table.column_names if name != "form"],
        column_encoding={"form": "DELTA_BYTE_ARRAY"},
    )
