"""The credentials that releases up to 0.2.0 stored with an input's URL, and the values that take their place."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from registra.credentials import storable, without_credentials
from registra.sources.listing import name_and_format

if TYPE_CHECKING:
    import pyarrow.dataset as ds

# These columns may quote any URL.
_MESSAGE_COLUMNS = {"runs": ("settings", "error"), "rejects": ("detail",), "evaluations": ("dataset",)}

Changes = dict[str, dict[str, str]]
"""For each column, from a stored value to the one that replaces it."""


def has_credentials(text: str) -> bool:
    return without_credentials(text) != text


def new_names(inputs: list[dict[str, Any]]) -> Changes:
    """For the columns that hold an input's URL, or a name cut from it, in whichever table has them.

    Each signature made another data set of the same file. They become one."""
    readings = sorted(inputs, key=lambda row: (row["batch"], row["source"]))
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


def changes_of(table: str, rows: "ds.Dataset", renamed: Changes) -> Changes:
    """`renamed` is what `new_names` gave."""
    import pyarrow.dataset as ds

    changes = {}
    for column in _MESSAGE_COLUMNS.get(table, ()):
        changes[column] = {old: without_credentials(old) for old in distinct(rows, column) if has_credentials(old)}
    for column, names in renamed.items():
        if names and column in rows.schema.names:
            found = distinct(rows, column, ds.field(column).isin(list(names)))
            changes[column] = changes.get(column, {}) | {old: names[old] for old in found}
    return {column: values for column, values in changes.items() if values}


def distinct(rows: "ds.Dataset", column: str, where: "ds.Expression | None" = None) -> Iterator[str]:
    for batch in rows.to_batches([column], where):
        yield from batch[column].drop_null().unique().to_pylist()


def as_sql(changes: Changes) -> dict[str, str]:
    """For each column, an expression that gives its new values."""

    def quoted(text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def cases(values: dict[str, str]) -> str:
        return " ".join(f"WHEN {quoted(old)} THEN {quoted(new)}" for old, new in values.items())

    return {column: f"CASE {column} {cases(values)} ELSE {column} END" for column, values in changes.items()}
