"""A lake through Spark: tables as DataFrames, and commits that are safe to repeat."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import pyarrow as pa
from delta.tables import DeltaTable
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from registra.lake.schema import Table
from registra.lake.store import Lake, Mark
from registra.spark.session import spark_path


def spark_schema(schema: pa.Schema) -> StructType:
    return from_arrow_schema(schema)


def collect_arrow(frame: DataFrame) -> pa.Table:
    """A small DataFrame on the driver. Spark 3.5 lacks `toArrow`."""
    batches = frame._collect_as_arrow()  # type: ignore[operator]
    return pa.Table.from_batches(batches) if batches else to_arrow_schema(frame.schema).empty_table()


class Frames:
    def __init__(self, spark: SparkSession, lake: Lake) -> None:
        self.spark = spark
        self.lake = lake

    def read(self, table: Table) -> DataFrame:
        """The table as it is now: later commits do not change what this DataFrame holds."""
        delta = self.lake.create(table)
        rows = self.spark.read.format("delta").option("versionAsOf", delta.version()).load(self._path(table))
        # Knowing that a table is empty lets Spark drop whole branches of a plan.
        return rows if delta.count() else rows.limit(0)

    def save(self, rows: DataFrame, folder: str) -> DataFrame:
        """Write scratch files, and return what reads them."""
        rows.write.option("compression", "lz4").parquet(spark_path(folder))
        return self.load(folder, rows.schema)

    def load(self, folder: str, schema: StructType) -> DataFrame:
        return self.spark.read.schema(schema).parquet(spark_path(folder))

    def append(self, table: Table, rows: DataFrame, mark: Mark | None = None) -> int:
        """Returns the number of rows added."""
        before = self.lake.count(table)
        with self._commit(table, mark):
            _conform(rows, table).write.format("delta").mode("append").save(self._path(table))
        return self.lake.count(table) - before

    def overwrite(self, table: Table, rows: DataFrame, mark: Mark | None = None) -> int:
        """Returns the number of rows written. The table takes the declared columns, whichever it had."""
        with self._commit(table, mark):
            writer = _conform(rows, table).write.format("delta").mode("overwrite")
            writer.option("overwriteSchema", "true").save(self._path(table))
        return self.lake.count(table)

    def merge(
        self, table: Table, rows: DataFrame, key: str, mark: Mark, update: Mapping[str, str] | None = None
    ) -> None:
        """In one commit, update the rows that match and insert the others.

        `update` has SQL on `old` and `new` for the columns that change; by default all take their new values."""
        values = {f"`{name}`": f"new.`{name}`" for name in table.names}
        with self._commit(table, mark):
            merge = self._delta(table).alias("old").merge(rows.alias("new"), f"old.{key} = new.{key}")
            merge.whenMatchedUpdate(set=dict(update or values)).whenNotMatchedInsert(values=dict(values)).execute()

    def delete(self, table: Table, keys: DataFrame) -> None:
        """Delete the rows that equal a row of `keys` on its columns."""
        same = " AND ".join(f"old.{name} = new.{name}" for name in keys.columns)
        self._delta(table).alias("old").merge(keys.distinct().alias("new"), same).whenMatchedDelete().execute()

    def _path(self, table: Table) -> str:
        return spark_path(self.lake.path(table.name))

    def _delta(self, table: Table) -> DeltaTable:
        return DeltaTable.forPath(self.spark, self._path(table))

    @contextmanager
    def _commit(self, table: Table, mark: Mark | None) -> Iterator[None]:
        self.lake.create(table)
        transaction = {"txnAppId": mark.stage, "txnVersion": str(mark.batch)} if mark else {}
        for name, value in transaction.items():
            self.spark.conf.set(f"spark.databricks.delta.write.{name}", value)
        try:
            yield
        finally:
            for name in transaction:
                self.spark.conf.unset(f"spark.databricks.delta.write.{name}")


def _conform(rows: DataFrame, table: Table) -> DataFrame:
    fields = zip(spark_schema(table.schema), table.columns, strict=True)
    return rows.select(
        *(F.col(c.name).cast(field.dataType).alias(c.name, metadata={"comment": c.comment}) for field, c in fields)
    )
