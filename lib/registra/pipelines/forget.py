"""`forget`: take URLs, domains and authors out of a lake, and keep them out.

It works from the whole `forgotten` table and deletes from `documents` last, so running it again finishes it."""

import logging
import re
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from registra.errors import UsageError
from registra.lake import upkeep
from registra.lake.frames import collect_arrow
from registra.lake.store import Mark
from registra.lake.tables import declared_tables
from registra.lake.tables.records import FORGOTTEN, INPUTS, MODELS, REJECTS
from registra.lake.tables.style import STYLE_AUTHORS, STYLE_TEXTS, TRIPLETS
from registra.lake.tables.texts import DOCUMENTS
from registra.pipelines.batch import commit_changes, next_batch
from registra.pipelines.crawl import erase_collected
from registra.pipelines.incremental import INGEST
from registra.pipelines.ingest import finish_interrupted_batch, refuse_changed_key
from registra.pipelines.job import Job
from registra.pipelines.labelling import refresh_corpus
from registra.sources.pseudonyms import Pseudonyms, pseudonym_key
from registra.stages import standing
from registra.stages.batches import map_batches
from registra.stages.documents import forget_digests
from registra.text.digest import digest
from registra.text.urls import canonical_url, domain_of

log = logging.getLogger(__name__)


def forget(job: Job, urls: Sequence[str], domains: Sequence[str], authors: Sequence[str]) -> dict[str, Any]:
    lake, frames = job.lake, job.frames
    known = {row["digest"] for row in lake.rows(FORGOTTEN)}
    asked = {digest(*subject) for subject in _subjects(job, urls, domains, authors)}
    if new := sorted(asked - known):
        lake.append_rows(FORGOTTEN, [{"digest": entry, "run_id": job.run_id} for entry in new])
    finish_interrupted_batch(job)

    with job.step("find"):
        documents = frames.read(DOCUMENTS).select("doc_id", "url", "author")
        found = _covered(documents, known | asked).localCheckpoint()
        models = _trained_on(job, collect_arrow(found))
    if models:
        log.warning("trained on texts that are now forgotten, so train them again: %s", ", ".join(models))

    before = {name: delta.count() for name, delta in lake.tables().items()}
    with job.step("delete"):
        erase_collected(job)
        if lake.count(REJECTS):
            rejects = frames.read(REJECTS).selectExpr("url", "CAST(NULL AS STRING) AS author").where("url IS NOT NULL")
            frames.delete(REJECTS, _covered(rejects.distinct(), known | asked).select("url"))
        if not found.isEmpty():
            _delete_documents(job, found)
        _elect_survivors(job)
    deleted = {name: count - lake.count(name) for name, count in before.items() if count > lake.count(name)}
    refresh_corpus(job)
    upkeep.vacuum(lake, keep_hours=0)
    return {"deleted": deleted, "models_trained_on_it": models}


def _subjects(
    job: Job, urls: Sequence[str], domains: Sequence[str], authors: Sequence[str]
) -> Iterator[tuple[str, str]]:
    for url in urls:
        if not domain_of(url):
            raise UsageError(f"--url {url}: write the whole address, with https://")
        yield "url", canonical_url(url)
    for domain in domains:
        host = domain_of(domain if "://" in domain else f"//{domain}")
        if not host or "." not in host or domain.partition("://")[2 if "://" in domain else 0].strip("/").count("/"):
            raise UsageError(f"--domain {domain}: write a host such as example.com; for one page, use --url")
        yield "domain", host
    for author in authors:
        has_pseudonyms = job.lake.get_property(INPUTS, "key_check") is not None
        # A name's plain hash could be guessed, so a lake with pseudonyms never holds it.
        if re.fullmatch(r"user_[0-9a-f]{16}", author) or not has_pseudonyms:
            yield "author", author
        if has_pseudonyms or job.settings.ingest.pseudonyms:
            refuse_changed_key(job.lake, key := pseudonym_key())
            yield "author", Pseudonyms(key).of(author)


def _covered(rows: DataFrame, digests: set[str]) -> DataFrame:
    def step(batch: pa.Table) -> Iterator[pa.Table]:
        subjects = zip(batch["url"].to_pylist(), batch["author"].to_pylist(), strict=True)
        yield batch.filter([not digests.isdisjoint(forget_digests(url, author)) for url, author in subjects])

    return map_batches(rows, step, pa.schema((name, pa.string()) for name in rows.columns))


def _trained_on(job: Job, documents: pa.Table) -> list[str]:
    ids, authors = set(documents["doc_id"].to_pylist()), set(documents["author"].to_pylist())
    versions = {row["model_version"] for row in job.lake.rows(STYLE_AUTHORS) if row["author"] in authors}
    for model in job.lake.rows(MODELS) if ids else ():
        if model["mlflow_run_id"] and (texts := job.tracker.read_table(model["mlflow_run_id"], "trained_on")):
            # The first column has the id of a document, or of one of its segments.
            if any(str(name).partition("-")[0] in ids for name in texts.column(0).to_pylist()):
                versions.add(model["model_version"])
    return sorted(versions)


def _delete_documents(job: Job, found: DataFrame) -> None:
    # These copy texts under several columns, and are built again when next needed.
    for table in (STYLE_TEXTS, TRIPLETS):
        job.lake.remove(job.lake.path(table.name))
    if job.lake.count(STYLE_AUTHORS):
        remaining = job.frames.read(DOCUMENTS).join(found, "doc_id", "left_anti")
        job.frames.delete(STYLE_AUTHORS, found.select("author").join(remaining, "author", "left_anti"))
    derived = [table for table in declared_tables().values() if "doc_id" in table.names and table != DOCUMENTS]
    for table in (*derived, DOCUMENTS):
        if job.lake.count(table):
            job.frames.delete(table, found.select("doc_id"))


def _elect_survivors(job: Job) -> None:
    stored = job.frames.read(DOCUMENTS)
    changes = standing.changes(stored.limit(0), stored, stored.limit(0), job.settings.duplicates).localCheckpoint()
    if not changes.isEmpty():
        rows = stored.limit(0).drop("duplicate_of", "superseded_by").unionByName(changes, allowMissingColumns=True)
        commit_changes(job, rows, Mark(INGEST, next_batch(job.lake)))
