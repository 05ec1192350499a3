"""Writes the two references that follow from declarations in the code. `make reference` runs it."""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from registra.collect.attempts import NOT_ASKED, PASSING, SETTLED
from registra.collect.plan import RUNS_FOR_A_FAILURE
from registra.lake.tables import declared_tables
from registra.section import Section
from registra.settings import Settings, subsections

ROOT = Path(__file__).parents[1]

TABLES_INTRODUCTION = """# Tables

Each table is a Delta table at `LAKE/NAME`, made when a job first writes to it. They use no Delta feature beyond reader
version 1, so [Spark, delta-rs, Polars and DuckDB](lake.md#other-engines) all read them. [SQL recipes](recipes.md) has
queries. `make reference` writes this page from the schemas.
"""
FEATURE_COLUMNS = """The other columns are floats: the [features](features.md#the-features), and the model's
[further inputs](models/formality.md#how-it-works).
"""


def defaults() -> str:
    heading = "# Every setting, with its default. Copy those that you change to a file for --config, or use --set.\n"
    return heading + "\n".join(_settings(Settings, "")) + "\n"


def tables() -> str:
    lines = [TABLES_INTRODUCTION]
    for name, table in sorted(declared_tables().items()):
        lines += [f"## {name}\n", f"{table.comment}\n", "| column | type | holds |", "|---|---|---|"]
        lines += [f"| `{column.name}` | {_type(column.type)} | {column.comment} |" for column in table.columns] + [""]
        lines += {"features": [FEATURE_COLUMNS], "fetches": _outcomes()}.get(name, [])
    return "\n".join(lines)


def _outcomes() -> list[str]:
    later = f"by up to {RUNS_FOR_A_FAILURE - 1} later runs"
    again = dict.fromkeys(SETTLED, "at the revisit") | dict.fromkeys(PASSING, f"at once, and {later}")
    again |= {"redirect": "", "private_address": "once they are allowed"}
    again |= {"robots_unavailable": later, "deferred": "by the next run"}
    rows = [f"| `{name}` | {meaning} | {again[name]} |" for name, meaning in (SETTLED | PASSING | NOT_ASKED).items()]
    return ["### Outcomes\n", "| `outcome` | meaning | asked again |", "|---|---|---|", *rows, ""]


def _settings(section: type[Section], indent: str) -> Iterator[str]:
    values = section().model_dump(mode="json")
    for name, field in section.model_fields.items():
        if inner := subsections(section).get(name):
            yield from ["", *_comment(inner.__doc__, indent), f"{indent}{name}:", *_settings(inner, f"{indent}  ")]
        else:
            paper = f"  # paper: {json.dumps(section.PAPER[name])}" if name in section.PAPER else ""
            yield from [*_comment(field.description, indent), f"{indent}{name}: {json.dumps(values[name])}{paper}"]
    yield from (f"{indent}{name}: {json.dumps(value)}" for name, value in (section().model_extra or {}).items())


def _comment(text: str | None, indent: str) -> list[str]:
    return textwrap.wrap(
        " ".join((text or "").split()), 120, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# "
    )


def _type(kind: pa.DataType) -> str:
    if pa.types.is_map(kind):
        return f"map of {_type(kind.item_type)}"
    if pa.types.is_list(kind):
        return f"array of {_type(kind.value_type)}"
    return "timestamp" if pa.types.is_timestamp(kind) else str(kind)


FILES = {ROOT / "conf" / "defaults.yaml": defaults, ROOT / "docs" / "tables.md": tables}

if __name__ == "__main__":
    for path, content in FILES.items():
        path.write_text(content(), encoding="utf-8")
