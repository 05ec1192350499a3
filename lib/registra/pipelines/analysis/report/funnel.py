"""How many records reached each step, and why the others did not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from registra.lake.models import is_unfit
from registra.lake.store import Lake
from registra.learning.task import UNDETERMINED, Task
from registra.sources.records import Reason
from registra.tasks import SCREEN

_INPUTS = """SELECT count(DISTINCT source) AS files, count(*) AS readings, sum(records) AS records,
    sum(rejects) AS rejected, sum(present) AS present FROM inputs"""
_DOCUMENTS = """SELECT count(*) AS stored, count(superseded_by) AS replaced,
    count_if(superseded_by IS NULL AND duplicate_of IS NOT NULL) AS copies FROM documents"""
_CORPUS = "SELECT count(*) AS current, sum(word_count) AS words, count(DISTINCT language) AS languages FROM corpus"
_REJECTS = "SELECT count(*) AS with_reason FROM rejects"
_REASONS = "SELECT reason, count(*) AS n FROM rejects GROUP BY 1 ORDER BY n DESC, 1"


@dataclass(frozen=True)
class Step:
    name: str
    count: int
    losses: dict[str, int]
    """What went between the step before and this one; for a label, between the corpus and it."""
    surplus: int = 0
    """What an unfinished run has put in this step's table and not yet in the other, or has yet to take out."""


def totals(lake: Lake) -> dict[str, int]:
    rows = (lake.sql(query).to_pylist()[0] for query in (_INPUTS, _REJECTS, _DOCUMENTS, _CORPUS))
    return {name: int(value or 0) for row in rows for name, value in row.items()}


def funnel(lake: Lake, n: dict[str, int], tasks: Sequence[Task]) -> list[Step]:
    # `inputs` counts a reject at each reading of its file; `rejects` has it once, and loses it to `forget`.
    unread = {
        "rejected": n["with_reason"],
        "rejected again or since forgotten": n["rejected"] - n["with_reason"],
        "already present": n["present"],
    }
    retired = {"copies": n["copies"], "replaced by a later version": n["replaced"]}
    return [
        Step("Records read", n["records"], {}),
        _step("Documents stored", n["stored"], n["records"], unread, "forgotten or read anew"),
        _step("In the corpus", n["current"], n["stored"], retired, "waiting for the next run"),
        *(_labelled(lake, task, n["current"]) for task in tasks),
    ]


def _labelled(lake: Lake, task: Task, documents: int) -> Step:
    label = f'"{task.name}"::TEXT'
    query = f"""SELECT count(*) FILTER ({label} != '{UNDETERMINED}'), count(*) FILTER ({label} = '{UNDETERMINED}'),
        count(*) FILTER ({is_unfit(lake, task)}) FROM corpus"""
    labelled, unsure, unfit = (column[0].as_py() for column in lake.sql(query).columns)
    losses = {SCREEN.unfit: unfit, UNDETERMINED: unsure}
    return _step(f"Labelled for {task.name}", labelled, documents, losses, "not labelled")


def _step(name: str, count: int, before: int, losses: dict[str, int], rest: str) -> Step:
    losses[rest] = before - count - sum(losses.values())
    surplus = -sum(lost for lost in losses.values() if lost < 0)
    return Step(name, count, {cause: lost for cause, lost in losses.items() if lost > 0}, surplus)


def rejects(lake: Lake) -> list[dict[str, Any]]:
    descriptions = {reason.value: reason.description.replace("`", "") for reason in Reason}
    return [row | {"description": descriptions.get(row["reason"], "")} for row in lake.sql(_REASONS).to_pylist()]
