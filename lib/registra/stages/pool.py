"""The self-training pool on Spark: texts or stored features in, accepted labels committed to Delta."""

import logging
import time
from collections.abc import Callable, Mapping

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from registra.lake.frames import Frames, collect_arrow
from registra.lake.models import StoredModel
from registra.lake.store import Mark
from registra.lake.tables.texts import LABELS
from registra.learning.model import Classifier
from registra.learning.options import SelfTrainingOptions
from registra.learning.self_training import quota
from registra.spark.shipping import ship
from registra.stages.score import PREDICTION, predictions, score

KEYS = ["doc_id", "segment_id", "batch"]

log = logging.getLogger(__name__)


def round_version(training: str, number: int) -> str:
    return f"{training}-r{number}"


class LakePool:
    def __init__(
        self,
        frames: Frames,
        texts: DataFrame,
        training: str,
        options: SelfTrainingOptions,
        store: Callable[[Classifier, int], StoredModel],
    ) -> None:
        """`texts` has KEYS and the model's columns. `store` saves a round's model, for the executors to load."""
        self.frames, self.training, self.options, self.store = frames, training, options, store
        self.texts = _with_id(texts)

    def accept(self, model: Classifier, number: int) -> Mapping[str, int]:
        if self.frames.lake.progress(LABELS, self.training) >= number:
            return _count_labels(self._accepted(before=number + 1).where(F.col("round") == number))
        started = time.perf_counter()
        rest = self.texts.join(self._accepted(number), "id", "left_anti") if number > 1 else self.texts
        stored, kept = self.store(model, number), [*KEYS, "id"]
        shipped = ship(self.frames.spark, stored.folder)
        scored = score(rest.select(*kept, *model.reads), shipped, predictions, PREDICTION, kept)
        confident = scored.where((F.size("labels") > 0) & (F.col("confidence") >= self.options.threshold)).cache()
        try:
            counts = _count_labels(confident)
            limit = quota(counts, model.classes, self.options)
            takes_all = all(count <= limit for count in counts.values())
            accepted = confident if takes_all else _first_of_each(confident, limit, F.desc("confidence"))
            lineage = {"task": F.lit(model.task), "model_version": F.lit(stored.version), "round": F.lit(number)}
            self.frames.append(LABELS, accepted.withColumns(lineage), Mark(self.training, number))
        finally:
            confident.unpersist()
        log.info("scoring the pool: %.1f s", time.perf_counter() - started)
        return {label: min(count, limit) for label, count in counts.items()}

    def sample(self, before: int) -> pa.Table:
        accepted = self._accepted(before).select("id", "label", "labels")
        chosen = _first_of_each(accepted, self.options.sample_per_class, F.xxhash64("id"))
        return collect_arrow(self.texts.join(F.broadcast(chosen), "id", "inner")).sort_by("id")

    def _accepted(self, before: int) -> DataFrame:
        versions = [round_version(self.training, number) for number in range(1, before)]
        return _with_id(self.frames.read(LABELS).where(F.col("model_version").isin(versions)))


def _with_id(rows: DataFrame) -> DataFrame:
    return rows.withColumn("id", F.coalesce("segment_id", "doc_id"))


def _count_labels(labels: DataFrame) -> dict[str, int]:
    return dict(labels.groupBy("label").count().collect())


def _first_of_each(labels: DataFrame, limit: int, order: Column) -> DataFrame:
    place = F.row_number().over(Window.partitionBy("label").orderBy(order, "id"))
    return labels.withColumn("place", place).where(F.col("place") <= limit).drop("place")
