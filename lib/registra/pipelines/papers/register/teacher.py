"""Having a teacher label the texts that its student will learn from."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from registra.errors import RegistraError, UsageError
from registra.lake.models import StoredModel
from registra.lake.tables.texts import CORPUS
from registra.learning.examples import SCHEMA
from registra.learning.model import Classifier
from registra.learning.subwords import MAX_CHARACTERS
from registra.pipelines.choosing import load_here
from registra.pipelines.job import Job
from registra.register.corpora import CORPUS_COLUMNS
from registra.register.decision import RegisterModel, Rule
from registra.register.examples import Examples
from registra.register.scheme import LABELS
from registra.settings import Settings
from registra.tasks import SCREEN

log = logging.getLogger(__name__)


def taught_examples(teacher: StoredModel, corpus: pa.Table | None, job: Job | None, settings: Settings) -> Examples:
    """The labelled corpus and a sample of the lake, with the teacher's probabilities."""
    model = load_here(teacher, settings)
    classes = settings.registers.labels or tuple(code for code in LABELS if code in model.classes)
    if unknown := [code for code in classes if code not in model.classes]:
        raise UsageError(f"the teacher does not know {', '.join(unknown)}: take that out of registers.labels")
    parts = []
    if corpus:
        log.info("the teacher labels %d texts", len(corpus))
        parts.append((corpus, model.probabilities(corpus)))
    if job and job.lake.count(CORPUS):
        with job.step("teacher"):
            parts.append(_label_lake(job, teacher))
    if not parts:
        raise RegistraError(f"the lake at {settings.lake} has no documents for the teacher: add some with `run`")
    probabilities = np.concatenate([found for _, found in parts])[:, [model.classes.index(code) for code in classes]]
    rule = replace(model.rule, classes=classes) if isinstance(model, RegisterModel) else Rule(classes)
    return Examples.taught(pa.concat_tables(texts for texts, _ in parts), rule, probabilities)


def _label_lake(job: Job, teacher: StoredModel) -> tuple[pa.Table, np.ndarray]:
    """The teacher runs on the executors. `doc_id` is a hash, so the lowest ones are a fair and repeatable sample."""
    from pyspark.sql import functions as F

    from registra.lake.frames import collect_arrow
    from registra.spark.shipping import ship
    from registra.stages.score import score

    corpus = job.frames.read(CORPUS).where(~F.col(SCREEN.name).eqNullSafe(SCREEN.unfit))
    ids = corpus.select("doc_id").orderBy("doc_id").limit(job.settings.registers.teacher_documents)
    sample = corpus.join(F.broadcast(ids), "doc_id", "left_semi")
    sample = sample.select("doc_id", F.substring("text", 1, MAX_CHARACTERS).alias("text"), "language")
    sample = sample.repartition(job.spark.sparkContext.defaultParallelism)
    output = pa.schema([("probabilities", pa.list_(pa.float32()))])
    found = collect_arrow(
        score(
            sample,
            ship(job.spark, teacher.folder, job.settings.registers.device),
            _probabilities,
            output,
            keep=sample.columns,
        )
    )
    found = found.sort_by("doc_id")
    empty = {name: pa.nulls(len(found)) for name in ("line", "labels")}
    texts = pa.table({"source": found["doc_id"], "text": found["text"], "language": found["language"], **empty})
    schema = pa.schema(map(SCHEMA.field, CORPUS_COLUMNS))
    return texts.select(schema.names).cast(schema), np.stack(found["probabilities"].to_numpy())


def _probabilities(model: Classifier, batch: pa.Table) -> Mapping[str, Any]:
    return {"probabilities": pa.array(list(model.probabilities(batch)), pa.list_(pa.float32()))}
