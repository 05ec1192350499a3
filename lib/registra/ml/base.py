"""What the Transformers share: a function of Arrow batches as a column, a SQL function and a saved stage."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import pandas as pd
import pyarrow as pa
from pyspark.ml import Transformer
from pyspark.ml.param import Param, Params
from pyspark.ml.param.shared import HasInputCol, HasOutputCol
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable, DefaultParamsWriter
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import NullType, StringType

from registra.errors import UsageError

# A session of the user's sends 10,000 texts at once, and a model's working memory grows with its batch.
_ROWS = 500

Step = Callable[[pa.Table], pa.Array]
"""One value for each row of a batch that has `text`, never null, and perhaps `language`."""


def param(name: str, meaning: str, converter: Callable[[Any], Any]) -> Param:
    return Param(Params._dummy(), name, meaning, converter)


class StageWriter(DefaultParamsWriter):
    """Spark's `overwrite` deletes whatever is at the path. Here it may be an earlier stage, and nothing else."""

    def save(self, path: str) -> None:
        saved_before = any(name.startswith("part-") for name in self._names_in(f"{path}/metadata"))
        if foreign := self._names_in(path) - ({"metadata", "model", "stages"} if saved_before else set()):
            raise UsageError(f"{path} holds {min(foreign)}, which is no part of a saved stage: name an empty folder")
        super().save(path)

    def _names_in(self, path: str) -> set[str]:
        assert self.sc._jvm
        folder = self.sc._jvm.org.apache.hadoop.fs.Path(path)
        files = folder.getFileSystem(self.sc._jsc.hadoopConfiguration())
        return {entry.getPath().getName() for entry in files.listStatus(folder)} if files.exists(folder) else set()


class TextTransformer(Transformer, HasInputCol, HasOutputCol, DefaultParamsReadable, DefaultParamsWritable):
    """Adds one column. Only the text crosses into Python, so the other columns keep their types and metadata."""

    defaults: ClassVar[dict[str, Any]]

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._setDefault(inputCol="text", **self.defaults)
        self.setParams(**params)

    def setParams(self, **params: Any) -> Self:
        if unknown := [name for name in params if not self.hasParam(name)]:
            known = ", ".join(param.name for param in self.params)
            raise UsageError(f"{type(self).__name__} has no parameter {unknown[0]}: choose from {known}")
        return self._set(**params)

    def setInputCol(self, value: str) -> Self:
        return self._set(inputCol=value)

    def setOutputCol(self, value: str) -> Self:
        return self._set(outputCol=value)

    def write(self) -> StageWriter:
        return StageWriter(self)

    def register(self, spark: SparkSession, name: str) -> None:
        """Make it a SQL function of the session, with the parameters that it has now."""
        spark.udf.register(name, self._function(spark))

    def _output(self) -> pa.DataType:
        raise NotImplementedError

    def _step(self, spark: SparkSession) -> Step:
        """Runs on the executors, so it must not hold the Transformer."""
        raise NotImplementedError

    def _arguments(self, dataset: DataFrame) -> list[Column]:
        column = F.col(self.getInputCol())
        field = dataset.select(column).schema[0]
        if "annotatorType" in field.metadata:
            return [F.array_join(column["result"], " ")]
        if not isinstance(field.dataType, StringType | NullType):
            raise UsageError(f"inputCol {field.name} holds {field.dataType.simpleString()}, where text is needed")
        return [column]

    def _add(self, dataset: DataFrame, name: str, result: Column) -> DataFrame:
        # A filter on a plain column would get a copy of its function, and run the model a second time. Spark moves
        # no filter on an exploded column, and still moves those on other columns down to the files.
        return dataset.withColumn(name, F.explode_outer(F.array(result)))

    def _transform(self, dataset: DataFrame) -> DataFrame:
        result = self._function(dataset.sparkSession)(*self._arguments(dataset))
        return self._add(dataset, self._new_column(dataset, self.getOutputCol(), self.outputCol), result)

    def _new_column(self, dataset: DataFrame, name: str, naming: Param) -> str:
        if name.lower() in map(str.lower, dataset.columns):
            raise UsageError(f"there is a column {name} already: give {type(self).__name__} another {naming.name}")
        return name

    def _function(self, spark: SparkSession) -> Any:
        step, kind = self._step(spark), self._output()

        def apply(*columns: pd.Series) -> pd.Series:
            text, *language = (pa.array(column, pa.string(), from_pandas=True) for column in columns)
            rows = pa.table(dict(zip(("text", "language"), (text.fill_null(""), *language), strict=False)))
            parts = [step(rows.slice(start, _ROWS)).cast(kind) for start in range(0, len(rows), _ROWS)]
            values = pa.chunked_array(parts, kind)
            if pa.types.is_struct(kind):
                return pa.Table.from_struct_array(values).to_pandas(maps_as_pydicts="strict")
            return values.to_pandas()

        apply.__name__ = type(self).__name__
        # The one kind of vectorised function that Spark 3.5 and 4 both let SQL call.
        return F.pandas_udf(apply, from_arrow_type(kind))  # type: ignore[call-overload]
