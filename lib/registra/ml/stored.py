"""Transformers that apply a model, and take a copy of it along when they are saved."""

from pathlib import Path
from typing import Any, Self, cast

from pyspark import SparkContext
from pyspark.ml.param import TypeConverters
from pyspark.ml.util import DefaultParamsReader

from registra.errors import RegistraError
from registra.learning.model import model_version
from registra.ml.base import StageWriter, TextTransformer, param
from registra.pipelines.choosing import choose_model
from registra.settings import Settings
from registra.spark.shipping import session_folder


class ModelTransformer(TextTransformer):
    """The model is chosen at first use, and stays until `task`, `model` or `lake` changes."""

    task = param("task", "the name of the task; by default, that of the model", TypeConverters.toString)
    model = param(
        "model",
        "`current` (the lake's, or else the shipped one), or anything else that `registra label --model` takes",
        TypeConverters.toString,
    )
    lake = param("lake", "the lake in which `current` and versions are looked up", TypeConverters.toString)

    def __init__(self, **params: Any) -> None:
        self._folders: dict[tuple[str, ...], Path] = {}
        super().__init__(**params)
        self._setDefault(model="current", lake="")

    def setParams(self, **params: Any) -> Self:
        return super().setParams(**{name: str(v) if isinstance(v, Path) else v for name, v in params.items()})

    def setTask(self, value: str) -> Self:
        return self._set(task=value)

    def setModel(self, value: str | Path) -> Self:
        return self.setParams(model=value)

    def setLake(self, value: str | Path) -> Self:
        return self.setParams(lake=value)

    def write(self) -> "_Writer":
        return _Writer(self)

    @classmethod
    def read(cls) -> "_Reader":
        return _Reader(cls)

    def _choice(self) -> tuple[str, ...]:
        return tuple(map(self.getOrDefault, (self.model, self.task, self.lake)))

    def _folder(self) -> Path:
        if (choice := self._choice()) not in self._folders:
            model, task, lake = choice
            self._folders[choice] = choose_model(model, task or None, Settings(lake=lake or None)).folder
        return self._folders[choice]


class _Writer(StageWriter):
    instance: ModelTransformer

    def saveImpl(self, path: str) -> None:
        folder = self.instance._folder()
        self.saveMetadata(self.instance, path, self.sc, {"modelVersion": model_version(folder)})
        files, local, saved = _in_hadoop(self.sc, folder, path)
        files.copyFromLocalFile(local, saved)


class _Reader(DefaultParamsReader):
    def load(self, path: str) -> ModelTransformer:
        # Unlike Spark's own reader, this imports no class that the folder names.
        metadata = self.loadMetadata(path, self.sc)
        if metadata["class"] != f"{self.cls.__module__}.{self.cls.__name__}":
            raise RegistraError(f"{path} holds a {metadata['class']}, not a {self.cls.__name__}")
        transformer = cast(ModelTransformer, self.cls())._resetUid(metadata["uid"])
        self.getAndSetParams(transformer, metadata)
        files, local, saved = _in_hadoop(self.sc, folder := session_folder() / "model", path)
        if files.exists(saved):
            files.copyToLocalFile(False, saved, local, True)
        if model_version(folder) != metadata["modelVersion"]:
            raise RegistraError(f"{path}/model is not the model that was saved there: copy the pipeline again")
        transformer._folders[transformer._choice()] = folder
        return transformer


def _in_hadoop(context: SparkContext, folder: Path, stage: str) -> tuple[Any, Any, Any]:
    """The file system of a saved stage, which may be HDFS or S3, and the paths of a model's folder and of its copy."""
    assert context._jvm
    hadoop_path = context._jvm.org.apache.hadoop.fs.Path
    saved = hadoop_path(stage, "model")
    return saved.getFileSystem(context._jsc.hadoopConfiguration()), hadoop_path(f"file:{folder.resolve()}"), saved
