"""Style vectors of documents, and their means by community."""

import pyarrow as pa
from pyspark.ml.functions import array_to_vector, vector_to_array
from pyspark.ml.stat import Summarizer
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from registra.lake.tables.texts import IS_SURVIVOR
from registra.learning.model import Encoder
from registra.spark.shipping import Shipment
from registra.stages.score import VECTOR, score, vectors
from registra.style.normalise import normalise


def style_vectors(documents: DataFrame, model: Shipment, version: str) -> DataFrame:
    """Duplicates get one too, since a duplicate comes back when the document that it copies goes."""
    texts = documents.where("superseded_by IS NULL AND text IS NOT NULL").select("doc_id", "batch", "text")
    # A few Parquet files would leave most cores idle, and encoding costs far more than a shuffle.
    spread = texts.repartition(texts.sparkSession.sparkContext.defaultParallelism)
    return score(spread, model, own_words, VECTOR, ["doc_id", "batch"]).withColumn("model_version", F.lit(version))


def community_profiles(embedded: DataFrame, documents: DataFrame) -> DataFrame:
    current = documents.where(f"{IS_SURVIVOR} AND community IS NOT NULL")
    mean = vector_to_array(Summarizer.mean(array_to_vector(F.col("vector"))), "float32")
    return (
        embedded.join(current.select("doc_id", "community"), "doc_id", "inner")
        .groupBy("community", "model_version")
        .agg(F.count("*").alias("texts"), mean.alias("vector"))
    )


def own_words(model: Encoder, batch: pa.Table) -> dict[str, pa.Array]:
    return vectors(model, pa.table({"text": [normalise(text) for text in batch["text"].to_pylist()]}))
