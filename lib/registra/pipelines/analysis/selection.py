"""Which documents of `corpus` a command works on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from registra.errors import UsageError
from registra.lake.models import corpus_tasks
from registra.lake.store import Lake
from registra.learning.task import UNDETERMINED, Answer, Task
from registra.section import comma_separated
from registra.tasks import task_named
from registra.text.options import language_codes


@dataclass(frozen=True)
class Selection:
    """An empty field allows everything."""

    languages: Sequence[str] = ()
    wanted: Sequence[str] = ()
    """Entries such as `register=HI,OP`. For each task among them, a document needs one of the labels."""
    unwanted: Sequence[str] = ()
    min_confidence: float | None = None
    where: str | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.languages or self.wanted or self.unwanted or self.where) and self.min_confidence is None

    def condition(self, lake: Lake) -> tuple[str, list[Any]]:
        """In SQL, with the values of its parameters."""
        tasks = {task.name: task for task in corpus_tasks(lake)}
        try:
            languages = list(language_codes(",".join(self.languages)))
            wanted, unwanted = (_labels_by_task(lake, tasks, entries) for entries in (self.wanted, self.unwanted))
        except ValueError as error:
            raise UsageError(str(error)) from None
        tests: list[tuple[str, list[Any]]] = [("list_contains(?, language)", [languages])] if languages else []
        tests += [(_has_any(tasks[name]), [labels]) for name, labels in wanted.items()]
        tests += [(f"NOT {_has_any(tasks[name])}", [labels]) for name, labels in unwanted.items()]
        if self.min_confidence is not None:
            confidences = [_confidence(tasks[name], wanted.get(name, [])) for name in wanted or tasks]
            lowest = ", ".join(sql for sql, _ in confidences)
            labels = [label for _, used in confidences for label in used]
            tests.append((f"least({lowest}) >= ?", [*labels, self.min_confidence]))
        tests.append((f"({self.where or 'true'})", []))
        return " AND ".join(sql for sql, _ in tests), [value for _, values in tests for value in values]


def _has_any(task: Task) -> str:
    labels = f'"{several}"' if (several := task.column("labels")) else f'["{task.name}"]'
    return f"coalesce(list_has_any({labels}, ?), false)"


def _confidence(task: Task, asked: list[str]) -> tuple[str, list[str]]:
    """That of the likeliest label that was asked for; if none was, that of the main label."""
    if asked and (probabilities := task.column("probabilities")):
        return f"greatest({', '.join([f'{probabilities}[?]'] * len(asked))})", asked
    return str(task.column("confidence")), []


def _labels_by_task(lake: Lake, tasks: dict[str, Task], entries: Sequence[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = defaultdict(list)
    for entry in entries:
        name, equals, labels = entry.partition("=")
        task = tasks.get(task_named(name).name) if equals else None
        if task is None:
            raise UsageError(f"{entry}: write TASK=LABEL, with one of this corpus's tasks: {', '.join(tasks)}")
        if task.answer == Answer.NUMBER:
            raise UsageError(f'{task.name} is a number: select by it with --where, as in "{task.name} > 0.5"')
        if typed := comma_separated(labels):
            found[task.name] += _as_stored(lake, task, typed)
    return found


def _as_stored(lake: Lake, task: Task, typed: Sequence[str]) -> list[str]:
    """Refuses a misspelled label, which would select nothing."""
    used = f"unnest(map_keys({several}))" if (several := task.column("probabilities")) else f'"{task.name}"'
    labels = [task.spell(label) for label in typed]
    if set(labels) <= {*task.labels, UNDETERMINED}:
        return labels
    present = lake.sql(f"SELECT DISTINCT {used} FROM corpus ORDER BY 1")[0].drop_null().to_pylist()
    known = {label.casefold(): label for label in (*task.labels, *present)} | {label: label for label in present}
    if unknown := [label for label in labels if label not in known and label.casefold() not in known]:
        raise UsageError(f"unknown {task.name} {', '.join(unknown)}: the corpus has {', '.join(present) or 'none'}")
    return [known.get(label) or known[label.casefold()] for label in labels]
