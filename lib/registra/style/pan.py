"""Authorship problems as PAN poses them: did the author of some known texts also write an unknown one?"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from registra.errors import RegistraError
from registra.learning.metrics import auc
from registra.sources.cells import match_columns
from registra.sources.rows import Row, read_rows
from registra.style.verification import Encode

_NEEDED = ("known", "unknown", "same_author")
_ANSWERS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(("false", "no", "n", "0"), False)


class Problem(NamedTuple):
    known: list[str]
    unknown: str
    same_author: bool


def read_problems(paths: Sequence[str | Path]) -> dict[str, list[Problem]]:
    """By their `set`, or else by their file's name."""
    sets = defaultdict(list)
    for path in dict.fromkeys(paths):
        for row in read_rows(path, {name: [name] for name in (*_NEEDED, "set")}, required=_NEEDED):
            sets[row["set"] or Path(path).name].append(_problem(row, f"{path}, line {row.line}"))
    if not sets:
        raise RegistraError(f"{paths[0]} holds no authorship problems: give a file with a row for each")
    for name, problems in sets.items():
        if len({problem.same_author for problem in problems}) < 2:
            raise RegistraError(f"{name} cannot be scored: give it problems with and without the same author")
    return dict(sets)


def score_problems(encode: Encode, sets: Mapping[str, Sequence[Problem]]) -> dict[str, dict[str, float]]:
    """The AUC of each set as `pan/SET`, and their mean."""
    scores = {f"pan/{name}": {"auc": _auc(encode, some), "items": len(some)} for name, some in sets.items()}
    return scores | {"pan/mean": {"auc": fmean(found["auc"] for found in scores.values())}}


def _auc(encode: Encode, problems: Sequence[Problem]) -> float:
    """A problem's score is the cosine between the unknown text and the mean of the known ones."""
    vectors = encode([text for problem in problems for text in (problem.unknown, *problem.known)])
    ends = np.cumsum([1 + len(problem.known) for problem in problems])
    pairs = ((own[0], own[1:].mean(axis=0)) for own in np.split(vectors, ends[:-1]))
    cosines = np.array([unknown @ known / max(np.linalg.norm(known), 1e-12) for unknown, known in pairs])
    return auc(np.array([problem.same_author for problem in problems]), cosines)


def _problem(row: Row, place: str) -> Problem:
    listed = row.cells.get(match_columns(row.cells, {"known": ["known"]}).get("known", ""))
    known: list[Any] = listed if isinstance(listed, list) else [row["known"]]
    if not all(isinstance(text, str) and text.strip() for text in (row["unknown"], *(known or [None]))):
        raise RegistraError(f"{place}: a known or the unknown text is empty: fill it in or remove the row")
    if (answer := (row["same_author"] or "").lower()) not in _ANSWERS:
        raise RegistraError(f"{place}: same_author is {answer!r}, and must be true or false")
    return Problem(known, str(row["unknown"]), _ANSWERS[answer])
