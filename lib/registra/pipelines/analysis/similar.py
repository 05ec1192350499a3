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
from registra.lake.scanning import rows_by_id, scan_with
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
_SHORTLIST = 100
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
    ids = selected.result()["doc_id"].cast(pa.string())
    nearest = _nearest(scored, ids if stored is None else ids.filter(pc.not_equal(ids, asked.strip())), count)
    shown = {row["doc_id"]: row for row in rows_by_id(lake, DOCUMENTS.name, [row["doc_id"] for row in nearest], _SHOWN)}
    return [row | shown[row["doc_id"]] for row in nearest]


def _nearest(scored: pa.Table, selected: pa.ChunkedArray, count: int) -> list[dict[str, Any]]:
    """Matching all ids would take as long as scoring them, so a shortlist grows until enough of it is selected."""
    similarities = scored["similarity"].to_numpy()
    size = min(_SHORTLIST * count, len(scored))
    while True:
        shortlist = scored.filter(similarities >= np.partition(similarities, -size)[-size])
        ids = selected.filter(pc.is_in(selected, shortlist["doc_id"]))
        if len(ids) >= count or size == len(scored):
            nearest = shortlist.filter(pc.is_in(shortlist["doc_id"], ids))
            return nearest.sort_by([("similarity", "descending"), ("doc_id", "ascending")])[:count].to_pylist()
        size = min(_SHORTLIST * size, len(scored))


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
    if found := rows_by_id(lake, STYLE_VECTORS.name, [valid_unicode(asked)], ["vector"]):
        return vector_matrix(pa.array([found[0]["vector"]]))[0]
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

    return pa.Table.from_batches(scan_with(score, lake, STYLE_VECTORS.name, ["doc_id", "vector"]))
