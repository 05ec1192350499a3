"""Documents with their current labels, so that an analyst needs no join."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from registra.lake.tables.texts import LABELS
from registra.learning.model import Prediction
from registra.learning.task import Task
from registra.learning.voting import DocumentLabel, Vote, document_label
from registra.stages.batches import map_batches
from registra.tasks import SCREEN, SCREENED

_DOCUMENT_LABEL = pa.schema((column.name, column.type) for column in LABELS.pick("doc_id", *DocumentLabel._fields))
_VOTED = ("label", "confidence", "probabilities", "score")


def document_labels(segments: DataFrame, labels: DataFrame) -> DataFrame:
    """The `DocumentLabel` of each document that has a labelled segment in its body."""
    body = segments.where("part = 'body'").select("doc_id", "segment_id", "length")
    scored = body.join(labels.select("segment_id", *_VOTED), "segment_id", "left")
    votes = F.collect_list(F.struct("length", *_VOTED)).alias("votes")
    documents = scored.groupBy("doc_id").agg(votes, F.count("label").alias("labelled")).where("labelled > 0")

    def step(batch: pa.Table) -> Iterator[pa.Table]:
        found = (document_label([*map(_vote, votes)]) for votes in batch["votes"].to_pylist(maps_as_pydicts="strict"))
        yield pa.table([batch["doc_id"], *map(list, zip(*found, strict=True))], schema=_DOCUMENT_LABEL)

    return map_batches(documents, step, _DOCUMENT_LABEL)


def _vote(segment: Mapping[str, Any]) -> Vote:
    prediction = Prediction(labels=[], **{name: segment[name] for name in _VOTED}) if segment["label"] else None
    return segment["length"], prediction


def labelled_documents(documents: DataFrame, labels: Sequence[tuple[Task, DataFrame]]) -> DataFrame:
    """Each task's labels have one row a document."""
    columns = (
        rows.select("doc_id", *(F.col(column.holds).alias(column.name) for column in task.columns))
        for task, rows in labels
    )
    # The labels are joined to each other first, so that the texts move at most once.
    rows = documents.join(reduce(lambda one, other: one.join(other, "doc_id", "full"), columns), "doc_id", "left")
    is_fit = ~F.col(SCREEN.name).eqNullSafe(SCREEN.unfit)
    return rows.withColumns({name: F.when(is_fit, F.col(name)) for task in SCREENED for name, *_ in task.columns})
