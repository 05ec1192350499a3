"""STEL (Wegmann and Nguyen 2021) and STEL-or-content, on files in STEL's own format."""

import csv
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from registra.errors import RegistraError
from registra.outputs import whole_text
from registra.sources.rows import read_rows
from registra.style.edits import Pair
from registra.style.verification import Encode, credit, encode_columns

_SENTENCES = ("Anchor 1", "Anchor 2", "Alternative 1.1", "Alternative 1.2")
_ANSWER, _TASK, _VOTES = "Correct Alternative", "style type", "# Votes out of 5 for Correct Alternative"


class Item(NamedTuple):
    """Two versions of one sentence, and two of another in the same order of styles."""

    anchor_1: str
    anchor_2: str
    like_1: str
    like_2: str


Tasks = Mapping[str, Sequence[Item]]
FILE = "file/"
"""Starts the name of a task that is measured beside a lake's own, and counts in none of their means."""


def read_tasks(paths: Sequence[str | Path]) -> dict[str, list[Item]]:
    """Tasks by their `style type`. A name that an earlier file has too is followed by its own file's."""
    tasks: dict[str, list[Item]] = {}
    for path in dict.fromkeys(paths):
        for name, items in _read_file(path).items():
            tasks[f"{name} ({path})" if name in tasks else name] = items
    return tasks


def task_name(written: str) -> str:
    return unicodedata.normalize("NFKC", written).lower()


def write_task(path: Path, task: str, items: Sequence[Item]) -> None:
    with whole_text(path) as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(["", *_SENTENCES, _ANSWER, "ID", _VOTES, _TASK])
        for number, item in enumerate(items):
            answer = number // 2 % 2 + 1
            alternatives = item[2:] if answer == 1 else item[:1:-1]
            writer.writerow([number, *item[:2], *alternatives, answer, f"QQ_{task}-{number}", "", task])


def make_items(pairs: Sequence[Pair], seed: int = 0) -> list[Item]:
    """Each pair is the anchor twice, once with either style first, against random pairs that share no sentence."""
    random, pairs, items = Random(seed), sorted(pairs), []
    for pair in pairs:
        others = [other for other in random.sample(pairs, min(len(pairs), 10)) if not {*other} & {*pair}]
        if others:
            items += [Item(*pair, *others[0]), Item(*pair[::-1], *others[-1][::-1])]
    return items


def answer_items(encode: Encode, items: Sequence[Item]) -> dict[str, np.ndarray]:
    """The credit for each item in both set-ups."""
    anchor_1, anchor_2, like_1, like_2 = encode_columns(encode, items)

    def distance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return 1 - (one * other).sum(axis=1)

    right = distance(anchor_1, like_1) ** 2 + distance(anchor_2, like_2) ** 2
    wrong = distance(anchor_1, like_2) ** 2 + distance(anchor_2, like_1) ** 2
    return {
        "stel": credit(wrong - right),
        "stel_or_content": credit(distance(anchor_1, anchor_2) - distance(anchor_1, like_1)),
    }


def score_tasks(encode: Encode, tasks: Tasks) -> dict[str, dict[str, float]]:
    return {
        task: {setup: round(float(credits.mean()), 4) for setup, credits in answer_items(encode, items).items()}
        for task, items in tasks.items()
    }


def _read_file(path: str | Path) -> dict[str, list[Item]]:
    tasks = defaultdict(list)
    columns = {name: [name] for name in (*_SENTENCES, _ANSWER, _TASK, _VOTES)}
    for row in read_rows(path, columns, required=(*_SENTENCES, _ANSWER)):
        if blank := [name for name in _SENTENCES if not row[name]]:
            raise RegistraError(f"{path}, line {row.line}: {blank[0]} is empty: fill it in or remove the row")
        answer, votes = ((row[name] or "").removesuffix(".0") for name in (_ANSWER, _VOTES))
        if answer not in ("1", "2"):
            raise RegistraError(f"{path}, line {row.line}: {_ANSWER} is {answer!r}, and must be 1 or 2")
        # STEL leaves out the items on which most of its five annotators disagreed with the answer.
        if votes not in ("0", "1", "2"):
            first, second, *alternatives = (str(row[name]) for name in _SENTENCES)
            ordered = alternatives if answer == "1" else alternatives[::-1]
            tasks[task_name(row[_TASK] or Path(path).stem)].append(Item(first, second, *ordered))
    if not tasks:
        raise RegistraError(f"{path} holds no STEL items: give a file with a row for each")
    return tasks
