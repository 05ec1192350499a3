"""The one scoring stage: any model, applied to any table, loaded once per worker."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema

from registra.lake.tables.texts import LABELS
from registra.learning.model import Classifier, Prediction
from registra.spark.shipping import Shipment
from registra.stages.batches import map_batches

PREDICTION = pa.schema((c.name, c.type) for c in LABELS.pick(*(field.name for field in fields(Prediction))))
VECTOR = pa.schema([("vector", pa.list_(pa.float32()))])


class Scoring(NamedTuple):
    model: Shipment
    apply: Callable[[Any, pa.Table], Mapping[str, Any]]
    """From the model and a batch to the `output` columns."""
    output: pa.Schema


def score(
    rows: DataFrame,
    model: Shipment,
    apply: Callable[[Any, pa.Table], Mapping[str, Any]],
    output: pa.Schema,
    keep: Sequence[str],
) -> DataFrame:
    """The `keep` columns of `rows`, and the `output` columns that `apply(model, batch)` gives.

    Every column of `rows` crosses into Python, so select the needed ones first."""
    return _scored(rows, {"": Scoring(model, apply, output)}, keep)


@contextmanager
def score_together(rows: DataFrame, scorings: Sequence[Scoring], keep: Sequence[str]) -> Iterator[list[DataFrame]]:
    """What `score` gives for each model, from one pass in which all see a batch while it is in memory."""
    by_prefix = {f"model{number}_": scoring for number, scoring in enumerate(scorings)}
    answers = _scored(rows, by_prefix, keep).persist()
    try:
        yield [
            answers.select(*keep, *(answers[prefix + name].alias(name) for name in scoring.output.names))
            for prefix, scoring in by_prefix.items()
        ]
    finally:
        with suppress(Exception):  # If Spark has died, the first error is the one to report.
            answers.unpersist()


def _scored(rows: DataFrame, by_prefix: Mapping[str, Scoring], keep: Sequence[str]) -> DataFrame:
    outputs = (field.with_name(prefix + field.name) for prefix, each in by_prefix.items() for field in each.output)
    schema = pa.schema([*to_arrow_schema(rows.select(*keep).schema), *outputs])

    def step(batch: pa.Table) -> Iterator[pa.Table]:
        columns = {name: batch[name] for name in keep}
        for prefix, (model, apply, _) in by_prefix.items():
            columns |= {prefix + name: values for name, values in model.apply(apply, batch).items()}
        yield pa.table(columns)

    return map_batches(rows, step, schema)


def predictions(model: Classifier, batch: pa.Table) -> dict[str, pa.Array]:
    made = model.classify(batch)
    return {field.name: pa.array([getattr(one, field.name) for one in made], field.type) for field in PREDICTION}
