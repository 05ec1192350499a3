"""`similar`: the texts of a lake that are written most like a given one. It needs no Spark."""

import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registra.catalog import load_folder
from registra.errors import RegistraError, UsageError
from registra.lake.models import fetch_model, is_unfit
from registra.lake.scanning import map_files, rows_by_id
from registra.lake.store import Lake
from registra.lake.tables.style import STYLE_VECTORS
from registra.lake.tables.texts import CORPUS, DOCUMENTS, IS_SURVIVOR
from registra.pipelines.analysis.selection import Selection
from registra.sources.records import valid_unicode
from registra.style import STYLE
from registra.style.normalise import normalise
from registra.style.vectors import compact, cosines, vector_matrix
from registra.tasks import SCREEN, task_named

_DOC_ID = re.compile("[0-9a-f]{32}")
_SHOWN = ("text", "author", "community", "url")


def similar(lake: Lake, asked: str, count: int, selection: Selection) -> list[dict[str, Any]]:
    """An exact search, which streams the vectors once and holds an id and a number for each."""
    if not lake.count(STYLE_VECTORS):
        raise RegistraError(f"{lake.uri} has no style vectors: make them with `registra embed`")
    candidates, values = _candidates(lake, selection)
    with ThreadPoolExecutor(1) as thread:
        selected = thread.submit(lake.sql, candidates, values)
        stored = _stored_vector(lake, asked.strip())
        scored = _scored(lake, _placed(lake, asked) if stored is None else stored)
    is_wanted = pc.is_in(scored["doc_id"], selected.result()["doc_id"].cast(pa.string()))
    if stored is not None:
        is_wanted = pc.and_(is_wanted, pc.not_equal(scored["doc_id"], asked.strip()))
    if not (wanted := scored.filter(is_wanted)):
        return []
    order = [("similarity", "descending"), ("doc_id", "ascending")]
    nearest = wanted.take(pc.select_k_unstable(wanted, count, order)).sort_by(order).to_pylist()
    shown = {row["doc_id"]: row for row in rows_by_id(lake, DOCUMENTS.name, [row["doc_id"] for row in nearest], _SHOWN)}
    return [row | shown[row["doc_id"]] for row in nearest]


def _candidates(lake: Lake, selection: Selection) -> tuple[str, list[Any]]:
    """A query for their ids. Junk is among them only if the selection asks for a quality."""
    is_junk = is_unfit(lake, STYLE)
    if selection.is_empty:  # Then documents count too that `corpus` has yet to take in.
        query = f"SELECT doc_id FROM documents WHERE {IS_SURVIVOR}"
        return f"{query} AND doc_id NOT IN (SELECT doc_id FROM {CORPUS.name} WHERE {is_junk})", []
    condition, values = selection.condition(lake)
    if not any(task_named(entry.partition("=")[0]) == SCREEN for entry in selection.wanted):
        condition += f" AND NOT {is_junk}"
    return f"SELECT doc_id FROM {CORPUS.name} WHERE {condition}", values


def _stored_vector(lake: Lake, asked: str) -> np.ndarray | None:
    """None unless what was asked is a document's id."""
    if len(asked.split()) != 1:
        return None
    if found := next(rows_by_id(lake, STYLE_VECTORS.name, [valid_unicode(asked)], ["vector"]), None):
        return vector_matrix(pa.array([found["vector"]]))[0]
    if _DOC_ID.fullmatch(asked):
        raise UsageError(f"no document {asked} has a style vector: give a doc_id from `corpus`, or a text")
    return None


def _placed(lake: Lake, text: str) -> np.ndarray:
    """The vector that the text would have in this lake."""
    if not (own_words := normalise(valid_unicode(text))).strip():
        raise UsageError("the text is empty once quoted lines are removed: give some words to compare with")
    [version] = lake.dataset(STYLE_VECTORS).head(1, columns=["model_version"])["model_version"].to_pylist()
    encoder = load_folder(fetch_model(lake, version).folder)
    return compact(encoder.encode([own_words]), encoder)[0]


def _scored(lake: Lake, query: np.ndarray) -> pa.Table:
    def score(batch: pa.RecordBatch) -> pa.RecordBatch:
        similarity = cosines(batch["vector"], query).astype(np.float64).round(4)
        return pa.record_batch({"doc_id": batch["doc_id"].cast(pa.string()), "similarity": similarity})

    return pa.Table.from_batches(map_files(lake, STYLE_VECTORS.name, ["doc_id", "vector"], score))
