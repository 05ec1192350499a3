"""The one writer of `evaluations`: a new measurement replaces the earlier one of the same thing."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from registra.lake.tables.records import EVALUATIONS
from registra.pipelines.job import Job

SUBJECT = ("task", "experiment", "setting", "model_version", "dataset")
"""The columns that say what was measured."""
_FIGURE = [name for name in EVALUATIONS.names if name not in ("run_id", "mlflow_run_id")]

Row = Mapping[str, Any]


def record_figures(job: Job, figures: Iterable[Row], subject: Sequence[str] = SUBJECT) -> None:
    """Put the figures in place of all rows about the same subjects, in one commit; in none if no figure changes."""
    rows = [{**figure, "run_id": job.run_id} for figure in figures]
    rows = pa.Table.from_pylist(rows, EVALUATIONS.schema).to_pylist()  # With the columns and types of stored rows.
    measured = {_cells(row, subject) for row in rows}
    stored = job.lake.rows(EVALUATIONS)
    earlier = [row for row in stored if _cells(row, subject) in measured]
    if _tally(earlier) == _tally(rows):
        return
    if earlier:
        others = [row for row in stored if _cells(row, subject) not in measured]
        job.lake.replace_rows(EVALUATIONS, others + rows)
    else:
        job.lake.append_rows(EVALUATIONS, rows)


def _cells(row: Row, columns: Sequence[str]) -> str:
    """As text, in which NaN equals NaN."""
    return repr([row[name] for name in columns])


def _tally(rows: Iterable[Row]) -> Counter[str]:
    return Counter(_cells(row, _FIGURE) for row in rows)
