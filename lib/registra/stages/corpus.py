"""Documents with their current labels, so that an analyst needs no join."""

from collections.abc import Sequence
from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from registra.learning.task import Task


def document_labels(segments: DataFrame, labels: DataFrame) -> DataFrame:
    """The `label` of most of each document's body, by length, and its `confidence`.

    Segments without a label vote for null."""
    body = segments.where("part = 'body'").select("doc_id", "segment_id", "length")
    scored = body.join(labels.select("segment_id", "label", "confidence", "probabilities"), "segment_id", "left")
    votes = scored.groupBy("doc_id").agg(
        F.collect_list(F.struct("length", "label", "confidence", "probabilities")).alias("votes")
    )

    def weighed(value: str) -> str:
        return f"aggregate(votes, 0D, (total, vote) -> total + coalesce(vote.length * {value}, 0))"

    length_of_label = weighed("INT(vote.label <=> label)")
    tallies = f"transform(array_distinct(votes.label), label -> struct({length_of_label} AS length, label))"
    probability = "coalesce(try_element_at(vote.probabilities, winner), vote.confidence)"
    mean = f"try_divide({weighed(probability)}, {weighed('INT(vote.confidence IS NOT NULL)')})"
    labelled = votes.selectExpr("*", f"array_max({tallies}).label AS winner").where("winner IS NOT NULL")
    return labelled.selectExpr("doc_id", "winner AS label", f"round({mean}, 4) AS confidence")


def labelled_documents(documents: DataFrame, labels: Sequence[tuple[Task, DataFrame]]) -> DataFrame:
    """Each task's labels have one row a document."""
    columns = (
        rows.select("doc_id", *(F.col(column.holds).alias(column.name) for column in task.columns))
        for task, rows in labels
    )
    # The labels are joined to each other first, so that the texts move at most once.
    return documents.join(reduce(lambda one, other: one.join(other, "doc_id", "full"), columns), "doc_id", "left")
