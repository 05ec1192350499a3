"""The name and the type of a table's id column."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import pyarrow as pa
import pyarrow.parquet as pq

from registra.errors import UsageError
from registra.sources.bare import BareRow
from registra.sources.formats import FORMATS
from registra.sources.listing import Input
from registra.sources.options import ReadOptions
from registra.sources.records import UnreadableInput
from registra.sources.splits import Split, read_split
from registra.sources.streams import open_bytes

_SAMPLED_ROWS = 100
# Delta has no unsigned numbers, so each becomes the next type that holds all its values.
_SIGNED = {pa.uint8(): pa.int16(), pa.uint16(): pa.int32(), pa.uint32(): pa.int64(), pa.uint64(): pa.decimal128(20)}


def id_field(inputs: Sequence[Input], options: ReadOptions) -> pa.Field | None:
    """As the first file with rows has it; None if that has no ids."""
    if other := next((file for file in inputs if file.format and not FORMATS[file.format].is_table), None):
        raise UsageError(f"{other.uri} is no table: `registra run` reads pages and archives")
    problem = UnreadableInput("the input has no rows")
    for file in inputs:
        try:
            records = islice(read_split(Split(file, file.size), options), _SAMPLED_ROWS)
            if rows := [row for row in records if isinstance(row, BareRow)]:
                name = next((row.id_column for row in rows if row.id_column), None)
                return pa.field(name, _stored_type(file, name) or _type_of(rows)) if name else None
        except UnreadableInput as error:
            problem = error
    raise problem


def _stored_type(file: Input, name: str) -> pa.DataType | None:
    if file.format != "parquet":
        return None
    stored_names = {own: stored for stored, own in file.delta.names} if file.delta else {}
    # A partition's value is not in the file, and a compressed file cannot be read from its end.
    with suppress(KeyError, OSError), open_bytes(file.uri) as stream:
        kind = pq.read_schema(stream).field(stored_names.get(name, name)).type
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        return pa.timestamp("us", "UTC") if pa.types.is_timestamp(kind) else _SIGNED.get(kind, kind)
    return None


def _type_of(rows: Sequence[BareRow]) -> pa.DataType:
    """JSON has whole numbers. Any other id is text, as 007 is in a CSV file."""
    cells = [row.id_cell for row in rows if row.id_cell is not None]
    return pa.int64() if cells and all(type(cell) is int and abs(cell) < 2**63 for cell in cells) else pa.string()
