"""Keeping a lake apart from the user's files: it takes no folder that holds any, and so deletes none."""

from collections.abc import Iterable

from fsspec import AbstractFileSystem

from registra.errors import UsageError
from registra.lake.tables import declared_tables

LEASE = "_lease"
# What a lake holds beside its tables and its lease.
OTHER_PLACES = (
    *("_models", "_dev", "_taggers", "_forgets", "archives", "mlflow.db", "_artifacts"),
    *("_work", "_annotate", "_journals", "_checkpoints"),
)
# Jobs clear these folders as they go. Only the names given here are theirs.
SCRATCH = {
    "_work": ("batch.json", "batch.json.draft", "chunks", "parsed", "steps"),
    "_annotate": ("ids.parquet", "pipeline"),
}


def refuse_taken_names(files: AbstractFileSystem, lake: str) -> None:
    """For a folder without tables. With a lease file it is a lake all the same, whose first job was killed."""
    if not _has_had_a_job(files, f"{lake}/{LEASE}"):
        refuse_foreign_files(files, lake, (*declared_tables(), *OTHER_PLACES, LEASE))


def refuse_foreign_files(files: AbstractFileSystem, lake: str, places: Iterable[str]) -> None:
    """Hidden files such as .DS_Store do not count, nor does the empty log of a table that was never finished."""
    files.invalidate_cache()
    for place in places:
        path = f"{lake}/{place}"
        if files.isfile(path):
            raise UsageError(f"Registra did not write {path}, and a lake needs that name: {_way_out('it')}")
        if names := [name for name in names_in(files, path) if name != "_delta_log" and not name.startswith(".")]:
            raise UsageError(
                f"{path} holds {names[0]}, which Registra did not write, and a lake needs that folder for itself: "
                + _way_out("the folder")
            )


def names_in(files: AbstractFileSystem, folder: str) -> list[str]:
    """An object store may list the folder itself too, with a slash at its end."""
    entries = files.ls(folder, detail=True) if files.isdir(folder) else []
    paths = (entry["name"].rstrip("/") if entry["type"] == "directory" else entry["name"] for entry in entries)
    return sorted(filter(None, (path.rpartition("/")[2] for path in paths)))


def is_lease_number(name: str) -> bool:
    return len(name) == 12 and name.isdecimal()


def _has_had_a_job(files: AbstractFileSystem, lease: str) -> bool:
    """On a disk the lease is an empty file, and in an object store a folder of numbered ones."""
    return not files.size(lease) if files.isfile(lease) else any(map(is_lease_number, names_in(files, lease)))


def _way_out(what: str) -> str:
    return f"give --lake a new or empty folder, or move {what} away"
