"""A lake without Spark: creating its tables, reading them, and committing the few rows that the driver holds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, Transaction, write_deltalake
from deltalake.exceptions import TableNotFoundError

from registra.credentials import storable
from registra.errors import RegistraError, UsageError
from registra.lake.ownership import SCRATCH, names_in, refuse_foreign_files
from registra.lake.schema import Table
from registra.lake.tables import declared_tables
from registra.sources.delta_storage import FORMAT_PROPERTY, arrow_dataset
from registra.sources.streams import filesystem

if TYPE_CHECKING:
    import pyarrow.dataset as ds
    from duckdb import DuckDBPyConnection

FORMAT_VERSION = 2
# For whatever makes delta-rs rewrite files. It would mark their strings as views, which Arrow cannot filter on.
PLAIN_STRINGS = {"datafusion.execution.parquet.schema_force_view_types": "false"}


@dataclass(frozen=True)
class Mark:
    """How far a stage has come. Delta commits it with the rows and skips a commit whose mark it already has."""

    stage: str
    batch: int


class Lake:
    def __init__(self, location: str | Path | None) -> None:
        if not location:
            raise UsageError("say where the lake is with --lake DIR_OR_URI")
        location = str(location).removeprefix("file://")
        if storable(location) != location:
            raise UsageError(f"the lake {location} is given with credentials: put them in environment variables")
        self.local = "://" not in location
        self.uri = str(Path(location).expanduser().resolve()) if self.local else location.rstrip("/")
        self.files = filesystem(self.uri)[0]

    @classmethod
    def existing(cls, location: str | Path | None) -> "Lake":
        lake = cls(location)
        if not lake.tables():
            raise RegistraError(f"there is no lake at {lake.uri}: make one with `registra run INPUT --lake {location}`")
        return lake

    def path(self, *parts: str) -> str:
        return "/".join((self.uri, *parts))

    def tables(self) -> dict[str, DeltaTable]:
        """The tables that exist so far. Opening them refuses a lake from a newer release."""
        opened = {name: self.delta(name) for name in declared_tables()}
        return {name: delta for name, delta in opened.items() if delta is not None}

    def delta(self, table: Table | str) -> DeltaTable | None:
        path = self.path(_name(table))
        if not self.files.exists(f"{path}/_delta_log"):
            return None
        try:
            delta = DeltaTable(path)
        except TableNotFoundError:  # Killed between making the log's folder and its first commit.
            return None
        stored = format_version(delta)
        if not stored:
            raise RegistraError(f"{path} is a Delta table that Registra did not make: choose another --lake")
        if stored > FORMAT_VERSION:
            raise RegistraError(
                f"{path} has table format {stored} and this release reads up to {FORMAT_VERSION}: upgrade Registra"
            )
        return delta

    def create(self, table: Table) -> DeltaTable:
        """The table, made first if need be."""
        if delta := self.delta(table):
            return delta
        refuse_foreign_files(self.files, self.uri, [table.name])
        return DeltaTable.create(
            self.path(table.name),
            table.schema,
            name=table.name,
            description=table.comment,
            configuration={FORMAT_PROPERTY: str(FORMAT_VERSION), **skipping_properties(table)},
            raise_if_key_not_exists=False,
        )

    def dataset(self, table: Table | str) -> "ds.Dataset":
        """The table as a lazy Arrow data set; empty if no job has written it yet."""
        import pyarrow.dataset as ds

        if _name(table) not in declared_tables():
            raise UsageError(f"a lake has no table {table!r}: choose from {', '.join(declared_tables())}")
        declared = declared_tables()[_name(table)].schema
        if delta := self.delta(table):
            return arrow_dataset(delta, _with_declared_columns(delta, declared))
        return ds.dataset(declared.empty_table())

    def rows(self, table: Table | str, **equal: Any) -> list[dict[str, Any]]:
        """The rows of a small table whose columns have the given values."""
        rows = self.dataset(table).to_table().to_pylist(maps_as_pydicts="strict")
        return [row for row in rows if all(row[name] == value for name, value in equal.items())]

    def count(self, table: Table | str) -> int:
        delta = self.delta(table)
        return delta.count() if delta else 0

    def append_rows(self, table: Table, rows: Iterable[Mapping[str, Any]], mark: Mark | None = None) -> None:
        """Commit rows from the driver, in milliseconds. Columns that a row lacks are null."""
        if mark and self.progress(table, mark.stage) >= mark.batch:
            return
        commit = CommitProperties(app_transactions=[Transaction(mark.stage, mark.batch)]) if mark else None
        self._write(table, rows, mode="append", commit_properties=commit)

    def replace_rows(self, table: Table, rows: Iterable[Mapping[str, Any]]) -> None:
        self._write(table, rows, mode="overwrite")

    def _write(self, table: Table, rows: Iterable[Mapping[str, Any]], **options: Any) -> None:
        """In the table's stored schema: delta-rs refuses even a column's comment that a later release has reworded."""
        delta = self.create(table)
        write_deltalake(delta, pa.Table.from_pylist(list(rows), pa.schema(delta.schema().to_arrow())), **options)

    def progress(self, table: Table, stage: str) -> int:
        """The last batch that the stage committed to the table; 0 if none."""
        delta = self.delta(table)
        return (delta and delta.transaction_version(stage)) or 0

    def get_property(self, table: Table, name: str) -> str | None:
        delta = self.delta(table)
        return delta.metadata().configuration.get(f"registra.{name}") if delta else None

    def set_property(self, table: Table, name: str, value: str) -> None:
        if self.get_property(table, name) != value:
            self.create(table).alter.set_table_properties({f"registra.{name}": value}, raise_if_not_exists=False)

    def write_file(self, path: str, content: bytes) -> None:
        """Whole or not at all."""
        self.files.makedirs(path.rpartition("/")[0], exist_ok=True)
        self.files.pipe_file(f"{path}.draft", content)
        self.files.mv(f"{path}.draft", path)

    def remove(self, path: str) -> None:
        """A file or folder of Registra's. In a scratch folder, whatever the user has put there stays."""
        self.files.invalidate_cache()
        own = SCRATCH.get(path.removeprefix(f"{self.uri}/"))
        if own and not set(names_in(self.files, path)) <= set(own):
            for name in own:
                self.remove(f"{path}/{name}")
        elif self.files.exists(path):
            self.files.rm(path, recursive=True)

    def table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        """A whole table in memory."""
        return self.dataset(name).to_table(columns=columns)

    def sql(self, query: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> pa.Table:
        """Run a DuckDB query in which each table is a view of its name. `parameters` fill each `?` or `$name`."""
        return self.stream(query, parameters).read_all()

    def stream(self, query: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> pa.RecordBatchReader:
        """The same, a batch at a time."""
        import duckdb

        from registra.lake.query_outputs import claim_outputs, record_outputs

        query, outputs = claim_outputs(query, parameters)
        connection = duckdb.connect(config={"autoinstall_known_extensions": False})
        connection.execute("SET TimeZone = 'UTC'")
        for name in declared_tables():
            if name in query.lower():
                connection.register(name, self._view(name, connection))
        try:
            result = connection.sql(query, params=parameters)
            rows = pa.table({}).to_reader() if result is None else result.to_arrow_reader(1000)
            return rows.read_all().to_reader() if outputs else rows
        except duckdb.CatalogException as error:
            raise UsageError(f"{error}\nThe tables are {', '.join(self.tables())}.") from None
        except duckdb.Error as error:
            raise UsageError(str(error)) from None
        finally:
            if outputs:
                connection.close()  # An attached database is only complete then.
                record_outputs(outputs)

    def _view(self, table: str, connection: "DuckDBPyConnection") -> Any:
        """Until a job upgrades an earlier release's table, queries see it with no credentials all the same."""
        from registra.lake.old_credentials import as_sql, changes_of, new_names

        rows, delta = self.dataset(table), self.delta(table)
        is_old = delta and format_version(delta) < FORMAT_VERSION
        if is_old and (changes := changes_of(table, rows, new_names(self.rows("inputs")))):
            replaced = ", ".join(f"{value} AS {column}" for column, value in as_sql(changes).items())
            return connection.from_arrow(rows).project(f"* REPLACE ({replaced})")
        return rows


def format_version(delta: DeltaTable) -> int:
    """0 for a table that Registra did not make."""
    return int(delta.metadata().configuration.get(FORMAT_PROPERTY, 0))


def _with_declared_columns(delta: DeltaTable, declared: pa.Schema) -> pa.Schema:
    """The declared columns in their order, even those that an older table lacks, and then any others that it has."""
    stored = pa.schema(delta.schema().to_arrow())
    return pa.schema({field.name: field for field in (*declared, *stored)}.values())


def _name(table: Table | str) -> str:
    return table if isinstance(table, str) else table.name


def skipping_properties(table: Table) -> dict[str, str]:
    names = ",".join(column.name for column in table.columns if column.skipping)
    return {"delta.dataSkippingStatsColumns": names} if names else {"delta.dataSkippingNumIndexedCols": "0"}
