"""Bringing the tables of an earlier release up to date. Every writing job does this first, under the lease."""

import logging
from pkgutil import resolve_name
from typing import Protocol

from deltalake import DeltaTable, Schema

from registra.lake.schema import Table
from registra.lake.store import FORMAT_VERSION, Lake, format_version, skipping_properties
from registra.lake.tables import declared_tables
from registra.sources.delta_storage import FORMAT_PROPERTY

# What turns a lake of format 1 into one of format 2, in order: the step's name, and its function as "module:name".
# The function gets the running job, and finds every declared column in place. After a kill all steps run again,
# so each must leave alone what it has already changed.
STEPS: dict[str, str] = {
    "removing credentials from stored URLs": "registra.pipelines.upkeep.stored_credentials:remove_credentials",
}

log = logging.getLogger(__name__)


class Writer(Protocol):
    """The job that holds the lease."""

    lake: Lake


def migrate(job: Writer) -> None:
    tables = job.lake.tables()
    for name, delta in tables.items():
        _add_missing_columns(delta, declared_tables()[name])
    outdated = [name for name, delta in tables.items() if format_version(delta) < FORMAT_VERSION]
    if not outdated:
        return
    for name, function in STEPS.items():
        log.info("upgrading the lake: %s", name)
        resolve_name(function)(job)
    # Last, because a table with the old version is what tells the next job that the steps did not finish.
    for name in outdated:
        _set_properties(job.lake.create(declared_tables()[name]), {FORMAT_PROPERTY: str(FORMAT_VERSION)})


def _add_missing_columns(delta: DeltaTable, table: Table) -> None:
    """No file is rewritten: the rows already stored read as null in the new columns."""
    stored = {field.name for field in delta.schema().fields}
    if missing := [field for field in Schema.from_arrow(table.schema).fields if field.name not in stored]:
        delta.alter.add_columns(missing)
    if not skipping_properties(table).items() <= delta.metadata().configuration.items():
        _set_properties(delta, skipping_properties(table))


def _set_properties(delta: DeltaTable, properties: dict[str, str]) -> None:
    delta.alter.set_table_properties(properties, raise_if_not_exists=False)
