"""One batch of inputs: parsed once into the lake's work folder, then committed table by table.

Each commit carries the batch's number, so after a kill the next run repeats `commit_batch` and adds what is missing."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from registra.lake.frames import spark_schema
from registra.lake.store import PLAIN_STRINGS, Lake, Mark
from registra.lake.tables.records import INPUTS, REJECTS
from registra.lake.tables.texts import DOCUMENTS
from registra.pipelines.corpus.documents import commit_documents, read_otherwise, rereads
from registra.pipelines.corpus.readings import Reading
from registra.pipelines.incremental import INGEST, STAGED, WORK
from registra.pipelines.job import Job
from registra.sources.listing import Input
from registra.stages.documents import FORGOTTEN, KEY_NEEDED, REJECTED, UNREADABLE, Parsing
from registra.stages.parse import PARSED, parse, plan_tasks

COUNTS = ("records", "rows", "rejects", "present", "forgotten")


class Unread(NamedTuple):
    """The files of a batch of which nothing was kept."""

    faults: list[str]
    """What is wrong with each unreadable file."""
    need_key: set[str]
    """The others, which name people and were read without the pseudonym key."""


def stage_batch(
    job: Job, files: Sequence[Input], inputs: Sequence[Reading], predecessors: Sequence[Reading], parsing: Parsing
) -> None:
    """`inputs` has each file's row of that table, short of its counts; `predecessors` the rows that they follow."""
    lake, spark = job.lake, job.spark
    datasets = {file["source"]: file["dataset"] for file in inputs}
    with job.step("parse"):
        split_bytes = int(job.settings.batch.split_mb * 10**6)
        tasks = plan_tasks(spark, files, split_bytes, lake.path(WORK, "chunks"), parsing.read)
        parsed = parse(spark, tasks, datasets, parsing).withColumn("row", F.monotonically_increasing_id())
        job.frames.save(parsed, lake.path(WORK, "parsed"))
    number, options = next_batch(lake), job.settings.ingest
    staged = {
        "batch": number,
        "run_id": job.run_id,
        "inputs": [file | {"edition": file["edition"] or number} for file in inputs],
        "predecessors": predecessors,
        "stable_ids": bool(options.dataset) if options.stable_ids is None else options.stable_ids,
    }
    lake.write_file(lake.path(WORK, STAGED), json.dumps(staged).encode())


def next_batch(lake: Lake) -> int:
    return 1 + max(lake.progress(table, INGEST) for table in (DOCUMENTS, REJECTS, INPUTS))


def commit_batch(job: Job) -> Unread:
    lake = job.lake
    staged = json.loads(lake.files.cat_file(lake.path(WORK, STAGED)))
    mark = Mark(INGEST, staged["batch"])
    lineage = {"batch": mark.batch, "run_id": staged["run_id"]}
    with job.step("documents"):
        parsed = job.frames.load(lake.path(WORK, "parsed"), spark_schema(PARSED).add("row", "long"))
        tally = parsed.groupBy("source", "outcome").agg(F.count("*").alias("n"), F.min("detail").alias("why")).collect()
        faults = {row.source: row.why for row in tally if row.outcome == UNREADABLE}
        unread = {row.source for row in tally if row.outcome in (UNREADABLE, KEY_NEEDED)}
        parsed = parsed.where(~F.col("source").isin(list(unread)))
        parsed = parsed.withColumns({name: F.lit(value) for name, value in lineage.items()})
        counts = Counter({(row.source, row.outcome or "rows"): row.n for row in tally if row.source not in unread})

        texts = Counter({source: n for (source, outcome), n in counts.items() if outcome == "rows"})
        added = commit_documents(job, parsed, staged, texts) if texts or (counts and rereads(staged)) else texts
        _drop_rejects(lake, {file["source"] for file in read_otherwise(staged)} - unread, mark)
        if _any(counts, REJECTED):
            _commit_rejects(job, parsed.where(F.col("outcome") == REJECTED), staged["inputs"], mark)
        done = [
            file | lineage | _account(counts, file["source"], added[file["source"]])
            for file in staged["inputs"]
            if file["source"] not in unread
        ]
        if done:
            lake.append_rows(INPUTS, done, mark)
    job.counts.update({"inputs": len(done)} | {name: sum(file[name] for file in done) for name in COUNTS})
    lake.files.rm_file(lake.path(WORK, STAGED))
    lake.remove(lake.path(WORK))
    return Unread(sorted(faults.values()), unread - faults.keys())


def _drop_rejects(lake: Lake, sources: set[str], mark: Mark) -> None:
    """What other settings rejected may now be a document, or name someone whom these settings hide."""
    if sources and lake.count(REJECTS):
        outdated = f"old.source = new.source AND old.batch < {mark.batch}"
        given = pa.table({"source": sorted(sources)})
        merge = lake.create(REJECTS).merge(given, outdated, "new", "old", session_config=PLAIN_STRINGS)
        merge.when_matched_delete().execute()


def _commit_rejects(job: Job, rejects: DataFrame, inputs: Sequence[Mapping[str, Any]], mark: Mark) -> None:
    if {row["source"] for row in job.lake.rows(INPUTS)} & {file["source"] for file in inputs}:
        # A file that grew is read again, and its old rejects are on record.
        rejects = rejects.join(job.frames.read(REJECTS), ["source", "position", "reason"], "left_anti")
    job.frames.append(REJECTS, rejects.coalesce(job.spark.sparkContext.defaultParallelism), mark)


def _any(counts: Counter[tuple[str, str]], outcome: str) -> bool:
    return any(kind == outcome for _, kind in counts)


def _account(counts: Counter[tuple[str, str]], source: str, added: int) -> dict[str, int]:
    parsed, rejects, forgotten = (counts[source, outcome] for outcome in ("rows", REJECTED, FORGOTTEN))
    return dict(zip(COUNTS, (parsed + rejects + forgotten, added, rejects, parsed - added, forgotten), strict=True))
