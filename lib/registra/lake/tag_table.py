"""The Delta table that `tag` writes, and its record of which input each of its files labels.

Executors write the data files, and the driver commits them with delta-rs. A commit names the record that goes with
it, so a kill leaves the two in step."""

import json
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, Schema, Transaction
from deltalake.transaction import AddAction, RemoveAction

from registra.errors import RegistraError, UsageError
from registra.lake.ownership import LEASE
from registra.lake.schema import Column
from registra.lake.store import FORMAT_PROPERTY, FORMAT_VERSION, Lake, format_version
from registra.lake.tables.style import VECTOR
from registra.lake.tables.texts import task_columns
from registra.learning.task import Task
from registra.outputs import check_folder

_KEY_PROPERTY = "registra.tag_key"
_TRANSACTION, _RECORDS = "tag", "_tag"


@dataclass(frozen=True)
class Part:
    """The labels of one piece of an input file, which are one data file of the table."""

    source: str
    reading: str
    """Changes when the input file does, or a setting that it is read with."""
    piece_bytes: int
    """What the file was cut by, so that a later run cuts it in the same places."""
    number: int
    pieces: int
    name: str = ""
    """That of its data file, once it has one."""
    size: int = 0
    rows: int = 0
    versions: Mapping[str, str] = field(default_factory=dict)
    """The model of each task that it has columns for."""

    @property
    def place(self) -> tuple[str, int]:
        return self.source, self.number


def tag_columns(task: Task) -> list[Column]:
    """Those that `corpus` has, or else one for its vector."""
    return task_columns(task) or [replace(VECTOR, name=f"{task.name}_vector")]


class TagTable:
    def __init__(self, location: str) -> None:
        """Refuses a place that holds anything but an earlier table of `tag`."""
        self.folder = Lake(location)
        files, uri = self.folder.files, self.folder.uri
        if delta := self._open():
            if _KEY_PROPERTY not in delta.metadata().configuration:
                raise UsageError(f"{uri} is a Delta table that `tag` did not write: name another --output")
            if format_version(delta) > FORMAT_VERSION:
                raise RegistraError(f"{uri} has table format {format_version(delta)}: upgrade Registra")
        elif not files.exists(self.folder.path(LEASE)):
            if self.folder.local:
                check_folder(uri)
            elif files.exists(uri) and files.ls(uri):
                raise UsageError(f"{uri} holds files that `tag` did not write: name another --output")

    def parts(self) -> list[Part]:
        delta = self._open()
        number = delta and delta.transaction_version(_TRANSACTION)
        return [Part(**part) for part in json.loads(self.folder.files.cat_file(self._record(number)))] if number else []

    def rows(self) -> int:
        return delta.count() if (delta := self._open()) else 0

    def data_files(self) -> set[str]:
        """Those of its parts, unless another engine has compacted or changed the table."""
        return set(pa.table(delta.get_add_actions())["path"].to_pylist()) if (delta := self._open()) else set()

    def prepare(self, key: Sequence[pa.Field], labels: Sequence[pa.Field]) -> pa.Schema:
        """Make the table, or add the columns that it lacks. Returns all that it then has."""
        wanted = Schema.from_arrow(pa.schema([*key, *labels]))
        key_names = ", ".join(column.name for column in key)
        delta = self._open() or DeltaTable.create(
            self.folder.uri,
            wanted,
            configuration={FORMAT_PROPERTY: str(FORMAT_VERSION), _KEY_PROPERTY: key_names},
            raise_if_key_not_exists=False,
        )
        way_out = "name another --output"
        if (stored_key := delta.metadata().configuration[_KEY_PROPERTY]) != key_names:
            raise UsageError(f"{self.folder.uri} names rows by {stored_key}, and this input by {key_names}: {way_out}")
        stored = {column.name: column.type for column in delta.schema().fields}
        if other := [column.name for column in wanted.fields if stored.get(column.name, column.type) != column.type]:
            raise UsageError(f"the column {other[0]} of {self.folder.uri} has another type: {way_out}")
        if missing := [column for column in wanted.fields if column.name not in stored]:
            delta.alter.add_columns(missing)
        return pa.schema(DeltaTable(self.folder.uri).schema().to_arrow())

    def commit(self, parts: Collection[Part], added: Collection[Part], removed: Collection[str]) -> None:
        """`parts` are all that the table has once `added` are in and the data files named `removed` are out."""
        delta, now = DeltaTable(self.folder.uri), int(time.time() * 1000)
        number = (delta.transaction_version(_TRANSACTION) or 0) + 1
        self.folder.write_file(self._record(number), json.dumps([asdict(part) for part in parts]).encode())
        actions: list[AddAction | RemoveAction] = [
            *(AddAction(part.name, part.size, {}, now, True, json.dumps({"numRecords": part.rows})) for part in added),
            *(RemoveAction(name, data_change=True, deletion_timestamp=now) for name in removed),
        ]
        mark = CommitProperties(app_transactions=[Transaction(_TRANSACTION, number)])
        delta.create_write_transaction(actions, "append", delta.schema(), commit_properties=mark)
        self.folder.remove(self._record(number - 1))

    def _open(self) -> DeltaTable | None:
        self.folder.files.invalidate_cache()
        exists = self.folder.files.exists(self.folder.path("_delta_log")) and DeltaTable.is_deltatable(self.folder.uri)
        return DeltaTable(self.folder.uri) if exists else None

    def _record(self, number: int) -> str:
        return self.folder.path(_RECORDS, f"{number}.json")
