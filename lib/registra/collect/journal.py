"""Results that cost a request, saved in small files as they arrive and kept until a table holds them."""

import time
from collections.abc import Iterator, Sequence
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

    def save(self, rows: pa.Table, name: str | None = None) -> None:
        """Rows saved again under the same name replace the earlier ones."""
        content = pa.BufferOutputStream()
        with pa.ipc.new_stream(content, rows.schema) as writer:
            writer.write_table(rows)
        name = name or f"{time.time_ns()}-{uuid4().hex[:8]}"
        write_whole(self.files, f"{self.folder}/{name}-{rows.num_rows}.arrow", content.getvalue().to_pybytes())

    def paths(self) -> list[str]:
        self.files.invalidate_cache()
        return sorted(path for path in self.files.find(self.folder) if path.endswith(".arrow"))

    def count(self) -> int:
        return sum(int(path.removesuffix(".arrow").rpartition("-")[2]) for path in self.paths())

    def batches(self) -> Iterator[pa.Table]:
        """In the order of saving."""
        for path in self.paths():
            yield pa.ipc.open_stream(self.files.cat_file(path)).read_all()

    def rows(self, columns: Sequence[str] | None = None) -> Iterator[dict[str, Any]]:
        for batch in self.batches():
            yield from batch.select(columns or batch.column_names).to_pylist()
