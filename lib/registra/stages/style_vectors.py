"""Style vectors of documents."""

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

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


def own_words(model: Encoder, batch: pa.Table) -> dict[str, pa.Array]:
    return vectors(model, pa.table({"text": [normalise(text) for text in batch["text"].to_pylist()]}))
