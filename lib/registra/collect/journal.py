"""Results that cost a request, saved in small files as they arrive and kept until a table holds them."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import pyarrow as pa
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

JOURNALS = "_journals"


def write_whole(files: AbstractFileSystem, path: str, content: bytes) -> None:
    """A reader sees all of the file or none of it. Object stores work that way; a disk needs a rename."""
    if not isinstance(files, LocalFileSystem):
        files.pipe_file(path, content)
        return
    folder, _, name = path.rpartition("/")
    files.makedirs(folder, exist_ok=True)
    files.pipe_file(f"{folder}/.{name}.part", content)
    files.mv(f"{folder}/.{name}.part", path)


@dataclass(frozen=True)
class Journal:
    files: AbstractFileSystem
    folder: str
    schema: pa.Schema

    def save(self, rows: Sequence[Mapping[str, Any]]) -> None:
        content = pa.BufferOutputStream()
        with pa.ipc.new_stream(content, self.schema) as writer:
            writer.write_table(pa.Table.from_pylist(rows, self.schema))
        name = f"{time.time_ns()}-{uuid4().hex[:8]}-{len(rows)}.arrow"
        write_whole(self.files, f"{self.folder}/{name}", content.getvalue().to_pybytes())

    def paths(self) -> list[str]:
        self.files.invalidate_cache()
        return sorted(path for path in self.files.find(self.folder) if path.endswith(".arrow"))

    def count(self) -> int:
        return sum(int(path.removesuffix(".arrow").rpartition("-")[2]) for path in self.paths())

    def batches(self) -> Iterator[pa.Table]:
        """In the order of saving."""
        for path in self.paths():
            yield pa.ipc.open_stream(self.files.cat_file(path)).read_all()
