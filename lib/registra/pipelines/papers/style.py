"""`train style`: one encoder for each data set, loss, margin and seed, as a grid that resumes."""

import json
import logging
import tempfile
from collections import defaultdict
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from registra.errors import RegistraError
from registra.lake.models import fetch_model
from registra.lake.store import Mark
from registra.lake.tables.records import EVALUATIONS
from registra.lake.tables.style import STYLE_AUTHORS
from registra.learning.devices import choose_device
from registra.learning.model import Encoder
from registra.pipelines.evaluations import SUBJECT, record_figures
from registra.pipelines.job import Job
from registra.pipelines.launching import launch_tracked
from registra.pipelines.style.evaluate import HeldOut, read_held_out, score_rows
from registra.pipelines.style.stel_answers import record_answers
from registra.pipelines.style.triplets import Recipe, build_triplets, count_languages, fingerprint, usual_recipe
from registra.pipelines.training.keeping import register_model, saved
from registra.pipelines.training.promote import Claim, offer
from registra.style.analysis import Result, Setting, analyse
from registra.style.folders import read_parts
from registra.style.measuring import Measurement, Scores, has_learned
from registra.style.options import FROM_SHIPPED, ROBBERT, SCRATCH, StyleOptions
from registra.style.tables import thesis_tables
from registra.style.training import AnyStart, AuthorJob, StyleJob, TripletJob, by_author, start_from
from registra.tracking.runs import Run

log = logging.getLogger(__name__)

MIN_TRIPLETS = 8
EPOCH_DEV_TRIPLETS = 5000
"""The dev triplets that are measured after each epoch."""
_TEXTS = """SELECT doc_id, author, thread_id, language, text FROM style_texts
    WHERE split = 'train' AND md5_number_lower(author) % 1000000 < 1000000 * ? ORDER BY doc_id"""
_TRIPLETS = "SELECT * FROM triplets WHERE split = 'train' ORDER BY anchor_id LIMIT ?"
_STATUS = "training"
"""The data set under which `evaluations` holds how a run went."""


@dataclass(frozen=True)
class Material:
    """One data set, ready to train on."""

    start: AnyStart
    texts: pa.Table
    triplets: pa.Table
    held_out: HeldOut
    untuned: Measurement


def train_style(job: Job) -> dict[str, Any]:
    """Train what the lake has no finished result for, and analyse the whole grid."""
    options, recipe = job.settings.style, usual_recipe(job)
    choose_device(options.device)
    name = _encoder_name(job, recipe)
    seeds = options.seeds or (job.settings.seed,)
    identity = {"style": options.model_dump(exclude={"device"}) | {"encoder": name, "seeds": seeds}}
    identity["triplets"] = fingerprint(job, recipe)
    grid = Grid(job, recipe, f"style-{sha256(json.dumps(identity).encode()).hexdigest()[:12]}")
    cells = [(setting, seed) for setting in _settings(options) for seed in seeds]

    with job.tracker.run("train style", identity, key=grid.name) as parent:
        for dataset in options.datasets:
            if todo := [cell for cell in cells if cell[0].dataset == dataset and not grid.has_finished(*cell)]:
                material = grid.prepare(dataset, name, seeds[0])
                for setting, seed in todo:
                    grid.train(material, setting, seed, parent)

        results = [grid.result(*cell) for cell in cells]
        best = max((result for result in results if result.model_version), key=_dev_accuracy)
        untuned = {dataset: grid.stored[f"{dataset} untuned", seeds[0]][0] for dataset in options.datasets}
        test = f"test/{recipe.options.mismatches}"
        analysis = analyse(results, test if test in best.scores else "test/random")
        report = {"model_version": best.model_version, "encoder": name, "untuned": untuned, **analysis}
        with tempfile.TemporaryDirectory() as scratch:
            (path := Path(scratch, "tables.md")).write_text(thesis_tables(report), encoding="utf-8")
            parent.log_file(path)

    stored = fetch_model(job.lake, str(best.model_version))
    if best.learned:
        # A model that was stopped early gives way to its own continuation.
        rows = job.lake.rows(EVALUATIONS, experiment=grid.name)
        offer(job, stored, Claim.IF_VACANT, {row["model_version"] for row in rows} - {None})
    else:
        log.warning("Model %s is not current, since it did not learn: name it with --model", stored.version)
    return report | {"folder": job.lake.path("_models", stored.version)}


class Grid:
    """Its results live in `evaluations`, so a later job knows which are done."""

    def __init__(self, job: Job, recipe: Recipe, name: str) -> None:
        self.job, self.recipe, self.name, self.options = job, recipe, name, job.settings.style
        self.stored: dict[tuple[str, int], tuple[Scores, str | None]] = {}
        """The scores of each setting and seed, and its model's version if that was kept."""
        self._read()

    def has_finished(self, setting: Setting, seed: int) -> bool:
        return (str(setting), seed) in self.stored and self.result(setting, seed).finished

    def result(self, setting: Setting, seed: int) -> Result:
        scores, version = self.stored[str(setting), seed]
        status, measured = scores[_STATUS], {name: found for name, found in scores.items() if name != _STATUS}
        return Result(setting, seed, bool(status["learned"]), bool(status["finished"]), version, measured)

    def prepare(self, dataset: str, encoder: str, seed: int) -> Material:
        job = self.job
        counts = build_triplets(job, replace(self.recipe, capped=dataset == "capped"))["train"]
        if counts["triplets"] < MIN_TRIPLETS:
            raise RegistraError(
                f"too few triplets to train on: {counts['triplets']}, where {MIN_TRIPLETS} is the least"
            )
        # Whole authors are sampled, since the in-batch loss needs their texts together.
        share, most = self.options.max_texts / counts["texts"], self.options.max_texts // 3
        texts = job.lake.sql(_TEXTS, [share])
        triplets = job.lake.sql(_TRIPLETS, [0 if self.options.losses == ("in-batch",) else most])
        start = start_from(encoder, self.options, texts["text"].to_pylist(), texts["language"].to_pylist())
        held_out = read_held_out(job, self.recipe.options.mismatches)
        with job.step("untuned encoder"):
            untuned = held_out.measure(start.untuned(seed, self.options.device))
        if (f"{dataset} untuned", seed) not in self.stored:
            self._record(held_out, untuned, f"{dataset} untuned", seed, step=0)
        return Material(start, texts, triplets, held_out, untuned)

    def train(self, material: Material, setting: Setting, seed: int, parent: Run) -> None:
        label = f"{setting}, seed {seed}"
        training, rows, used = self._training(material, setting, seed)
        with self.job.tracker.run(label, setting._asdict() | {"seed": seed}, parent, f"{self.name} {label}") as run:
            with self.job.step(label):
                trained = launch_tracked(self.job, run, training, rows, self.options.device)
            encoder = material.start.tuned(trained.network, self.options.device)
            measured = material.held_out.measure(encoder, material.untuned)
            scores = measured.scores
            figures = {f"{name}/{metric}": value for name in scores for metric, value in scores[name].items()}
            run.log_metrics(figures, trained.steps)
            run.log_table(used, "trained_on")
            if not (learned := has_learned(scores, material.untuned.scores)):
                log.warning("%s did not learn: its dev accuracy is %.3f", label, scores["dev"]["accuracy"])
            # A grid of large encoders would fill the lake, so one is kept only if it is the best so far.
            rivals = [other for cell, (other, kept) in self.stored.items() if kept and cell != (str(setting), seed)]
            best = all(scores["dev"]["accuracy"] > other["dev"]["accuracy"] for other in rivals)
            version = self._keep(encoder, material, run, figures) if best else None
            status = {_STATUS: {"learned": float(learned), "finished": float(trained.finished)}}
            columns = {"model_version": version, "mlflow_run_id": run.id, "step": trained.steps}
            self._record(material.held_out, replace(measured, scores=scores | status), str(setting), seed, **columns)

    def _training(self, material: Material, setting: Setting, seed: int) -> tuple[StyleJob, pa.Table, pa.Table]:
        """The job, its rows, and their ids."""
        common = (material.start, self.options, seed, material.held_out.triplets["dev"][:EPOCH_DEV_TRIPLETS])
        if setting.margin is None:
            return AuthorJob(*common, self.recipe.options), by_author(material.texts), material.texts.select(["doc_id"])
        roles = ["anchor", "match", "mismatch"]
        rows, ids = material.triplets.select(roles), material.triplets.select([f"{role}_id" for role in roles])
        return TripletJob(*common, setting.loss, setting.margin), rows, ids

    def _keep(self, encoder: Encoder, material: Material, run: Run, figures: dict[str, float]) -> str:
        with saved(encoder, self.job.settings) as stored:
            register_model(self.job, run, stored, figures)
        version = stored.version
        columns = (material.texts["author"], material.triplets["author"], material.triplets["mismatch_author"])
        authors = sorted({author for column in columns for author in column.unique().to_pylist()})
        rows = ({"model_version": version, "author": one} for one in authors)
        self.job.lake.append_rows(STYLE_AUTHORS, rows, Mark(version, 1))
        return version

    def _record(self, held_out: HeldOut, measured: Measurement, setting: str, seed: int, **columns: Any) -> None:
        """The figures come last, since they say that the run is done."""
        # Each seed is a run of its own, and leaves the rows of the other seeds alone.
        run = {"experiment": self.name, "setting": setting, "repeat": seed}
        record_answers(self.job.lake, held_out.tasks, measured, **run)
        record_figures(self.job, score_rows(measured.scores, **run, **columns), (*SUBJECT, "repeat"))
        self._read()

    def _read(self) -> None:
        """A run that was stopped and taken up again can have rows for both; those with more steps count."""
        rows = self.job.lake.dataset(EVALUATIONS).to_table(filter=pc.field("experiment") == self.name)
        scores: dict[tuple[str, int], Scores] = defaultdict(lambda: defaultdict(dict))
        for row in rows.sort_by([(name, "ascending") for name in ("step", "dataset", "metric")]).to_pylist():
            key = row["setting"], row["repeat"]
            scores[key][row["dataset"]][row["metric"]] = row["value"]
            self.stored[key] = dict(scores[key]), row["model_version"]


def _encoder_name(job: Job, recipe: Recipe) -> str:
    languages = count_languages(job.lake, recipe.options)
    name = job.settings.style.encoder or (ROBBERT if languages.most_common(1)[0][0] == "nl" else SCRATCH)
    if name not in (SCRATCH, FROM_SHIPPED):
        try:
            read_parts(name, layers=1)
        except RegistraError as error:
            raise RegistraError(f"{error} as style.encoder, or `{SCRATCH}`, which needs no download") from error
    return name


def _settings(options: StyleOptions) -> list[Setting]:
    margins = {loss: (None,) if loss == "in-batch" else options.margins for loss in options.losses}
    return [
        Setting(dataset, loss, margin) for dataset in options.datasets for loss in margins for margin in margins[loss]
    ]


def _dev_accuracy(result: Result) -> float:
    return result.scores["dev"]["accuracy"]
