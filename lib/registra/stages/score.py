"""The one scoring stage: any model, applied to any table, loaded once per worker."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema

from registra.lake.tables.texts import LABELS
from registra.learning.model import Classifier, Encoder, Prediction
from registra.spark.shipping import Shipment
from registra.stages.batches import map_batches

PREDICTION = pa.schema((c.name, c.type) for c in LABELS.pick(*(field.name for field in fields(Prediction))))
VECTOR = pa.schema([("vector", pa.list_(pa.float32()))])


def score(
    rows: DataFrame,
    model: Shipment,
    apply: Callable[[Any, pa.Table], Mapping[str, Any]],
    output: pa.Schema,
    keep: Sequence[str],
) -> DataFrame:
    """The `keep` columns of `rows`, and the `output` columns that `apply(model, batch)` gives.

    Every column of `rows` crosses into Python, so select the needed ones first."""
    schema = pa.schema([*to_arrow_schema(rows.select(*keep).schema), *output])

    def step(batch: pa.Table) -> Iterator[pa.Table]:
        yield pa.table({**{name: batch[name] for name in keep}, **model.apply(apply, batch)})

    return map_batches(rows, step, schema)


def predictions(model: Classifier, batch: pa.Table) -> dict[str, pa.Array]:
    made = model.classify(batch)
    return {field.name: pa.array([getattr(one, field.name) for one in made], field.type) for field in PREDICTION}


def vectors(model: Encoder, batch: pa.Table) -> dict[str, pa.Array]:
    matrix = model.encode(batch["text"].to_pylist())
    return {"vector": pa.FixedSizeListArray.from_arrays(matrix.ravel(), model.dimensions)}
