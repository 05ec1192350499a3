"""The migration step that takes out of a lake the credentials that releases up to 0.2.0 stored with an input's URL."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing

import pyarrow.dataset as ds

from registra.collect.addresses import requestable, without_login
from registra.collect.journal import JOURNALS
from registra.credentials import storable, without_credentials
from registra.lake import upkeep
from registra.lake.store import PLAIN_STRINGS, Lake
from registra.lake.tables import declared_tables
from registra.lake.tables.collection import FETCHES
from registra.lake.tables.records import INPUTS
from registra.pipelines.corpus.ingest import finish_interrupted_batch
from registra.pipelines.incremental import STAGED, WORK
from registra.pipelines.job import Job
from registra.sources.listing import name_and_format
from registra.tracking.location import DATABASE

# These columns may quote any URL.
_MESSAGE_COLUMNS = {"runs": ("settings", "error"), "rejects": ("detail",), "evaluations": ("dataset",)}

Changes = dict[str, dict[str, str]]
"""For each column, from a stored value to the one that replaces it."""


def remove_credentials(job: Job) -> None:
    lake = job.lake
    staged = lake.path(WORK, STAGED)
    if not lake.files.exists(staged) or _has_credentials(lake.files.cat_file(staged).decode()):
        finish_interrupted_batch(job)
    renamed = _new_names(lake)
    # Once the rows are clean, only this note tells the next job that the files of older versions are not.
    note = lake.path(JOURNALS, "credentials")
    # The new names follow from `inputs`, so it changes last.
    for table in sorted(lake.tables(), key=lambda name: name == INPUTS.name):
        if changes := _changes(lake, table, renamed):
            lake.write_file(note, b"")
            _update(lake, table, changes)
    if lake.files.exists(note):
        upkeep.vacuum(lake, keep_hours=0)
        lake.remove(note)
    if lake.local and lake.files.exists(lake.path(DATABASE)):
        _clean_mlflow(lake.path(DATABASE))


def _has_credentials(text: str) -> bool:
    return without_credentials(text) != text


def _new_names(lake: Lake) -> Changes:
    """For the columns that hold an input's URL, or a name cut from it, in whichever table has them.

    Each signature made another data set of the same file. They become one."""
    readings = sorted(lake.rows(INPUTS), key=lambda row: (row["batch"], row["source"]))
    renamed: dict[str, str] = {}
    datasets: dict[str, str] = {}
    owners = {row["dataset"]: row["source"] for row in readings if storable(row["source"]) == row["source"]}
    seen = Counter((row["source"], row["batch"]) for row in readings)
    for row in readings:
        old, new = row["source"], str(storable(row["source"]))
        if old == new:
            continue
        seen[new, row["batch"]] += 1
        if (number := seen[new, row["batch"]]) > 1:  # Read side by side, so only their tokens told them apart.
            new = f"{new}#{number}"
        new = renamed.setdefault(old, new)
        renamed[old.rpartition("/")[2]] = new.rpartition("/")[2]  # The id of a page or text file.
        if _is_cut_from_credentials(row["dataset"], old, new):
            own = [name for name, source in owners.items() if source == new]
            free = [name for name in (name_and_format(new)[0], new.partition("://")[2]) if name not in owners]
            datasets.setdefault(row["dataset"], [*own, *free, new][0])
        owners[datasets.get(row["dataset"], row["dataset"])] = new
    renamed = {old: new for old, new in renamed.items() if old != new}
    return {"source": renamed, "origin": renamed, "source_id": renamed, "dataset": datasets}


def _is_cut_from_credentials(dataset: str, signed_uri: str, bare_uri: str) -> bool:
    """Not so a name that the user chose, or the file's own."""
    return f"/{dataset}" in f"/{signed_uri}" and dataset not in bare_uri


def _changes(lake: Lake, table: str, renamed: Changes) -> Changes:
    rows = lake.dataset(table)
    changes = _refused_logins(rows) if table == FETCHES.name else {}
    for column in _MESSAGE_COLUMNS.get(table, ()):
        changes[column] = {old: without_credentials(old) for old in _distinct(rows, column) if _has_credentials(old)}
    for column, names in renamed.items():
        if names and column in rows.schema.names:
            found = _distinct(rows, column, ds.field(column).isin(list(names)))
            changes[column] = changes.get(column, {}) | {old: names[old] for old in found}
    return {column: values for column, values in changes.items() if values}


def _refused_logins(fetches: ds.Dataset) -> Changes:
    """The crawler never asked for a URL with a password, but it quoted some in refusing them."""
    refused = ds.field("outcome") == "bad_url"
    urls, details = {}, {}
    for url in _distinct(fetches, "requested_url", refused):
        try:
            requestable(url)
        except ValueError:
            urls[url] = without_login(url)
    for detail in _distinct(fetches, "detail", refused):
        cause, joint, location = detail.partition("redirected to ")
        details[detail] = cause + joint + without_login(location)
    found = {"url": urls, "requested_url": urls, "detail": details}
    return {column: {old: new for old, new in values.items() if old != new} for column, values in found.items()}


def _distinct(rows: ds.Dataset, column: str, where: ds.Expression | None = None) -> Iterator[str]:
    for batch in rows.to_batches([column], where):
        yield from batch[column].drop_null().unique().to_pylist()


def _update(lake: Lake, table: str, changes: Changes) -> None:
    def quoted(text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    updates, conditions = {}, []
    for column, values in changes.items():
        cases = " ".join(f"WHEN {quoted(old)} THEN {quoted(new)}" for old, new in values.items())
        updates[column] = f"CASE {column} {cases} ELSE {column} END"
        # Delta's log keeps the condition, so that must not quote the values.
        conditions.append(f"character_length({column}) IN ({', '.join({str(len(old)) for old in values})})")
    delta = lake.create(declared_tables()[table])
    delta.update(updates, predicate=" OR ".join(conditions), session_config=PLAIN_STRINGS)


def _clean_mlflow(path: str) -> None:
    """MLflow's own interface cannot change a parameter."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA secure_delete = ON")
        if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'params'").fetchone():
            database.create_function("cleaned", 1, without_credentials)
            database.execute("UPDATE params SET value = cleaned(value) WHERE value != cleaned(value)")
