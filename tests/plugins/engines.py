"""Reads the tables that other tests have built with delta-rs, Polars and DuckDB, and compares them with their files."""

import shutil
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from pyarrow import fs

from registra.lake import upkeep
from registra.lake.store import Lake
from registra.lake.tables import declared_tables

FILLED_BY = {
    "run": {
        "corpus",
        "documents",
        "evaluations",
        "features",
        "inputs",
        "labels",
        "models",
        "rejects",
        "runs",
        "segments",
    },
    "forget": {"forgotten"},
    "refresh": {"fetches", "lexicon", "search_hits", "searches"},
    "annotate": {"sentences"},
    "style": {"stel_answers", "stel_pairs", "style_authors", "style_texts", "style_vectors", "triplets"},
    "profiles": {"group_profiles", "style_profiles"},
}
"""Every table, under the name with which the test that fills it calls `read_alike`."""


class Filter(NamedTuple):
    keeps: Any
    """In plain Python, from the value of the column."""
    sql: str
    polars: Any
    arrow: Any
    """None where Arrow has no such expression."""


def filters(field, value):
    """Conditions on a column that holds `value`, as each engine writes them."""
    name, column, arrow = f'"{field.name}"', pl.col(field.name), pc.field(field.name)
    yield Filter(lambda cell: cell is None, f"{name} IS NULL", column.is_null(), arrow.is_null())
    if value is None:
        return
    if pa.types.is_map(field.type):
        key, item = next(iter(value.items()))
        sql = f"{name}[{literal(key)}] = {literal(item)}"
        found = pc.map_lookup(arrow, pa.scalar(key), "first") == item
        yield Filter(lambda cell: (cell or {}).get(key) == item, sql, column.map.get(key) == item, found)
    elif pa.types.is_list(field.type) and pa.types.is_struct(field.type.value_type):
        key, item = next(iter(value[0].items()))
        sql = f"list_contains([one.{key} FOR one IN {name}], {literal(item)})"
        found = column.list.eval(pl.element().struct.field(key)).list.contains(item)
        yield Filter(lambda cell: any(one[key] == item for one in cell or ()), sql, found, None)
    elif pa.types.is_list(field.type):
        item = value[0]
        sql = f"list_contains({name}, {literal(item)})"
        yield Filter(lambda cell: item in (cell or ()), sql, column.list.contains(item), None)
    else:
        yield Filter(lambda cell: cell == value, f"{name} = {literal(value)}", column == value, arrow == value)
        later = f"{name} >= {literal(value)}"
        yield Filter(lambda cell: cell is not None and cell >= value, later, column >= value, arrow >= value)


def literal(value):
    """DuckDB casts a quoted literal to the type of the column."""
    return "'" + str(value).replace("'", "''") + "'"


def rows_of(table):
    return table.to_pylist(maps_as_pydicts="strict")


def counted(rows):
    """Rows in no order. Engines name the time zone differently, and a map has no order."""

    def frozen(value):
        if isinstance(value, dict):
            return frozenset((key, frozen(item)) for key, item in value.items())
        return tuple(map(frozen, value)) if isinstance(value, list) else value if value == value else "NaN"

    return Counter(map(frozen, rows))


def stored_rows(path):
    """Straight from the Parquet files that the log lists."""
    delta = DeltaTable(path)
    files = map(unquote, pa.table(delta.get_add_actions())["path"].to_pylist())
    tables = (pq.read_table(Path(path, file), coerce_int96_timestamp_unit="us") for file in files)
    return [row for table in tables for row in rows_of(table.cast(pa.schema(delta.schema().to_arrow())))]


def assert_read_as(path, rows):
    """Each engine, opened as docs/lake.md shows, gives these rows, and the right ones of them under a filter."""
    files = fs.SubTreeFileSystem(str(path), fs.LocalFileSystem())
    dataset, frame = DeltaTable(path).to_pyarrow_dataset(filesystem=files), pl.scan_delta(str(path))
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.register("found", dataset)

    def check(test, expected, columns):
        query = f"""SELECT "{'", "'.join(columns)}" FROM found WHERE {test.sql}"""
        answers = {
            "DuckDB": rows_of(connection.sql(query).to_arrow_table()),
            "Polars": frame.filter(test.polars).select(columns).collect().to_dicts(),
        }
        if test.arrow is not None:
            answers["delta-rs"] = rows_of(dataset.to_table(columns, filter=test.arrow))
        expected = counted({name: row[name] for name in columns} for row in expected)
        for engine, answer in answers.items():
            assert counted(answer) == expected, f"{engine} misreads {path} where {test.sql}"

    check(Filter(None, "true", pl.lit(True), pc.scalar(True)), rows, dataset.schema.names)
    for field in filtered_columns(path, dataset.schema):
        values = [row[field.name] for row in rows if row[field.name]]
        for test in filters(field, values[len(values) // 2] if values else None):
            kept = [row for row in rows if test.keeps(row[field.name])]
            check(test, kept, list({dataset.schema.names[0], field.name}))


def filtered_columns(path, schema):
    """Those by whose statistics an engine may skip files, each map, array and timestamp, and the first string."""
    names = {column.name for column in declared_tables()[Path(path).name].columns if column.skipping}
    names |= {field.name for field in schema if pa.types.is_nested(field.type) or pa.types.is_timestamp(field.type)}
    names |= set([field.name for field in schema if field.type == pa.string()][:1])
    return [field for field in schema if field.name in names]


def assert_declared(lake):
    """So docs/tables.md, which follows from the declarations, lists every table and column of this lake."""
    for log in Path(lake).glob("[!_]*/_delta_log"):
        stored = pa.schema(DeltaTable(log.parent).schema().to_arrow())
        declared = declared_tables()[log.parent.name].schema
        fields = list(stored)[: len(declared) if log.parent.name == "features" else None]
        assert {field.name: field.type for field in fields} == {field.name: field.type for field in declared}


@pytest.fixture
def read_alike(tmp_path_factory):
    """Check tables of a lake as they are, and on a copy after the two steps of `maintain`.

    Name a `job` of FILLED_BY, or `tables`. Those in `known` must have the given rows."""

    def check(lake, job=None, tables=(), known=None):
        rows = {name: stored_rows(Path(lake, name)) for name in [*(FILLED_BY[job] if job else ()), *tables]}
        assert not job or all(rows[name] for name in FILLED_BY[job]), "a table that the job should fill is empty"
        rows |= known or {}
        assert_declared(lake)
        copy = tmp_path_factory.mktemp("maintained")
        for name in rows:
            assert_read_as(Path(lake, name), rows[name])
            shutil.copytree(Path(lake, name), copy / name)
        compacted = upkeep.compact(Lake(copy))
        upkeep.vacuum(Lake(copy), keep_hours=0)
        for name in compacted:
            assert_read_as(copy / name, rows[name])

    return check


@pytest.fixture
def filled_tables():
    return set().union(*FILLED_BY.values())
