"""`status --check`: unique ids, no orphans, and the accounting of each input. No Spark."""

from collections.abc import Mapping
from typing import Any

from registra.collect.journal import JOURNALS
from registra.lake.models import corpus_models, corpus_tasks, fetch_model
from registra.lake.store import Lake
from registra.lake.tables.records import FORGOTTEN, MODELS
from registra.lake.tables.style import HAS_VECTOR, STYLE_VECTORS
from registra.lake.tables.texts import CORPUS, DOCUMENTS, IS_SURVIVOR
from registra.learning.model import MANIFEST, model_version
from registra.learning.task import Task, Unit
from registra.pipelines.incremental import ERASED_BEFORE, claimed_progress

UNFINISHED_FORGET = (JOURNALS, "forget.json")


def _repeated(table: str, key: str) -> str:
    return f"SELECT 1 FROM {table} GROUP BY {key} HAVING count(*) > 1"


def _orphans(table: str, column: str, parents: str, key: str) -> str:
    known = f"SELECT {key} FROM {parents}"
    return f"SELECT 1 FROM {table} WHERE {column} IS NOT NULL AND NOT coalesce({column} IN ({known}), false)"


_SURVIVORS = f"documents WHERE {IS_SURVIVOR}"

FAULTS = {
    "documents share an id": _repeated("documents", "doc_id"),
    "keys have several current versions": _repeated("documents WHERE superseded_by IS NULL", "key"),
    "segments share an id": _repeated("segments", "segment_id"),
    "segments have several rows of features": _repeated("features", "segment_id"),
    "texts have several labels from one model": _repeated("labels", "doc_id, segment_id, model_version"),
    "documents are in the corpus twice": _repeated("corpus", "doc_id"),
    "documents have several style vectors": _repeated("style_vectors", "doc_id"),
    "sentences are stored twice": _repeated("sentences", "doc_id, paragraph, position"),
    "models are listed twice": _repeated("models", "model_version"),
    "fetches share an id": _repeated("fetches", "fetch_id"),
    "inputs are counted twice": _repeated("inputs", "source, batch"),
    "segments have no document": _orphans("segments", "doc_id", "documents", "doc_id"),
    "rows of features have no segment": _orphans("features", "segment_id", "segments", "segment_id"),
    "labels have no document": _orphans("labels", "doc_id", "documents", "doc_id"),
    "labels have no segment": _orphans("labels", "segment_id", "segments", "segment_id"),
    "labels have no model": _orphans("labels", "model_version", "models", "model_version"),
    "style vectors have no document": _orphans("style_vectors", "doc_id", "documents", "doc_id"),
    "style vectors have no model": _orphans("style_vectors", "model_version", "models", "model_version"),
    # Later batches may go without, by `models.style=none`.
    "documents lack their style vector": _orphans(
        f"(FROM documents WHERE {HAS_VECTOR} AND changed_batch <= $embedded)", "doc_id", "style_vectors", "doc_id"
    ),
    "sentences have no document": _orphans("sentences", "doc_id", "documents", "doc_id"),
    "copies name no survivor": _orphans(
        "(FROM documents WHERE superseded_by IS NULL)", "duplicate_of", _SURVIVORS, "doc_id"
    ),
    "inputs do not add up": "SELECT 1 FROM inputs WHERE records != rows + rejects + present + forgotten",
    # `forget` and a new reading take rows away, but nothing adds any that an input did not count.
    "inputs disagree with their documents": """
        SELECT 1 FROM (SELECT batch, sum(rows) AS rows FROM inputs GROUP BY ALL)
        FULL JOIN (SELECT batch, count(*) AS held FROM documents GROUP BY ALL) USING (batch)
        WHERE coalesce(held, 0) > coalesce(rows, 0) OR (coalesce(held, 0) < rows AND NOT $forgets AND batch >= $erased)
    """,
    # A file that is read again counts all its rejects, and stores those that are new. Other settings start over.
    "inputs disagree with their rejects": """
        SELECT 1 FROM inputs
        FULL JOIN (SELECT source, batch, count(*) AS held FROM rejects GROUP BY ALL) USING (source, batch)
        WINDOW file AS (PARTITION BY source)
        QUALIFY coalesce(held, 0) > coalesce(inputs.rejects, 0)
            OR (batch = max(batch) OVER file AND sum(coalesce(held, 0)) OVER file < inputs.rejects AND NOT $forgets)
    """,
    # `crawl` leaves its documents for `run` to label, so these hold for the batches that `corpus` has taken in.
    "documents have no segment": _orphans("(FROM documents WHERE batch <= $labelled)", "doc_id", "segments", "doc_id"),
    "rows of the corpus are no survivors": _orphans(
        "corpus", "doc_id", f"{_SURVIVORS} OR changed_batch > $labelled", "doc_id"
    ),
    "survivors are not in the corpus": _orphans(
        f"(FROM {_SURVIVORS} AND changed_batch <= $labelled)", "doc_id", "corpus", "doc_id"
    ),
    "documents are not labelled yet: `registra run` does that": "FROM documents WHERE changed_batch > $labelled",
}


def check(lake: Lake) -> list[str]:
    """What is wrong; nothing, if the lake is whole. An interrupted job shows here until it is run again."""
    facts: dict[str, Any] = {
        "forgets": lake.count(FORGOTTEN) > 0,
        "erased": int(lake.get_property(DOCUMENTS, ERASED_BEFORE) or 0),
        "labelled": claimed_progress(lake, CORPUS),
        "embedded": claimed_progress(lake, STYLE_VECTORS),
    }
    versions = corpus_models(lake) or {}
    queries = FAULTS | {
        f"{task.unit}s lack their {task.name}": _unlabelled(task, versions[task.name])
        for task in corpus_tasks(lake)
        if task.name in versions
    }

    def count(query: str) -> int:
        used = {name: value for name, value in facts.items() if f"${name}" in query}
        return int(lake.sql(f"SELECT count(*) FROM ({query})", used)[0][0].as_py())

    faults = [f"{found:,} {fault}" for fault, query in queries.items() if (found := count(query))]
    faults += [f"model {row['model_version']} {fault}" for row in lake.rows(MODELS) if (fault := _damage(lake, row))]
    if lake.files.exists(lake.path(*UNFINISHED_FORGET)):
        faults.append("a `forget` has not finished: run it again")
    return faults


def _unlabelled(task: Task, version: str) -> str:
    table, key = ("segments", "segment_id") if task.unit == Unit.SEGMENT else ("documents", "doc_id")
    in_language = f"AND language = '{task.language}'" if task.language else ""
    texts = f"(FROM {table} WHERE batch <= $labelled {in_language})"
    return _orphans(texts, key, f"labels WHERE model_version = '{version}'", key)


def _damage(lake: Lake, model: Mapping[str, Any]) -> str | None:
    """A finished model's version is the hash of its files. A round's is only a name."""
    version = model["model_version"]
    if not lake.files.exists(lake.path("_models", version, MANIFEST)):
        return "has no files"
    if lake.local and model["round"] is None and model_version(fetch_model(lake, version).folder) != version:
        return "has changed since it was stored"
    return None
