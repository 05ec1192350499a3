"""How a table is declared. Its Arrow, Spark and Delta schemas and its reference page follow from that."""

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

STRING = pa.string()
INT = pa.int32()
LONG = pa.int64()
DOUBLE = pa.float64()
BOOLEAN = pa.bool_()
TIMESTAMP = pa.timestamp("us", "UTC")
STRINGS = pa.list_(STRING)
NUMBERS_BY_NAME = pa.map_(STRING, DOUBLE)


@dataclass(frozen=True)
class Column:
    name: str
    type: pa.DataType
    comment: str
    skipping: bool = False
    """Whether Delta's log keeps its range per file. Off for content, which `forget` could not erase there."""

    @property
    def field(self) -> pa.Field:
        return pa.field(self.name, self.type, metadata={"comment": self.comment})


@dataclass(frozen=True)
class Table:
    name: str
    comment: str
    columns: tuple[Column, ...]

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema(column.field for column in self.columns)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def pick(self, *names: str) -> tuple[Column, ...]:
        by_name = {column.name: column for column in self.columns}
        return tuple(by_name[name] for name in names)


BATCH = Column("batch", LONG, "The ingest batch that brought the document; batches count up from 1.", skipping=True)
RUN_ID = Column("run_id", STRING, "The row of `runs` that wrote this row.")
DOC_ID = Column("doc_id", STRING, "A hash of the document's key and content.")
