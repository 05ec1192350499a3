"""Transformers that apply a model, and take a copy of it along when they are saved."""

import tempfile
from pathlib import Path
from typing import Any, ClassVar, Self, cast

from pyspark import SparkContext, SparkFiles
from pyspark.ml.param import TypeConverters
from pyspark.ml.util import DefaultParamsReader

from registra.errors import RegistraError
from registra.learning.model import model_version
from registra.ml.base import StageWriter, TextTransformer, param
from registra.pipelines.models import choose_model
from registra.settings import Settings


class ModelTransformer(TextTransformer):
    """The model is chosen at first use, and stays until `model` or `lake` changes."""

    task: ClassVar[str]

    model = param(
        "model",
        "`current` (the lake's, or else the shipped one), `shipped`, a version in the lake, a folder or an MLflow URI",
        TypeConverters.toString,
    )
    lake = param("lake", "the lake in which `current` and versions are looked up", TypeConverters.toString)

    def __init__(self, **params: Any) -> None:
        self._folders: dict[tuple[str, str], Path] = {}
        super().__init__(**params)
        self._setDefault(model="current", lake="")

    def setParams(self, **params: Any) -> Self:
        return super().setParams(**{name: str(v) if isinstance(v, Path) else v for name, v in params.items()})

    def setModel(self, value: str | Path) -> Self:
        return self.setParams(model=value)

    def setLake(self, value: str | Path) -> Self:
        return self.setParams(lake=value)

    def write(self) -> "_Writer":
        return _Writer(self)

    @classmethod
    def read(cls) -> "_Reader":
        return _Reader(cls)

    def _choice(self) -> tuple[str, str]:
        return self.getOrDefault(self.model), self.getOrDefault(self.lake)

    def _folder(self) -> Path:
        if (choice := self._choice()) not in self._folders:
            self._folders[choice] = self._choose(choice[0], Settings(lake=choice[1] or None))
        return self._folders[choice]

    def _choose(self, model: str, settings: Settings) -> Path:
        return choose_model(model, self.task, settings).folder


def session_folder() -> Path:
    """An empty folder on the driver, which Spark deletes when the session ends."""
    return Path(tempfile.mkdtemp(dir=SparkFiles.getRootDirectory()))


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
