"""What a lake holds, and whether it is whole. No Spark."""

from typing import Any

from registra.lake.categories import category
from registra.lake.models import corpus_tasks, current_version
from registra.lake.store import Lake
from registra.lake.tables.records import MODELS, RUNS


def status(lake: Lake) -> dict[str, Any]:
    models = sorted((row for row in lake.rows(MODELS) if row["round"] is None), key=lambda row: row["created_at"])
    current = {current_version(lake, task) for task in {row["task"] for row in models}}
    last = max(lake.rows(RUNS), key=lambda row: row["started_at"], default=None)
    return {
        "lake": lake.uri,
        "tables": {name: delta.count() for name, delta in lake.tables().items()},
        "languages": _mix(lake, "corpus", "language"),
        **{task.plural or task.name: _mix(lake, "corpus", category(lake, task)) for task in corpus_tasks(lake)},
        "rejects": _mix(lake, "rejects", "reason"),
        "models": [
            {name: row[name] for name in ("task", "model_version", "metrics")}
            | {"current": row["model_version"] in current}
            for row in models
        ],
        "last_run": last and {name: last[name] for name in ("run_id", "command", "status", "error", "finished_at")},
    }


def _mix(lake: Lake, table: str, column: str) -> dict[str, int]:
    query = f"SELECT {column}, count(*) AS n FROM {table} WHERE {column} IS NOT NULL GROUP BY 1 ORDER BY n DESC, 1"
    return dict(zip(*lake.sql(query).to_pydict().values(), strict=True))
