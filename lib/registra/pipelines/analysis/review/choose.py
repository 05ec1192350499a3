"""From a lake to a review sheet. No Spark."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from registra.errors import RegistraError, UsageError
from registra.lake.dev_sets import dev_texts
from registra.lake.models import is_unfit
from registra.lake.store import Lake
from registra.lake.tables.records import MODELS
from registra.lake.tables.texts import CORPUS
from registra.learning.method import method_of
from registra.learning.model import Classifier, FeatureClassifier, Prediction
from registra.learning.reading import shipped_reading
from registra.learning.task import UNDETERMINED, Answer, Task, Unit
from registra.learning.teaching import FULL_CHARACTERS, KnownTexts, by_worth, doubts
from registra.outputs import check_file, whole_file
from registra.pipelines.analysis.review.sheet import write_csv, write_workbook
from registra.pipelines.analysis.samples import documents_by_id
from registra.pipelines.choosing import choose_model, load_here
from registra.settings import Settings
from registra.tasks import task_named
from registra.text.language import identify_languages
from registra.text.options import known_languages
from registra.text.segments import segment

# The size of the passages that the shipped model learned from, which take half a minute to read.
PASSAGE_CHARACTERS = 1000
_OPENING_CHARACTERS = 5000
_CANDIDATES_A_ROW, _LEAST_CANDIDATES = 10, 1000
# A workbook cannot hold these.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")

_LEAST_SURE = """
    SELECT doc_id FROM corpus
    WHERE coalesce(language = ?::TEXT, ?::TEXT IS NULL) AND coalesce(source_id, '') NOT IN (SELECT unnest(?::TEXT[]))
        AND NOT {unfit}
    ORDER BY (1 - coalesce({confidence}, 0)) * least(1, word_count * 6 / {full}) DESC, doc_id
    LIMIT ?"""


def export_sheet(settings: Settings, name: str, output: str, seed_file: str | None, count: int) -> dict[str, Any]:
    lake = Lake.existing(settings.lake)
    _check(lake, task := task_named(name), output, seed_file)
    choice = settings.models.choice(task.name)
    stored = choose_model("current" if choice == "none" else choice, task.name, settings)
    task, model = stored.task, load_here(stored, settings)
    seed = method_of(task).read([seed_file]) if seed_file else []
    labelled = [example.text for example in seed] + dev_texts(lake, task.name) + dev_texts(lake, f"{task.name}-sample")

    wanted = max(_LEAST_CANDIDATES, _CANDIDATES_A_ROW * count) + len(labelled)
    candidates = _candidates(lake, task, wanted, KnownTexts(labelled), settings)
    if not (rows := list(islice(_ranked(candidates, model), count))):
        kind = f"{known_languages()[task.language].title()} text" if task.language else "text"
        raise RegistraError(f"{lake.uri} has no {kind} that is not labelled yet: add some with `registra run`")
    with whole_file(output) as file:
        if output.lower().endswith(".xlsx"):
            labels = sorted({example.label for example in seed} - {UNDETERMINED}) or model.classes
            choices = [*labels, *filter(None, [method_of(task).no_class])]
            write_workbook(rows, file, choices if task.answer == Answer.ONE_LABEL else [])
        else:
            write_csv(rows, file)
    return {"output": output, "rows": len(rows), "model_version": stored.version}


def _check(lake: Lake, task: Task, output: str, seed_file: str | None) -> None:
    if task.answer == Answer.VECTOR:
        raise UsageError(f"{task.name} gives vectors, so it has no labels to review")
    if not output.lower().endswith((".xlsx", ".csv")):
        raise UsageError(f"{output}: end the name in .xlsx or .csv")
    check_file(output, [seed_file])
    if not seed_file and any(row["training"] for row in lake.rows(MODELS, task=task.name)):
        raise UsageError("this lake was self-trained: add --seed FILE, so that the seed's texts stay out of the sheet")


def _candidates(lake: Lake, task: Task, wanted: int, labelled: KnownTexts, settings: Settings) -> list[dict[str, Any]]:
    """The passages that open the documents of which the model is least sure. A document's label takes the first."""
    column = task.column("confidence")
    confidence = f'"{column}"' if column in lake.dataset(CORPUS).schema.names else "NULL"
    query = _LEAST_SURE.format(confidence=confidence, full=FULL_CHARACTERS, unfit=is_unfit(lake, task))
    labelled_pages = method_of(task).labelled_pages()
    ids = lake.sql(query, [task.language, task.language, labelled_pages, wanted])["doc_id"].to_pylist()
    pieces = [
        # `forget` finds a document in a model's training texts by the start of this id.
        {"id": f"{doc_id}-p{number}", "doc_id": doc_id, "url": document["url"], "text": piece.strip()}
        for doc_id, document in documents_by_id(lake, ids, ["url"], _OPENING_CHARACTERS).items()
        if document["text"] not in labelled
        for number, piece in enumerate(segment(_CONTROL.sub(" ", document["text"]), PASSAGE_CHARACTERS), 1)
        if piece not in labelled and (number == 1 or task.unit == Unit.SEGMENT)
    ]
    languages = identify_languages([piece["text"] for piece in pieces], settings.language)
    pieces = [piece | {"language": language} for piece, language in zip(pieces, languages, strict=True)]
    return [piece for piece in pieces if task.language in (None, piece["language"])]


def _ranked(candidates: Sequence[dict[str, Any]], model: Classifier) -> Iterator[dict[str, Any]]:
    """At most one passage of each document, and none that repeats another or that the model cannot read."""
    columns = pa.schema({"text": pa.string(), "language": pa.string()})
    predictions, features = _read(model, pa.Table.from_pylist(candidates, columns))
    if not (readable := [row for row, each in enumerate(predictions) if each.confidence is not None]):
        return
    doubt = doubts([predictions[row] for row in readable], model.answer)
    lengths = np.array([len(candidates[row]["text"]) for row in readable])
    documents, taken = set(), KnownTexts()
    for position in by_worth(doubt, features[readable], lengths):
        passage, prediction = candidates[readable[position]], predictions[readable[position]]
        if passage["doc_id"] not in documents and passage["text"] not in taken:
            documents.add(passage["doc_id"])
            taken.add(passage["text"])
            likeliest = max(prediction.probabilities, key=prediction.probabilities.__getitem__, default=None)
            yield {
                "label": None,
                "text": passage["text"],
                "suggested": "; ".join(prediction.labels) or likeliest or prediction.score,
                "confidence": round(prediction.confidence or 0, 2),
                "url": passage["url"] and _CONTROL.sub(" ", passage["url"]),
                "id": passage["id"],
            }


def _read(model: Classifier, texts: pa.Table) -> tuple[list[Prediction], np.ndarray]:
    """The predictions, and numbers that are close for like texts: the model's features, or else the shared reading."""
    if isinstance(model, FeatureClassifier):
        inputs = model.inputs.columns(texts["text"].to_pylist())
        return model.network.classify(pa.table(inputs)), np.column_stack([inputs[name] for name in model.network.reads])
    return model.classify(texts), np.array([each.vector for each in shipped_reading()(texts["text"].to_pylist())])
