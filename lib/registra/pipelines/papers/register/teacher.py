"""Having a teacher label the texts that its student will learn from."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from registra.errors import RegistraError, UsageError
from registra.lake.models import StoredModel
from registra.lake.tables.texts import CORPUS
from registra.learning.model import Classifier
from registra.learning.subwords import MAX_CHARACTERS
from registra.learning.web_passages import read_web_passages
from registra.pipelines.choosing import choose_model, device_for, load_here
from registra.pipelines.job import Job
from registra.register.corpora import unlabelled
from registra.register.decision import RegisterModel, Rule
from registra.register.examples import Examples
from registra.register.scheme import LABELS
from registra.settings import Settings
from registra.tasks import SCREEN
from registra.text.plain import checksum

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

log = logging.getLogger(__name__)

Taught = tuple[pa.Table, np.ndarray]
"""Texts, and the teacher's probabilities for each: NaN where it has not read one."""
_PROBABILITIES = pa.schema([("probabilities", pa.list_(pa.float32()))])


def taught_examples(
    teacher: StoredModel, corpus: pa.Table | None, web: str | None, job: Job | None, settings: Settings
) -> Examples:
    """Samples of the passages in `web` and of the lake with the teacher's probabilities, and the labelled corpus."""
    model = load_here(teacher, settings)
    classes = settings.registers.labels or tuple(code for code in LABELS if code in model.classes)
    if unknown := [code for code in classes if code not in model.classes]:
        raise UsageError(f"the teacher does not know {', '.join(unknown)}: take that out of registers.labels")
    parts: list[Taught] = []
    if web:
        passages = _sample_of_passages(web, settings)
        log.info("the teacher labels %d passages", len(passages))
        parts.append(_label_passages(job, teacher, passages) if job else (passages, model.probabilities(passages)))
    if job and job.lake.count(CORPUS):
        parts.append(_label_on_executors(job, teacher, _sample_of_lake(job)))
    if corpus:
        # A teacher adds little to people's labels, so it spends time on them only if they are all that there is.
        unread = np.full((len(corpus), len(model.classes)), np.nan, np.float32)
        parts.append((corpus, unread if parts else model.probabilities(corpus)))
    if not parts:
        raise RegistraError(f"the lake at {settings.lake} has no documents for the teacher: add some with `run`")
    probabilities = np.concatenate([found for _, found in parts])[:, [model.classes.index(code) for code in classes]]
    rule = replace(model.rule, classes=classes) if isinstance(model, RegisterModel) else Rule(classes)
    return Examples.taught(pa.concat_tables(texts for texts, _ in parts), rule, probabilities)


def _sample_of_passages(file: str, settings: Settings) -> pa.Table:
    """Each text's `source` is its hash. As in the lake, the lowest hashes are the sample, and junk is left out."""
    by_hash = {checksum(each.text): each for each in read_web_passages(file)}
    hashes = sorted(by_hash)[: settings.registers.teacher_documents]
    texts, languages, _ = zip(*map(by_hash.__getitem__, hashes), strict=True)
    passages = unlabelled(hashes, texts, languages)
    if (choice := settings.models.choice(SCREEN.name)) == "none":
        return passages
    screen = load_here(choose_model(choice, SCREEN.name, settings), settings)
    return passages.filter([each.label != SCREEN.unfit for each in screen.classify(passages)])


def _sample_of_lake(job: Job) -> "DataFrame":
    """`doc_id` is a hash, so the lowest ones are a fair and repeatable sample."""
    from pyspark.sql import functions as F

    corpus = job.frames.read(CORPUS).where(~F.col(SCREEN.name).eqNullSafe(SCREEN.unfit))
    ids = corpus.select("doc_id").orderBy("doc_id").limit(job.settings.registers.teacher_documents)
    sample = corpus.join(F.broadcast(ids), "doc_id", "left_semi")
    return sample.select(
        F.col("doc_id").alias("source"), F.substring("text", 1, MAX_CHARACTERS).alias("text"), "language"
    )


def _label_passages(job: Job, teacher: StoredModel, passages: pa.Table) -> Taught:
    rows = passages.select(["source", "text", "language"]).to_pandas()
    return _label_on_executors(
        job, teacher, job.spark.createDataFrame(rows, "source string, text string, language string")
    )


def _label_on_executors(job: Job, teacher: StoredModel, texts: "DataFrame") -> Taught:
    from registra.lake.frames import collect_arrow
    from registra.spark.shipping import ship
    from registra.stages.score import score

    with job.step("teacher"):
        shipped = ship(job.spark, teacher.folder, device_for(teacher, job.settings))
        spread = texts.repartition(job.spark.sparkContext.defaultParallelism)
        found = collect_arrow(score(spread, shipped, _probabilities, _PROBABILITIES, keep=texts.columns))
    found = found.sort_by("source")
    return unlabelled(found["source"], found["text"], found["language"]), np.stack(found["probabilities"].to_numpy())


def _probabilities(model: Classifier, batch: pa.Table) -> Mapping[str, Any]:
    return {"probabilities": pa.array(list(model.probabilities(batch)), pa.list_(pa.float32()))}
