"""A whole recipe, unattended: lexicon, search, crawl, ingest, drift, self-training, labels. Only new work is done."""

import glob
import math
from dataclasses import asdict
from typing import Any

import pyarrow.dataset as ds

from registra.collect.providers import provider_of
from registra.collect.seeds import read_seeds
from registra.errors import RegistraError, UsageError
from registra.lake.store import Lake
from registra.lake.tables.lexicon import LEXICON
from registra.lake.tables.records import INPUTS, MODELS, RUNS
from registra.lake.tables.texts import DOCUMENTS
from registra.learning.method import method_of
from registra.pipelines.choosing import chosen_models
from registra.pipelines.collect import crawl, search
from registra.pipelines.corpus.ingest import ingest, new_inputs
from registra.pipelines.corpus.labelling import label_corpus
from registra.pipelines.drift import Drift, measure_drift
from registra.pipelines.incremental import INGEST
from registra.pipelines.job import Job
from registra.pipelines.lexicon import read_lexicon, store_lexicon
from registra.pipelines.training.promote import Claim, offer
from registra.pipelines.training.self_train import Training, prepare_training, self_train
from registra.settings import Settings
from registra.sources.listing import NoFiles, list_inputs
from registra.sources.streams import filesystem
from registra.tasks import SEEDED

ACCEPTED_BATCH = "accepted_batch"


def refresh(job: Job) -> dict[str, Any]:
    """The summary. Its `problems` did not stop the other steps, and make the refresh a failure."""
    lake, settings, recipe = job.lake, job.settings, job.settings.refresh
    _check_recipe(settings)
    inputs = _inputs_with_files(lake, settings)
    seeds = read_seeds(recipe.crawl)
    job.counts[ACCEPTED_BATCH] = _accepted_batch(lake)
    problems, outcomes = [], {}

    if recipe.wiktionary and (dump := _new_dump(lake, recipe.wiktionary)):
        store_lexicon(job, read_lexicon(recipe.wiktionary))
        lake.set_property(LEXICON, "dump", dump)
    # After the lexicon, which the seed's features are read from.
    training = prepare_training(job, SEEDED.name, recipe.seed_file) if recipe.seed_file else None
    if recipe.search:
        try:
            search.search(job)
        except RegistraError as error:  # A spent quota, say: the hits that are stored can still be crawled.
            problems.append(str(error))
    if seeds or recipe.search:
        outcomes = crawl.fetch_pages(job, seeds, hits=recipe.search)
        problems += crawl.crawl_problems(outcomes)
        problems += crawl.ingest_archives(job)
    problems += ingest(job, inputs)

    drifts = _check_drift(job)
    drifted = [drift.problem for drift in drifts if drift.problem]
    if training and not drifted:
        try:
            _retrain(job, training)
        except RegistraError as error:  # MLflow is down, say: the current model can still label what is new.
            problems.append(str(error))
    label_corpus(job)

    return job.summary() | {
        "status": "failed" if problems or drifted else "succeeded",
        "problems": problems + drifted,
        "outcomes": outcomes,
        "models": {task: model.version for task, model in chosen_models(settings).items()},
        "drift": [asdict(drift) for drift in drifts],
        "labels_by_query": search.labels_by_query(lake, settings) if recipe.search else [],
        "timings": job.timings,
    }


def preview(settings: Settings) -> dict[str, Any]:
    """What `refresh` would do, as far as that is known with no request sent and nothing written."""
    lake, recipe = Lake(settings.lake), settings.refresh
    _check_recipe(settings)
    inputs = _inputs_with_files(lake, settings)
    files = new_inputs(lake, inputs, settings)
    if recipe.crawl or recipe.search:
        files += new_inputs(lake, crawl.archives(lake), crawl.archive_settings(settings))
    queries = len(search.open_queries(lake, settings)[0]) if recipe.search else 0
    return {
        "status": "dry run",
        "rebuild_lexicon": bool(recipe.wiktionary and _new_dump(lake, recipe.wiktionary)),
        "search": {"queries": queries, "max_requests": settings.search.max_requests if queries else 0},
        "crawl": crawl.count_due(lake, settings, read_seeds(recipe.crawl), recipe.search),
        "ingest": {"files": len(files), "bytes": sum(file.size for file in files)},
        "documents": lake.count(DOCUMENTS),
        "self_train_at_documents": _documents_to_retrain(lake, recipe.retrain_growth) if recipe.seed_file else None,
    }


def _check_recipe(settings: Settings) -> None:
    """Mistakes are refused before any request is paid for."""
    recipe = settings.refresh
    if not (recipe.search or recipe.crawl or recipe.inputs):
        raise UsageError("the recipe collects nothing: set refresh.search, refresh.crawl or refresh.inputs")
    if recipe.search:
        provider_of(settings.search)
    if recipe.seed_file:
        method_of(SEEDED).read_seed(recipe.seed_file, settings.seed)
    chosen_models(settings)


def _inputs_with_files(lake: Lake, settings: Settings) -> list[str]:
    """An empty inbox means that nothing is new. A missing one is a mistake."""
    patterns = []
    for pattern in settings.refresh.inputs:
        try:
            list_inputs([pattern], settings.ingest, skip=lake.uri)
            patterns.append(pattern)
        except NoFiles:
            store, path = filesystem(pattern)
            if not (glob.has_magic(path) or store.exists(path)):
                raise
    return patterns


def _new_dump(lake: Lake, wiktionary: str) -> str | None:
    """Its fingerprint, unless the lake's lexicon was built from this very file."""
    fingerprint = list_inputs([wiktionary])[0].fingerprint
    return None if fingerprint == lake.get_property(LEXICON, "dump") else fingerprint


def _accepted_batch(lake: Lake) -> int:
    """Where the last check ended. Batches that failed it, or that a killed run left, are still new."""
    counts = (row["counts"] or {} for row in lake.rows(RUNS, command="refresh"))
    recorded = [int(each[ACCEPTED_BATCH]) for each in counts if ACCEPTED_BATCH in each]
    return max(recorded, default=lake.progress(INPUTS, INGEST))


def _check_drift(job: Job) -> list[Drift]:
    accepted, last = job.counts[ACCEPTED_BATCH], job.lake.progress(INPUTS, INGEST)
    options, drifts = job.settings.refresh.drift, []
    earlier = sum(row["records"] for row in job.lake.rows(INPUTS) if row["batch"] <= accepted)
    if earlier >= options.min_rows and last > accepted:
        label_corpus(job)
        drifts = measure_drift(job.lake, accepted, options)
        # Too few rows to judge stay new, and are judged with those of later runs.
        if not drifts or any(drift.problem for drift in drifts):
            return drifts
    job.counts[ACCEPTED_BATCH] = last
    return drifts


def _retrain(job: Job, training: Training) -> None:
    grown = job.lake.count(DOCUMENTS) >= _documents_to_retrain(job.lake, job.settings.refresh.retrain_growth)
    offer(job, self_train(job, training, on_new_texts=grown).model, Claim.IF_NO_WORSE)


def _documents_to_retrain(lake: Lake, growth: float) -> int:
    """0 if the lake has had no self-training."""
    pools = [row["pool_batch"] for row in lake.rows(MODELS, task=SEEDED.name) if row["pool_batch"] is not None]
    if not pools:
        return 0
    trained_on = lake.dataset(DOCUMENTS).count_rows(ds.field("batch") <= max(pools))
    return trained_on + max(1, math.ceil(trained_on * growth))
