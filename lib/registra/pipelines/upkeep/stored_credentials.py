"""The migration step that takes out of a lake the credentials that releases up to 0.2.0 stored with an input's URL."""

import sqlite3
from contextlib import closing

import pyarrow.dataset as ds

from registra.collect.addresses import requestable, without_login
from registra.collect.journal import JOURNALS
from registra.credentials import without_credentials
from registra.lake import upkeep
from registra.lake.old_credentials import Changes, as_sql, changes_of, distinct, has_credentials, new_names
from registra.lake.store import PLAIN_STRINGS, Lake
from registra.lake.tables import declared_tables
from registra.lake.tables.collection import FETCHES
from registra.lake.tables.records import INPUTS
from registra.pipelines.corpus.ingest import finish_interrupted_batch
from registra.pipelines.incremental import STAGED, WORK
from registra.pipelines.job import Job
from registra.tracking.location import DATABASE


def remove_credentials(job: Job) -> None:
    lake = job.lake
    staged = lake.path(WORK, STAGED)
    if not lake.files.exists(staged) or has_credentials(lake.files.cat_file(staged).decode()):
        finish_interrupted_batch(job)
    renamed = new_names(lake.rows(INPUTS))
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


def _changes(lake: Lake, table: str, renamed: Changes) -> Changes:
    rows = lake.dataset(table)
    logins = _refused_logins(rows) if table == FETCHES.name else {}
    return {column: values for column, values in logins.items() if values} | changes_of(table, rows, renamed)


def _refused_logins(fetches: ds.Dataset) -> Changes:
    """The crawler never asked for a URL with a password, but it quoted some in refusing them."""
    refused = ds.field("outcome") == "bad_url"
    urls, details = {}, {}
    for url in distinct(fetches, "requested_url", refused):
        try:
            requestable(url)
        except ValueError:
            urls[url] = without_login(url)
    for detail in distinct(fetches, "detail", refused):
        cause, joint, location = detail.partition("redirected to ")
        details[detail] = cause + joint + without_login(location)
    found = {"url": urls, "requested_url": urls, "detail": details}
    return {column: {old: new for old, new in values.items() if old != new} for column, values in found.items()}


def _update(lake: Lake, table: str, changes: Changes) -> None:
    # Delta's log keeps the condition, so that must not quote the values.
    lengths = {column: ", ".join({str(len(old)) for old in values}) for column, values in changes.items()}
    condition = " OR ".join(f"character_length({column}) IN ({each})" for column, each in lengths.items())
    lake.create(declared_tables()[table]).update(as_sql(changes), predicate=condition, session_config=PLAIN_STRINGS)


def _clean_mlflow(path: str) -> None:
    """MLflow's own interface cannot change a parameter."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA secure_delete = ON")
        if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'params'").fetchone():
            database.create_function("cleaned", 1, without_credentials)
            database.execute("UPDATE params SET value = cleaned(value) WHERE value != cleaned(value)")
