"""`annotate`: sentences, words, lemmas and parts of speech for a selection of the corpus."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow.parquet as pq
from pyspark.sql import functions as F

from registra.errors import UsageError
from registra.lake.store import Lake
from registra.lake.tables.annotation import SENTENCES
from registra.lake.tables.texts import CORPUS
from registra.pipelines.analysis import taggers
from registra.pipelines.analysis.selection import Selection
from registra.pipelines.job import Job, open_job
from registra.settings import Settings
from registra.spark.session import spark_path
from registra.stages.annotate import sentences
from registra.text.options import language_codes

log = logging.getLogger(__name__)


def annotate(
    settings: Settings, selection: Selection, treebanks: Sequence[str], pipeline: str | None
) -> tuple[dict[str, Any], Selection]:
    """Returns what was done, and the selection, narrowed to the tagger's language if it named none."""
    selection.condition(Lake.existing(settings.lake))  # Refuses unknown languages and labels.
    languages = language_codes(",".join(selection.languages))
    source = taggers.from_pipeline(pipeline, languages) if pipeline else taggers.from_treebank(treebanks, settings.seed)
    if not (languages := languages or language_codes(source.language)):
        raise UsageError("say which language this tagger is for, as in --language fr")
    selection = replace(selection, languages=languages)

    with open_job("annotate", taggers.with_jars(settings, source), existing=True) as job:
        # The selection is DuckDB's SQL, so Spark is handed its result.
        ids = job.lake.path(taggers.SCRATCH, "ids.parquet")
        try:
            new = _list_new(job.lake, selection, source.version, ids)
            if new:
                _annotate_listed(job, ids, source)
            else:
                log.info("the selection holds no document that this tagger has not done")
        finally:
            job.lake.remove(job.lake.path(taggers.SCRATCH))
        job.counts["documents"] = new
        added = {"documents": new, "sentences": job.counts[SENTENCES.name]}
    return {"tagger": source.version, "languages": languages, "new": added}, selection


def _list_new(lake: Lake, selection: Selection, version: str, path: str) -> int:
    condition, values = selection.condition(lake)
    new = "word_count > 0 AND doc_id NOT IN (SELECT doc_id FROM sentences WHERE tagger = ?)"
    ids = lake.stream(f"SELECT doc_id FROM corpus WHERE {condition} AND {new}", [*values, version])
    count = 0
    with lake.files.open(path, "wb") as file, pq.ParquetWriter(file, ids.schema) as writer:
        for batch in ids:
            writer.write_batch(batch)
            count += batch.num_rows
    return count


def _annotate_listed(job: Job, path: str, source: taggers.Source) -> None:
    tagger = taggers.load_tagger(job, source)
    with job.step("annotate"):
        ids = job.spark.read.schema("doc_id string").parquet(spark_path(path))
        rows = sentences(job.frames.read(CORPUS).join(ids, "doc_id", "left_semi"), tagger)
        # A kill between these two commits leaves the documents new to the next run.
        if job.lake.sql("SELECT 1 FROM sentences WHERE tagger != ? LIMIT 1", [source.version]).num_rows:
            job.frames.delete(SENTENCES, ids)
        lineage = {"tagger": F.lit(source.version), "run_id": F.lit(job.run_id)}
        job.counts[SENTENCES.name] = job.frames.append(SENTENCES, rows.withColumns(lineage))
