"""One Transformer for each stage. Each names its parameters and its step; the work is done elsewhere."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.ml.functions import array_to_vector
from pyspark.ml.param import TypeConverters
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from registra.catalog import task_of
from registra.errors import UsageError
from registra.formality import FORMALITY
from registra.formality.inputs import FRENCH_NAMES
from registra.formality.model import LANGUAGE
from registra.learning.model import OPTIONAL, read_manifest
from registra.ml.base import Step, TextTransformer, param
from registra.ml.stored import ModelTransformer
from registra.pipelines.choosing import known_tasks
from registra.register import REGISTER
from registra.settings import Settings
from registra.spark.shipping import Shipment, ship
from registra.stages.options import SegmentOptions
from registra.stages.score import PREDICTION, VECTOR, predictions
from registra.stages.style_vectors import own_words
from registra.style import STYLE
from registra.style.vectors import vector_column
from registra.tasks import task_named
from registra.text.language import identify_languages
from registra.text.options import LanguageOptions
from registra.text.segments import segment


class Segmenter(TextTransformer):
    """One row for each segment of a text. A row without text stays, with nulls. In SQL it gives an array."""

    defaults: ClassVar = {"outputCol": "segment", "positionCol": "position", "size": SegmentOptions().size}

    size = param("size", "the characters that a segment aims for", TypeConverters.toInt)
    positionCol = param("positionCol", "the column for a segment's place in its text, from 0", TypeConverters.toString)

    def setSize(self, value: int) -> Self:
        return self._set(size=value)

    def setPositionCol(self, value: str) -> Self:
        return self._set(positionCol=value)

    def _output(self) -> pa.DataType:
        return pa.list_(pa.string())

    def _step(self, spark: SparkSession) -> Step:
        size, kind = SegmentOptions(size=self.getOrDefault(self.size)).size, self._output()
        return lambda batch: pa.array([segment(text, size) for text in batch["text"].to_pylist()], kind)

    def _add(self, dataset: DataFrame, name: str, result: Column) -> DataFrame:
        position = self._new_column(dataset, self.getOrDefault(self.positionCol), self.positionCol)
        return dataset.select("*", F.posexplode_outer(result).alias(position, name))


class LanguageIdentifier(TextTransformer):
    """The ISO 639-1 code of each text; null where it cannot be told."""

    defaults: ClassVar = {"outputCol": "language", **LanguageOptions().model_dump(mode="json", exclude={"keep"})}

    method = param("method", "`fast` or `langdetect`", TypeConverters.toString)
    expected = param("expected", "the languages to favour when a short text leaves doubt", TypeConverters.toListString)

    def setMethod(self, value: str) -> Self:
        return self._set(method=value)

    def setExpected(self, value: list[str]) -> Self:
        return self._set(expected=value)

    def _output(self) -> pa.DataType:
        return pa.string()

    def _step(self, spark: SparkSession) -> Step:
        options = LanguageOptions(method=self.getOrDefault(self.method), expected=self.getOrDefault(self.expected))
        return partial(_languages, options=options)


class _ByLanguage(ModelTransformer):
    languageCol = param("languageCol", "the texts' languages; unless set, they are identified", TypeConverters.toString)

    def setLanguageCol(self, value: str) -> Self:
        return self._set(languageCol=value)

    def _arguments(self, dataset: DataFrame) -> list[Column]:
        language = [F.col(self.getOrDefault(self.languageCol))] if self.isSet(self.languageCol) else []
        return super()._arguments(dataset) + language


class FormalityFeatures(_ByLanguage):
    """The formality model's French features, as a vector in the order of `names`; null unless the text is French.

    In SQL it gives a struct with those names."""

    names = FRENCH_NAMES
    defaults: ClassVar = {"task": FORMALITY.name, "outputCol": "features"}

    def _output(self) -> pa.DataType:
        return pa.struct([(name, pa.float32()) for name in self.names])

    def _step(self, spark: SparkSession) -> Step:
        return partial(_features, ship(spark, self._folder()))

    def _add(self, dataset: DataFrame, name: str, result: Column) -> DataFrame:
        # Spark ML reads the names from here, so that a model's weights can be told apart.
        numeric = [{"idx": index, "name": feature} for index, feature in enumerate(self.names)]
        attributes = {"ml_attr": {"attrs": {"numeric": numeric}, "num_attrs": len(numeric)}}
        values = [F.col(name)[feature] for feature in self.names]
        vector = F.when(values[0].isNotNull(), array_to_vector(F.array(*values)))
        return super()._add(dataset, name, result).withColumn(name, vector.alias(name, metadata=attributes))


class TextClassifier(_ByLanguage):
    """Any task's labels, in a column of its name: a struct of `label`, `labels`, `confidence` and `probabilities`,
    and of `score` or `reason` where `corpus` has a column for it."""

    defaults: ClassVar = {"task": "", "outputCol": ""}

    def getOutputCol(self) -> str:
        return super().getOutputCol() or task_of(read_manifest(self._folder())).name

    def _output(self) -> pa.DataType:
        task = task_of(read_manifest(self._folder()))
        if not task.columns:
            raise UsageError(f"{task.name} gives vectors, not labels: use StyleEmbedder")
        return pa.struct([field for field in PREDICTION if field.name not in OPTIONAL or task.column(field.name)])

    def _step(self, spark: SparkSession) -> Step:
        return partial(_predictions, ship(spark, self._folder()), [field.name for field in self._output()])


class FormalityClassifier(TextClassifier):
    defaults: ClassVar = {"task": FORMALITY.name, "outputCol": FORMALITY.name}


class RegisterClassifier(TextClassifier):
    defaults: ClassVar = {"task": REGISTER.name, "outputCol": REGISTER.name}


class StyleEmbedder(ModelTransformer):
    """The style vector that `embed` gives, unrounded; null for a row without text. In SQL it gives an array."""

    defaults: ClassVar = {"task": STYLE.name, "outputCol": STYLE.name}

    def _output(self) -> pa.DataType:
        return VECTOR.field("vector").type

    def _step(self, spark: SparkSession) -> Step:
        return partial(_vectors, ship(spark, self._folder()))

    def _add(self, dataset: DataFrame, name: str, result: Column) -> DataFrame:
        vector = F.when(F.col(name).isNotNull(), array_to_vector(F.col(name)))
        return super()._add(dataset, name, result).withColumn(name, vector)


def register_functions(spark: SparkSession, lake: str | Path = "", style: str | Path | None = None) -> None:
    """Give SQL `registra_segments`, `_language`, `_features`, a function for each task of the lake with its current
    model or else the shipped one, and `registra_style`, with the encoder that `style` names if it does."""
    tasks = [name for name in known_tasks(Settings(lake=str(lake) or None)) if task_named(name).columns]
    transformers = {
        "segments": Segmenter(),
        "language": LanguageIdentifier(),
        "features": FormalityFeatures(lake=lake),
        **{name: TextClassifier(task=name, lake=lake) for name in tasks},
        STYLE.name: StyleEmbedder(lake=lake, **({"model": style} if style else {})),
    }
    for name, transformer in transformers.items():
        transformer.register(spark, f"registra_{name}")


def _languages(batch: pa.Table, options: LanguageOptions | None = None) -> pa.Array:
    return pa.array(identify_languages(batch["text"].to_pylist(), options), pa.string())


def _with_language(batch: pa.Table) -> pa.Table:
    return batch if "language" in batch.column_names else batch.append_column("language", _languages(batch))


def _has_text(batch: pa.Table) -> pa.ChunkedArray:
    return pc.not_equal(pc.utf8_trim_whitespace(batch["text"]), "")


def _predictions(model: Shipment, fields: Sequence[str], batch: pa.Table) -> pa.Array:
    columns = model.apply(predictions, _with_language(batch))
    return _struct({name: columns[name] for name in fields})


def _features(model: Shipment, batch: pa.Table) -> pa.Array:
    french = pc.and_(pc.equal(_with_language(batch)["language"], LANGUAGE), _has_text(batch)).fill_null(False)
    columns = model.load().inputs.columns(batch["text"].filter(french).to_pylist())
    return _put_back(_struct({name: columns[name] for name in FRENCH_NAMES}), french)


def _vectors(model: Shipment, batch: pa.Table) -> pa.Array:
    written = _has_text(batch)
    return _put_back(vector_column(model.apply(own_words, batch.filter(written))), written)


def _struct(columns: dict[str, Any]) -> pa.Array:
    return pa.StructArray.from_arrays(list(columns.values()), names=list(columns))


def _put_back(values: pa.Array, kept: pa.ChunkedArray) -> pa.Array:
    """The values of the rows that were kept, with null for the others."""
    mask = kept.to_numpy()
    return values.take(pa.array(mask.cumsum() - 1, mask=~mask))
