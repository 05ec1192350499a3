"""From a lake to a review sheet. No Spark."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from registra.errors import RegistraError, UsageError
from registra.formality import passages
from registra.formality.examples import read_examples
from registra.formality.model import LANGUAGE, FormalityModel
from registra.formality.network import feature_matrix
from registra.formality.teaching import FULL_CHARACTERS, KnownTexts, by_worth
from registra.lake.dev_sets import dev_set
from registra.lake.store import Lake
from registra.lake.tables.records import MODELS
from registra.learning.task import UNDETERMINED
from registra.outputs import check_file, whole_file
from registra.pipelines.analysis.review.sheet import write_csv, write_workbook
from registra.pipelines.analysis.samples import documents_by_id
from registra.pipelines.choosing import choose_model
from registra.settings import Settings
from registra.shipped import SHIPPED
from registra.text.language import identify_languages
from registra.text.segments import segment

# The size of the passages that the shipped model learned from, which take half a minute to read.
PASSAGE_CHARACTERS = 1000
_OPENING_CHARACTERS = 5000
_CANDIDATES_A_ROW, _LEAST_CANDIDATES = 10, 1000
# A workbook cannot hold these.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")

_LEAST_SURE = f"""
    SELECT doc_id FROM corpus
    WHERE language = '{LANGUAGE}' AND coalesce(source_id, '') NOT IN (SELECT unnest(?::TEXT[]))
    ORDER BY (1 - coalesce(formality_confidence, 0)) * least(1, word_count * 6 / {FULL_CHARACTERS}) DESC, doc_id
    LIMIT ?"""


def export_sheet(settings: Settings, output: str, seed_file: str | None, count: int) -> dict[str, Any]:
    lake = Lake.existing(settings.lake)
    _check(lake, output, seed_file)
    choice = settings.models.choice("formality")
    stored = choose_model("current" if choice == "none" else choice, "formality", settings)
    model = FormalityModel.load(stored.folder)
    seed = read_examples(seed_file) if seed_file else []
    labels = sorted({example.label for example in seed} - {UNDETERMINED}) or model.classes
    labelled = [example.text for example in seed]
    if dev := dev_set(lake, "formality"):
        labelled += dev["text"].to_pylist()

    wanted = max(_LEAST_CANDIDATES, _CANDIDATES_A_ROW * count) + len(labelled)
    candidates = _candidates(lake, wanted, KnownTexts(labelled), settings)
    if not (rows := list(islice(_ranked(candidates, model), count))):
        raise RegistraError(f"{lake.uri} has no French text that is not labelled yet: add some with `registra run`")
    with whole_file(output) as file:
        if output.lower().endswith(".xlsx"):
            write_workbook(rows, file, [*labels, "none"])
        else:
            write_csv(rows, file)
    return {"output": output, "rows": len(rows), "model_version": stored.version}


def _check(lake: Lake, output: str, seed_file: str | None) -> None:
    if not output.lower().endswith((".xlsx", ".csv")):
        raise UsageError(f"{output}: end the name in .xlsx or .csv")
    check_file(output, [seed_file])
    if not seed_file and any(row["training"] for row in lake.rows(MODELS, task="formality")):
        raise UsageError("this lake was self-trained: add --seed FILE, so that the seed's texts stay out of the sheet")


def _candidates(lake: Lake, wanted: int, labelled: KnownTexts, settings: Settings) -> list[dict[str, Any]]:
    """The French passages that open the documents of which the model is least sure."""
    pages = passages.pages_of(passages.load_rows(SHIPPED / "formality"))
    ids = lake.sql(_LEAST_SURE, [pages, wanted])["doc_id"].to_pylist()
    pieces = [
        # `forget` finds a document in a model's training texts by the start of this id.
        {"id": f"{doc_id}-p{number}", "doc_id": doc_id, "url": document["url"], "text": piece.strip()}
        for doc_id, document in documents_by_id(lake, ids, ["url"], _OPENING_CHARACTERS).items()
        if document["text"] not in labelled
        for number, piece in enumerate(segment(_CONTROL.sub(" ", document["text"]), PASSAGE_CHARACTERS), 1)
        if piece not in labelled
    ]
    languages = identify_languages([piece["text"] for piece in pieces], settings.language)
    return [piece for piece, language in zip(pieces, languages, strict=True) if language == LANGUAGE]


def _ranked(candidates: Sequence[dict[str, Any]], model: FormalityModel) -> Iterator[dict[str, Any]]:
    """At most one passage of each document, and none that repeats another."""
    if not candidates:
        return
    texts = [candidate["text"] for candidate in candidates]
    inputs = pa.table(model.inputs.columns(texts))
    probabilities = model.network.probabilities(inputs)
    documents, taken = set(), KnownTexts()
    for row in by_worth(probabilities, feature_matrix(inputs, model.network.reads), np.array([*map(len, texts)])):
        passage = candidates[row]
        if passage["doc_id"] not in documents and passage["text"] not in taken:
            documents.add(passage["doc_id"])
            taken.add(passage["text"])
            yield {
                "label": None,
                "text": passage["text"],
                "suggested": model.classes[probabilities[row].argmax()],
                "confidence": round(float(probabilities[row].max()), 2),
                "url": passage["url"] and _CONTROL.sub(" ", passage["url"]),
                "id": passage["id"],
            }
