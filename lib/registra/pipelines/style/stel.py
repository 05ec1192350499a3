"""`stel`: building Dutch STEL from a lake's texts and from pair files. It needs no Spark."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from pathlib import Path

from registra.errors import RegistraError
from registra.lake.store import Lake
from registra.lake.tables.style import STEL_PAIRS
from registra.outputs import check_file
from registra.pipelines.job import Job
from registra.style.dutch_stel import TASKS, StelPair, read_pairs, read_review, select_pairs, write_review
from registra.style.options import StyleOptions
from registra.style.stel import FILE, Item, make_items, read_tasks, write_task

log = logging.getLogger(__name__)

PAIRS = 100
"""The most that are selected for a task by default. Each takes its author out of training."""


def build_stel(
    job: Job, output: Path, pair_files: Mapping[str, str], reviewed: Sequence[str], limit: int | None
) -> dict[str, dict[str, int]]:
    """A task keeps the pairs that it has, so that scores stay comparable, unless a file or a `limit` replaces them."""

    def corpus() -> Iterator[tuple[str, str, str | None]]:
        query = """SELECT text, doc_id, author FROM documents
            WHERE language = 'nl' AND superseded_by IS NULL AND text != ''"""
        for batch in job.lake.stream(query):
            yield from zip(*batch.to_pydict().values(), strict=True)

    given = _by_task(pair for task, path in pair_files.items() for pair in read_pairs(path, task))
    corrected = _by_task(pair for path in reviewed for pair in read_review(path))
    stored = _by_task(StelPair(**row) for row in job.lake.rows(STEL_PAIRS))
    selected = _by_task(select_pairs(corpus, limit or PAIRS, job.settings.seed))
    pairs = (stored | selected if limit else selected | stored) | given | corrected
    tasks = _items(pairs)
    if not tasks:
        raise RegistraError(f"too few pairs for any task: add Dutch texts to {job.lake.uri}, or give pair files")
    if missing := [task for task in dict.fromkeys([*TASKS, *pairs]) if task not in tasks]:
        log.warning("Too few pairs for %s", ", ".join(missing))
    task_files = {task: output / f"{task}.tsv" for task in tasks}
    sheets = _outdated_sheets(output, {task: pairs[task] != stored.get(task) for task in tasks}, reviewed)
    for file in (*task_files.values(), *sheets.values()):
        check_file(file, [*pair_files.values(), *reviewed])
    for task, file in task_files.items():
        write_task(file, task, tasks[task])
    for task, sheet in sheets.items():
        write_review(sheet, pairs[task])
    job.lake.replace_rows(STEL_PAIRS, (pair._asdict() for task in tasks for pair in pairs[task]))
    return {task: {"pairs": len(pairs[task]), "items": len(items)} for task, items in tasks.items()}


def lake_tasks(lake: Lake, options: StyleOptions, without: Set[str] = frozenset()) -> dict[str, list[Item]]:
    """The lake's tasks, `without` some authors, and those of `style.stel_files`."""
    own = _items(_by_task(StelPair(**row) for row in lake.rows(STEL_PAIRS) if row["author"] not in without))
    files = read_tasks(options.stel_files)
    return own | {FILE + task: items for task, items in files.items()}


def _outdated_sheets(output: Path, changed: Mapping[str, bool], reviewed: Sequence[str]) -> dict[str, Path]:
    """By task. Someone may be halfway through any other sheet, and one that was handed in stays as they left it."""
    handed_in = {Path(path).expanduser().resolve() for path in reviewed}
    sheets = {task: (output / f"{task}-review.csv").expanduser() for task in changed}
    return {
        task: sheet
        for task, sheet in sheets.items()
        if not sheet.exists() or (changed[task] and sheet.resolve() not in handed_in)
    }


def _by_task(pairs: Iterable[StelPair]) -> dict[str, list[StelPair]]:
    tasks = defaultdict(list)
    for pair in pairs:
        tasks[pair.task].append(pair)
    return dict(tasks)


def _items(tasks: Mapping[str, Sequence[StelPair]]) -> dict[str, list[Item]]:
    made = {task: make_items([(pair.marked, pair.standard) for pair in tasks[task]]) for task in sorted(tasks)}
    return {task: items for task, items in made.items() if items}
