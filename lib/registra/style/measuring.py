"""Everything that one encoder is measured on, and what it learned and forgot against the untuned one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from registra.style.edits import EDITS
from registra.style.stel import FILE, Tasks, answer_items
from registra.style.verification import Encode, Triplet, verify

Scores = dict[str, dict[str, float]]
"""By data set, then by metric."""

STEL = "stel/"
SETUPS = ("stel", "stel_or_content")


@dataclass(frozen=True)
class Measurement:
    scores: Scores
    answers: dict[str, dict[str, np.ndarray]]
    """The credit for each STEL item, by task and set-up."""


def measure(
    encode: Encode,
    exact: Encode,
    triplets: Mapping[str, Sequence[Triplet]],
    tasks: Tasks,
    untuned: Measurement | None = None,
) -> Measurement:
    """STEL takes the `exact` encoding, since its sentences can differ by less than bf16 resolves."""
    scores = {name: verify(encode, some) for name, some in triplets.items() if some}
    answers = {task: answer_items(exact, items) for task, items in tasks.items()}
    for task, setups in answers.items():
        found = scores[STEL + task] = {"items": len(tasks[task])}
        for setup, credits in setups.items():
            found[setup] = float(credits.mean())
            if untuned:
                change = credits - untuned.answers[task][setup]
                found[f"{setup}_learned"] = float(change.clip(min=0).mean())
                found[f"{setup}_forgotten"] = float((-change).clip(min=0).mean())
    own = {task for task in tasks if not task.startswith(FILE)}
    edited = own & {edit.kind for edit in EDITS}
    groups = {"mean": own, "mean of edited kinds": edited, "mean of other kinds": own - edited}
    for name, group in groups.items():
        if group:
            scores[STEL + name] = {setup: fmean(scores[STEL + task][setup] for task in group) for setup in SETUPS}
    return Measurement(scores, answers)


def has_learned(tuned: Scores, untuned: Scores) -> bool:
    """Whether dev accuracy is more than a standard error above both chance and the untuned encoder's."""
    floor = max(0.5, untuned["dev"]["accuracy"])
    return tuned["dev"]["accuracy"] > floor + 0.5 / tuned["dev"]["items"] ** 0.5
