"""Compacting and vacuuming tables, without Spark. What unfinished runs need lies outside the tables' folders."""

import pyarrow as pa
from deltalake import DeltaTable, WriterProperties

from registra.lake.store import PLAIN_STRINGS, Lake

TARGET_FILE_BYTES = 128 << 20
# A row group is the least that a Spark task reads.
ROW_GROUP_ROWS = 8192


def compact(lake: Lake, from_files: int = 2) -> dict[str, int]:
    """Merge the small files of each table that has `from_files` of them. Returns how many each lost."""
    saved = {}
    for name, delta in lake.tables().items():
        if _small_files(delta) >= from_files:
            done = delta.optimize.compact(
                target_size=TARGET_FILE_BYTES,
                max_concurrent_tasks=2,
                session_config=PLAIN_STRINGS,
                writer_properties=WriterProperties(compression="ZSTD", max_row_group_size=ROW_GROUP_ROWS),
            )
            delta.create_checkpoint()
            saved[name] = done["numFilesRemoved"] - done["numFilesAdded"]
    return saved


def vacuum(lake: Lake, keep_hours: int) -> dict[str, int]:
    """Delete the files that only older versions, or killed commits, left. The lease rules out a commit under way."""
    deleted = {
        name: len(delta.vacuum(keep_hours, dry_run=False, enforce_retention_duration=False, full=True))
        for name, delta in lake.tables().items()
    }
    return {name: files for name, files in deleted.items() if files}


def _small_files(delta: DeltaTable) -> int:
    sizes = pa.table(delta.get_add_actions())["size_bytes"].to_pylist()
    return sum(size < TARGET_FILE_BYTES // 4 for size in sizes)
