"""Style vectors of documents."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from registra.lake.tables.style import HAS_VECTOR
from registra.learning.model import Encoder
from registra.spark.shipping import Shipment
from registra.stages.score import VECTOR, score
from registra.style.normalise import normalise
from registra.style.vectors import compact, vector_column


def style_vectors(documents: DataFrame, model: Shipment) -> DataFrame:
    texts = documents.where(HAS_VECTOR).select("doc_id", "batch", "text")
    # A few Parquet files would leave most cores idle, and encoding costs far more than a shuffle.
    spread = texts.repartition(texts.sparkSession.sparkContext.defaultParallelism)
    return score(spread, model, stored_vectors, VECTOR, ["doc_id", "batch"])


def own_words(model: Encoder, batch: pa.Table) -> np.ndarray:
    return model.encode([normalise(text or "") for text in batch["text"].to_pylist()])


def stored_vectors(model: Encoder, batch: pa.Table) -> dict[str, pa.Array]:
    return {"vector": vector_column(compact(own_words(model, batch), model))}
