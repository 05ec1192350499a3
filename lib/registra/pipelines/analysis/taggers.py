"""Where the tagger of `annotate` comes from, and the Spark that can run it."""

import re
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from py4j.java_gateway import JavaPackage
from py4j.protocol import Py4JJavaError
from pyspark.ml import PipelineModel
from sparknlp.pretrained import ResourceDownloader

from registra.annotation.treebank import Treebank
from registra.errors import RegistraError, UsageError
from registra.learning.model import model_version
from registra.pipelines.job import Job
from registra.settings import Settings
from registra.spark.platform import SPARK_LINE, delta_jar, nlp_jars
from registra.spark.session import spark_path
from registra.stages.annotate import Tagger
from registra.stages.tagger import train_perceptron, treebank_tagger
from registra.text.digest import digest

DEFINITION = "1"
"""Raise it with any change to what a tagger learns or how texts are prepared: documents are then annotated again."""
SCRATCH = "_annotate"
"""The folder of the lake through which the driver hands files to the executors, for one run."""

_ON_SPARK_35 = (
    "Spark NLP's jar for Spark 3.5 may resolve where this one does not, and the lake stays the same. With Java 17: "
    "pip install pyspark==3.5.10 delta-spark==3.3.3 spark-nlp==5.5.3 && registra annotate ..."
)


@dataclass(frozen=True)
class Source:
    version: str
    language: str | None
    neural: bool
    """Whether it needs Spark NLP's neural back ends."""
    load: Callable[[Job], Tagger]


def from_treebank(files: Sequence[str], seed: int) -> Source:
    treebank = Treebank.read(files)
    version = digest(DEFINITION, treebank.version, str(seed), size=6)

    def train(job: Job) -> Tagger:
        if not job.lake.files.exists(path := job.lake.path("_taggers", f"{version}.json")):
            with job.step("tagger"):
                job.lake.write_file(path, train_perceptron(job.spark, treebank, seed).encode())
        return treebank_tagger(job.spark, treebank, job.lake.files.cat_file(path).decode())

    return Source(version, treebank.language, False, train)


def from_pipeline(name: str, languages: Sequence[str]) -> Source:
    """A folder that Spark NLP saved, or the name of one of its pretrained pipelines."""
    if ((folder := Path(name).expanduser()) / "stages").is_dir():

        def copy(job: Job) -> Tagger:
            job.lake.remove(path := job.lake.path(SCRATCH, "pipeline"))
            job.lake.files.put(f"{folder.resolve()}/", path, recursive=True, auto_mkdir=True)
            return Tagger(PipelineModel.load(spark_path(path)), None)

        # A network's weights lie beside these two.
        neural = any(part.name not in ("metadata", "fields") for part in folder.glob("stages/*/[!.]*"))
        return Source(digest(DEFINITION, model_version(folder), size=6), None, neural, copy)
    if folder.exists() or not re.fullmatch(r"\w+", name):
        raise UsageError(f"{name} is no saved Spark NLP pipeline: give the folder that holds `metadata` and `stages`")
    if len(languages) != 1:
        raise UsageError(f"name the one language of the pretrained pipeline {name}, as in --language fr")

    def download(job: Job) -> Tagger:
        remedy = "check its name and language, or unpack its zip and give that folder"
        try:
            with redirect_stdout(sys.stderr):
                pipeline = ResourceDownloader.downloadPipeline(name, languages[0])
        except Py4JJavaError as error:
            raise RegistraError(f"cannot download the pipeline {name} ({error.java_exception}): {remedy}") from error
        if pipeline is None:
            raise RegistraError(f"Spark NLP finds no pipeline {name} for {languages[0]}: {remedy}")
        return Tagger(pipeline, None)

    return Source(digest(DEFINITION, name, languages[0], size=6), languages[0], True, download)


def with_jars(settings: Settings, source: Source) -> Settings:
    conf = dict(settings.spark.conf)
    for key, value in nlp_jars(source.neural).items():
        conf[key] = ",".join(filter(None, [conf.get(key), value]))
    return settings.model_copy(update={"spark": settings.spark.model_copy(update={"conf": conf})})


def load_tagger(job: Job, source: Source) -> Tagger:
    try:
        jvm = job.spark.sparkContext._jvm
    except RegistraError as error:
        if SPARK_LINE != "3.5" and str(error).startswith("cannot download the jars"):
            raise RegistraError(f"{error}. {_ON_SPARK_35}") from error
        raise
    assert jvm
    if isinstance(jvm.com.johnsnowlabs.nlp.DocumentAssembler, JavaPackage):
        jars = nlp_jars(source.neural)
        remedy = f"submit with --packages {delta_jar()},{jars['spark.jars.packages']}"
        remedy += "" if source.neural else f" --exclude-packages {jars['spark.jars.excludes']}"
        raise RegistraError(f"this Spark has no Spark NLP: {remedy}" + (f". {_ON_SPARK_35}" * (SPARK_LINE != "3.5")))
    return source.load(job)
