"""Documents with their current labels, so that an analyst needs no join."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F


def document_formality(segments: DataFrame, labels: DataFrame) -> DataFrame:
    """The label of most of each document's body, by length. Segments without one vote for null."""
    body = segments.where("part = 'body'").select("doc_id", "segment_id", "length")
    scored = body.join(labels.select("segment_id", "label", "confidence", "probabilities"), "segment_id", "left")
    votes = scored.groupBy("doc_id").agg(
        F.collect_list(F.struct("length", "label", "confidence", "probabilities")).alias("votes")
    )

    def weighed(value: str) -> str:
        return f"aggregate(votes, 0D, (total, vote) -> total + coalesce(vote.length * {value}, 0))"

    length_of_label = weighed("INT(vote.label <=> label)")
    tallies = f"transform(array_distinct(votes.label), label -> struct({length_of_label} AS length, label))"
    probability = "coalesce(try_element_at(vote.probabilities, formality), vote.confidence)"
    mean = f"try_divide({weighed(probability)}, {weighed('INT(vote.confidence IS NOT NULL)')})"
    labelled = votes.selectExpr("*", f"array_max({tallies}).label AS formality").where("formality IS NOT NULL")
    return labelled.selectExpr("doc_id", "formality", f"round({mean}, 4) AS formality_confidence")


def document_registers(labels: DataFrame) -> DataFrame:
    return labels.selectExpr(
        "doc_id",
        "label AS register",
        "labels AS registers",
        "confidence AS register_confidence",
        "probabilities AS register_probabilities",
    )


def labelled_documents(documents: DataFrame, formality: DataFrame, registers: DataFrame) -> DataFrame:
    # The labels are joined to each other first, so that the texts move at most once.
    return documents.join(formality.join(registers, "doc_id", "full"), "doc_id", "left")
