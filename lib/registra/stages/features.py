"""French segments to stored features, and stored features to formality labels."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from registra.formality.inputs import Inputs
from registra.formality.model import FormalityModel
from registra.lake.tables.texts import FEATURES, features_table
from registra.stages.batches import map_batches
from registra.stages.score import PREDICTION, predictions, score
from registra.stages.shipping import Shipment


def features(segments: DataFrame, inputs: Inputs) -> DataFrame:
    # A worker unpickles a broadcast once, however many tasks use it.
    shared = segments.sparkSession.sparkContext.broadcast(inputs)

    def step(batch: pa.Table) -> Iterator[pa.Table]:
        columns = shared.value.columns(batch["text"].to_pylist())
        yield pa.table({name: batch[name] for name in FEATURES.names} | columns)

    french = segments.where("language = 'fr'").select(*FEATURES.names, "text")
    return map_batches(french, step, features_table(inputs.names).schema)


def formality_labels(stored_features: DataFrame, model: Shipment) -> DataFrame:
    def from_features(loaded: FormalityModel, batch: pa.Table) -> dict[str, Any]:
        return predictions(loaded.network, batch)

    return score(stored_features, model, from_features, PREDICTION, keep=FEATURES.names)
