"""The registry of tasks: those that are built in, and any other that a user names."""

import re

from registra.errors import UsageError
from registra.formality import FORMALITY
from registra.learning.task import Answer, Task
from registra.quality import QUALITY
from registra.register import REGISTER
from registra.style import STYLE

BUILT_IN = {task.name: task for task in (FORMALITY, REGISTER, QUALITY, STYLE)}
LABELLING = [task for task in BUILT_IN.values() if task.columns]
"""The built-in tasks that `corpus` always has columns for."""
SEEDED = FORMALITY
"""The task that a seed is for, unless a command names another."""
SCREEN = QUALITY
"""The task whose `unfit` label keeps a text from the tasks in SCREENED, and from all self-training."""
SCREENED = (FORMALITY, REGISTER, STYLE)

# A task's name becomes a column, a subcommand of `train`, part of a SQL function's name and a key of `status`.
_NAME = re.compile(r"[a-z][a-z0-9_]{0,39}(?<!_confidence)(?<!_labels)(?<!_probabilities)(?<!_score)(?<!_reason)")
_TAKEN = {
    *("doc_id", "dataset", "source", "source_id", "url", "domain", "title", "text", "language", "word_count"),
    *("author", "thread_id", "community", "created_at", "fetched_at", "metadata", "batch", "file", "row"),
    *("cnn", "extractor", "vectors", "stel", "queries", "features", "segments", "current", "shipped", "none"),
    *("lake", "tables", "languages", "rejects", "models", "last_run", "faults"),
}


def task_named(name: str, answer: Answer | str | None = None) -> Task:
    """A built-in task, or else one of the user's, whose `answer` is that of its model. Letter case does not matter."""
    name = name.strip().lower()
    for task in BUILT_IN.values():
        if name in (task.name, task.plural):
            return task
    if name in _TAKEN:
        raise UsageError(f"Registra has its own use for the name {name}: call the task something else, as in my_{name}")
    if not _NAME.fullmatch(name):
        raise UsageError(
            f"{name[:50]!r} cannot name a task: start with a letter, use at most 40 of a-z, 0-9 and _, "
            "and do not end in _confidence, _labels, _probabilities, _reason or _score"
        )
    return Task(name, Answer(answer or Answer.ONE_LABEL))
