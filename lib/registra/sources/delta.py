"""A Delta table as its current data files, so that a later run reads only the files that are new."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from registra.errors import UsageError
from registra.sources.records import Frame, Reject


@dataclass(frozen=True)
class DeltaFile:
    """What the table's log adds to one of its Parquet files."""

    partition: tuple[tuple[str, Any], ...]
    names: tuple[tuple[str, str], ...]
    """From the name in the file to the column's own, where the table maps its columns."""
    live: bytes
    """A bit for each row, off if the row was deleted. Empty if none was."""

    def stored_names(self, choose: Callable[[Sequence[str]], Sequence[str]], stored: Sequence[str]) -> list[str]:
        """Those of the file's columns that `choose` picks by the table's names for them."""
        own = dict(self.names) or {name: name for name in stored}
        chosen = choose([*(own[name] for name in stored if name in own), *dict(self.partition)])
        return [name for name in stored if own.get(name) in chosen]

    def apply(self, frames: Iterator[Frame | Reject]) -> Iterator[Frame | Reject]:
        names, partition = dict(self.names), dict(self.partition)
        for frame in frames:
            byte, bit = divmod(frame.position - 1, 8)
            if byte < len(self.live) and not self.live[byte] >> bit & 1:
                continue
            if isinstance(frame, Frame) and isinstance(cells := frame.content, dict):
                cells = {names[name]: cell for name, cell in cells.items() if name in names} if names else cells
                frame = Frame(frame.position, cells | partition)
            yield frame


def delta_files(uri: str) -> Iterator[tuple[str, int, DeltaFile]]:
    """The URI and size of each data file of the table's latest version."""
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    try:
        table = DeltaTable(uri)
        added = pa.table(table.get_add_actions(flatten=True))
        live = _live_rows(table) if "deletionVectors" in (table.protocol().reader_features or ()) else {}
    except (DeltaError, OSError) as error:
        raise UsageError(f"cannot read the Delta table {uri}: {str(error).splitlines()[0]}") from None
    fields = json.loads(table.schema().to_json())["fields"]
    physical = {field["name"]: field["metadata"].get("delta.columnMapping.physicalName") for field in fields}
    names = tuple((stored, name) for name, stored in physical.items() if stored)
    partitions = [name for name in added.column_names if name.startswith("partition.")]
    for action in added.select(["path", "size_bytes", *partitions]).to_pylist():
        path = unquote(action["path"])
        columns = ((name.removeprefix("partition."), action[name]) for name in partitions)
        partition = tuple((dict(names).get(name, name), value) for name, value in columns)
        file = path.removeprefix("file://") if "://" in path else f"{uri}/{path}"
        yield file, action["size_bytes"], DeltaFile(partition, names, live.get(path.rpartition("/")[2], b""))


def _live_rows(table: Any) -> dict[str, bytes]:
    live = {}
    for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors()):
        for file, kept in zip(batch["filepath"].to_pylist(), batch["selection_vector"], strict=True):
            bits = np.append(kept.values.to_numpy(zero_copy_only=False), [True] * (-len(kept) % 8)).astype(bool)
            live[unquote(file).rpartition("/")[2]] = np.packbits(bits, bitorder="little").tobytes()
    return live
