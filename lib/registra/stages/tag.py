"""What an executor does for `tag`: from a piece of an input file to a Parquet file of labels.

It opens both files itself, so no text crosses the JVM, and every model sees a batch while it is in memory."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from registra.lake.store import Lake
from registra.lake.tag_table import Part, tag_columns
from registra.learning.model import Classifier
from registra.learning.task import Task, Unit
from registra.learning.voting import DocumentLabel, Vote, document_label
from registra.sources.bare import BareRow
from registra.sources.options import ReadOptions
from registra.sources.records import Reject, UnreadableInput
from registra.sources.splits import Split, read_split
from registra.spark.shipping import Shipment
from registra.stages.batches import in_batches
from registra.stages.score import predictions
from registra.stages.segment import Segment, segments_of
from registra.stages.style_vectors import stored_vectors
from registra.tasks import SCREEN, SCREENED
from registra.text.language import identify_languages
from registra.text.options import LanguageOptions

PLACE = (pa.field("file", pa.string()), pa.field("row", pa.int64()))
"""The key of an input that has no ids."""
_BATCHES_A_ROW_GROUP = 64


@dataclass(frozen=True)
class Piece:
    split: Split
    part: Part
    """What it is to become. If an earlier run labelled it, this has that run's file and models."""


@dataclass(frozen=True)
class Outcome:
    piece: Piece
    part: Part | None = None
    rejects: int = 0
    problem: str | None = None
    """Why the input file is unreadable, or else why its first reject is one."""


@dataclass(frozen=True)
class Tagging:
    table: str
    schema: pa.Schema
    id_column: str | None
    read: ReadOptions
    language: LanguageOptions
    segment_size: int
    models: Mapping[str, tuple[Task, Shipment]]
    """By their versions."""

    def tag(self, piece: Piece) -> Outcome:
        folder, name = Lake(self.table), f"part-00000-{uuid.uuid4()}-c000.zstd.parquet"
        first_reject, rejects, rows = None, 0, 0

        def records() -> Iterator[BareRow]:
            nonlocal first_reject, rejects
            for record in read_split(piece.split, self.read):
                if isinstance(record, Reject):
                    first_reject = first_reject or f"{piece.part.source}, line {record.position}: {record.detail}"
                    rejects += 1
                elif isinstance(record, BareRow):
                    yield record

        batches = self._labelled(piece.part, records())
        try:
            with folder.files.open(folder.path(name), "wb") as file:
                with pq.ParquetWriter(file, self.schema, compression="zstd") as writer:
                    while group := list(islice(batches, _BATCHES_A_ROW_GROUP)):
                        writer.write_table(pa.concat_tables(group))
                        rows += sum(map(len, group))
                size = file.tell()
        except UnreadableInput as error:
            folder.remove(folder.path(name))
            return Outcome(piece, problem=str(error))
        versions = {task.name: version for version, (task, _) in self.models.items()}
        stale = _unscreened(piece.part, versions)
        versions = {name: version for name, version in piece.part.versions.items() if name not in stale} | versions
        part = replace(piece.part, name=name, size=size, rows=rows, versions=versions)
        return Outcome(piece, part, rejects, first_reject)

    def _labelled(self, part: Part, records: Iterator[BareRow]) -> Iterator[pa.Table]:
        """Columns that the earlier part has from the same model are copied from it."""
        folder, done = Lake(self.table), 0
        earlier = pq.read_table(pa.BufferReader(folder.files.cat_file(folder.path(part.name)))) if part.name else None
        for batch in in_batches(records, lambda record: len(record.text or "")):
            texts = [record.text or "" for record in batch]
            columns: dict[str, Any] = dict.fromkeys(self.schema.names, pa.nulls(len(batch)))
            if earlier is None:
                columns |= self._key(part.source, batch)
                columns["language"] = pa.array(identify_languages(texts, self.language), pa.string())
            else:
                columns |= {name: earlier[name].slice(done, len(batch)) for name in earlier.column_names}
            documents = pa.table({"text": pa.array(texts, pa.string()), "language": columns["language"]})
            for task, model in self._outdated(part):
                columns |= model.apply(partial(self._columns, task), documents)
            done += len(batch)
            yield _screened(pa.table(columns, schema=self.schema))

    def _outdated(self, part: Part) -> list[tuple[Task, Shipment]]:
        """The models to apply. Those of documents come first: a short one is its only segment, and is read once."""
        versions = {task.name: version for version, (task, _) in self.models.items()}
        names = {name for name in versions if part.versions.get(name) != versions[name]} | _unscreened(part, versions)
        outdated = [(task, model) for task, model in self.models.values() if task.name in names]
        return sorted(outdated, key=lambda each: each[0].unit == Unit.SEGMENT)

    def _key(self, source: str, records: Sequence[BareRow]) -> dict[str, Any]:
        if self.id_column is None:
            return {"file": [source] * len(records), "row": [record.position for record in records]}
        kind = self.schema.field(self.id_column).type
        ids = [record.source_id if kind == pa.string() else record.id_cell for record in records]
        try:
            # A cast refuses 1.5 as a whole number, where building the array with that type would cut it.
            return {self.id_column: pa.array(ids, kind if pa.types.is_decimal(kind) else None).cast(kind)}
        except (pa.ArrowException, OverflowError) as error:
            problem = f"near line {records[0].position}, {self.id_column} is not the {kind} that it was at first"
            raise UnreadableInput(f"cannot read {source}: {problem} ({error}); give all ids one type") from None

    def _columns(self, task: Task, model: Any, documents: pa.Table) -> Mapping[str, Any]:
        if task.columns:
            found = self._answers(task, model, documents)
            return {column.name: found[column.holds] for column in task.columns}
        [column], is_blank = tag_columns(task), pc.equal(pc.utf8_trim_whitespace(documents["text"]), "")
        return {column.name: _without(stored_vectors(model, documents)["vector"].cast(column.type), is_blank)}

    def _answers(self, task: Task, model: Classifier, documents: pa.Table) -> Mapping[str, Any]:
        if task.unit == Unit.DOCUMENT:
            return predictions(model, documents)
        cut = [
            segments_of(text, language, self.segment_size, self.language)
            for text, language in zip(*documents.to_pydict().values(), strict=True)
        ]
        wanted = [piece for pieces in cut for piece in pieces if model.only_language in (None, piece.language)]
        answers = iter(model.predict([piece.text for piece in wanted], [piece.language for piece in wanted]))

        def votes(pieces: Sequence[Segment]) -> list[Vote]:
            return [
                (len(text), next(answers) if model.only_language in (None, code) else None) for text, code in pieces
            ]

        found = zip(*(document_label(votes(pieces)) for pieces in cut), strict=True)
        return dict(zip(DocumentLabel._fields, found, strict=True))


def _unscreened(part: Part, versions: Mapping[str, str]) -> set[str]:
    """The tasks that must label a part again, since a new screen may let through what the last one took out."""
    earlier = part.versions.get(SCREEN.name)
    return {task.name for task in SCREENED} if earlier and versions.get(SCREEN.name, earlier) != earlier else set()


def _screened(labels: pa.Table) -> pa.Table:
    """With null in the screened tasks' columns wherever the text is unfit."""
    if SCREEN.name not in labels.column_names:
        return labels
    is_unfit = pc.equal(labels[SCREEN.name], SCREEN.unfit).fill_null(False)
    hidden = {column.name for task in SCREENED for column in tag_columns(task)}
    columns = [_without(labels[name], is_unfit) if name in hidden else labels[name] for name in labels.column_names]
    return pa.table(columns, schema=labels.schema)


def _without(values: pa.Array | pa.ChunkedArray, is_hidden: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return values.take(pa.array(np.arange(len(values)), mask=is_hidden.to_numpy()))
