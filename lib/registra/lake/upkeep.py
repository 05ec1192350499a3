"""Compacting and vacuuming tables, without Spark. What unfinished runs need lies outside the tables' folders."""

from functools import partial

import pyarrow as pa
from deltalake import DeltaTable, WriterProperties

from registra.lake.ownership import names_in
from registra.lake.store import PLAIN_STRINGS, Lake
from registra.sources.delta_storage import is_data_file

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
    """Returns how many files each table lost."""
    deleted = {name: vacuum_table(lake, name, delta, keep_hours) for name, delta in lake.tables().items()}
    return {name: files for name, files in deleted.items() if files}


def vacuum_table(lake: Lake, table: str, delta: DeltaTable, keep_hours: int) -> int:
    """Delete the files that only older versions, or killed commits, left. The lease rules out a commit under way.

    Delta's own vacuum would delete everything in the folder that the table does not need, the user's files too."""
    lake.files.invalidate_cache()
    present = set(names_in(lake.files, lake.path(table)))
    would_delete = partial(delta.vacuum, keep_hours, dry_run=True, enforce_retention_duration=False)
    logged = present.intersection(would_delete(full=False))
    # delta-rs does not see the files that it left half written.
    unlogged = present.intersection(would_delete(full=True)) - logged | {name for name in present if "#" in name}
    own = logged | {name for name in unlogged if is_data_file(lake.files, lake.path(table, name), delta)}
    checksums = present & {f".{name}.crc" for name in own}
    if own:
        lake.files.rm([lake.path(table, name) for name in (*checksums, *own)])
    return len(own)


def _small_files(delta: DeltaTable) -> int:
    sizes = pa.table(delta.get_add_actions())["size_bytes"].to_pylist()
    return sum(size < TARGET_FILE_BYTES // 4 for size in sizes)
