"""Segments to stored features, and stored features to labels."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from registra.lake.tables.texts import FEATURES, features_table
from registra.learning.model import FeatureClassifier, Features
from registra.stages.batches import map_batches
from registra.stages.score import predictions


def features(segments: DataFrame, inputs: Features) -> DataFrame:
    # A worker unpickles a broadcast once, however many tasks use it.
    shared = segments.sparkSession.sparkContext.broadcast(inputs)

    def step(batch: pa.Table) -> Iterator[pa.Table]:
        columns = shared.value.columns(batch["text"].to_pylist())
        yield pa.table({name: batch[name] for name in FEATURES.names} | columns)

    return map_batches(segments.select(*FEATURES.names, "text"), step, features_table(inputs.names).schema)


def predictions_from_features(model: FeatureClassifier, batch: pa.Table) -> dict[str, Any]:
    return predictions(model.network, batch)
