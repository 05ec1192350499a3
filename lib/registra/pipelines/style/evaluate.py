"""`evaluate style`: verification on unseen authors and STEL, or a file of authorship problems."""

import logging
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow.compute as pc

from registra.errors import RegistraError
from registra.lake.tables.style import STYLE_AUTHORS
from registra.learning.model import Encoder
from registra.pipelines.choosing import choose_model, load_here
from registra.pipelines.evaluations import record_figures
from registra.pipelines.job import Job
from registra.pipelines.style.stel import lake_tasks
from registra.pipelines.style.stel_answers import record_answers
from registra.pipelines.style.triplets import build_triplets, usual_recipe
from registra.settings import Settings
from registra.style.measuring import Measurement, Scores, measure
from registra.style.options import Mismatches
from registra.style.pan import read_problems, score_problems
from registra.style.stel import Tasks
from registra.style.verification import Triplet

log = logging.getLogger(__name__)

MAX_TRIPLETS = 75_000
"""The most that one set is measured on, as in the thesis."""


@dataclass(frozen=True)
class HeldOut:
    triplets: dict[str, list[Triplet]]
    tasks: Tasks

    def measure(self, encoder: Encoder, untuned: Measurement | None = None) -> Measurement:
        return measure(encoder.encode, partial(encoder.encode, exact=True), self.triplets, self.tasks, untuned)


def evaluate_style(job: Job, choice: str) -> dict[str, Any]:
    stored = choose_model(choice, "style", job.settings)
    encoder = load_here(stored, job.settings)
    recipe = usual_recipe(job)
    build_triplets(job, recipe)
    version = stored.version
    # Another seed, or a new STEL task, can move an author that the model knows into a test.
    trained_on = job.lake.dataset(STYLE_AUTHORS).to_table(["author"], filter=pc.field("model_version") == version)
    held_out = read_held_out(job, recipe.options.mismatches, set(trained_on["author"].to_pylist()))
    if not held_out.triplets["test/random"]:
        raise RegistraError(f"too few authors: model {version} was trained on someone in every test triplet")
    with job.step("evaluate"):
        measured = held_out.measure(encoder)
    place = {"experiment": "evaluate", "setting": choice, "model_version": version}
    record_answers(job.lake, held_out.tasks, measured, **place)
    record_figures(job, score_rows(measured.scores, **place))
    return {"model": version, "scores": measured.scores}


def evaluate_problems(files: Sequence[str], choice: str, settings: Settings) -> dict[str, Any]:
    """It needs no lake, and records nothing."""
    problems, stored = read_problems(files), choose_model(choice, "style", settings)
    return {"model": stored.version, "scores": score_problems(load_here(stored, settings).encode, problems)}


def read_held_out(job: Job, mismatches: Mismatches, seen: Set[str] = frozenset()) -> HeldOut:
    """Dev triplets of one kind, test triplets of both, and STEL: all without the `seen` authors."""

    def triplets(split: str, kind: str) -> list[Triplet]:
        # An anchor without a thread has a random mismatch in either column.
        threaded = "AND a.thread_id IS NOT NULL" if (split, kind) == ("test", "thread") else ""
        query = f"""WITH own AS MATERIALIZED (SELECT * FROM style_texts WHERE split = ?)
            SELECT a.text AS anchor, b.text AS same, c.text AS other, a.author AS one, c.author AS two
            FROM own a JOIN own b ON b.doc_id = a.match_id JOIN own c ON c.doc_id = a.{kind}_mismatch_id {threaded}
            ORDER BY a.doc_id LIMIT {MAX_TRIPLETS}"""
        rows = job.lake.sql(query, [split]).to_pylist()
        unseen = [
            (row["anchor"], row["same"], row["other"]) for row in rows if seen.isdisjoint((row["one"], row["two"]))
        ]
        if len(unseen) < len(rows):
            log.info("Left out %d %s triplets with an author that the model knows", len(rows) - len(unseen), split)
        return unseen

    tests = {f"test/{kind}": triplets("test", kind) for kind in ("random", "thread")}
    return HeldOut({"dev": triplets("dev", mismatches), **tests}, lake_tasks(job.lake, job.settings.style, seen))


def score_rows(scores: Scores, **columns: Any) -> list[dict[str, Any]]:
    """Rows of `evaluations`."""
    return [
        {"task": "style", "dataset": name, "metric": metric, "value": value, **columns}
        for name in scores
        for metric, value in scores[name].items()
    ]
