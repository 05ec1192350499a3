"""A batch's commit to `documents`: new rows, new values and standing for stored ones, and earlier readings erased."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from registra.lake.store import Mark
from registra.lake.tables import declared_tables
from registra.lake.tables.style import STEL_ANSWERS, STYLE_TEXTS, TRIPLETS
from registra.lake.tables.texts import DOCUMENTS
from registra.pipelines.corpus.readings import Reading
from registra.pipelines.incremental import ERASED_BEFORE, INGEST, checkpoint
from registra.pipelines.job import Job
from registra.sources.records import Reason
from registra.stages import standing
from registra.stages.documents import FORGOTTEN
from registra.stages.identity import matching

# Delta's merge marks a replaced reading in this way, and the next commit deletes it.
_IS_REPLACED = "superseded_by = doc_id"
_FROM_SIGHTING = ("dataset", "source", "position", "edition", *matching.CELLS)


def commit_documents(job: Job, records: DataFrame, staged: Mapping[str, Any], parsed: Counter[str]) -> Counter[str]:
    """`parsed` has the number of sightings among each source's records. Returns how many became documents."""
    mark = Mark(INGEST, staged["batch"])
    if job.lake.progress(DOCUMENTS, INGEST) >= mark.batch:
        _delete_replaced(job, mark)
        added = job.frames.read(DOCUMENTS).where(F.col("batch") == mark.batch).groupBy("source").count()
        return Counter(dict(added.collect()))

    stored, keep = job.frames.read(DOCUMENTS), partial(checkpoint, job)
    sightings = records.where("outcome IS NULL").selectExpr("*", "batch AS edition", "batch AS changed_batch")
    batch = matching.Batch(
        mark.batch,
        job.settings.duplicates.threshold,
        staged.get("stable_ids", False),
        rereads=rereads(staged),
        unchanged=any(file["edition"] < mark.batch for file in staged["inputs"] if "edition" in file),
        other_settings=bool(read_otherwise(staged)),
    )
    seen, known = _with_families(job, sightings, stored, staged) if batch.rereads else (sightings, stored)
    if batch.unchanged:
        known = _with_withdrawals(job, known, records, staged)
    contest = keep(matching.contested(seen, known, batch))
    if contest.isEmpty():
        _commit_new(job, sightings, stored, mark)
        return parsed

    verdicts = keep(matching.verdicts(seen, known, contest, batch, keep))
    present = _commit_verdicts(job, seen.drop("family", "other_settings"), stored, verdicts, mark)
    return parsed - present


def rereads(staged: Mapping[str, Any]) -> bool:
    """Whether the batch has a file that the lake has read before."""
    return bool(staged.get("predecessors"))


def read_otherwise(staged: Mapping[str, Any]) -> list[Reading]:
    """The batch's files that were last read with other settings."""
    last = sorted(staged.get("predecessors", ()), key=lambda file: file["batch"])
    versions = {(file["family"], file["dataset"]): file["version"] for file in last}
    files = staged["inputs"] if versions else ()
    return [file for file in files if versions.get((file["family"], file["dataset"])) not in (None, file["version"])]


def commit_changes(job: Job, rows: DataFrame, mark: Mark) -> None:
    """Insert new documents and update stored ones, in one commit.

    A stored document gets its standing where `stored` is true, and its other values where `source` is set."""
    update = {name: f"IF(new.source IS NULL, old.{name}, new.{name})" for name in _FROM_SIGHTING}
    update |= {name: f"coalesce(new.{name}, old.{name})" for name in ("key", "kind", "batch", "run_id")}
    update |= {name: f"IF(new.stored, new.{name}, old.{name})" for name in ("duplicate_of", "superseded_by")}
    update["changed_batch"] = f"IF(new.stored OR new.changed_batch IS NOT NULL, {mark.batch}, old.changed_batch)"
    job.frames.merge(DOCUMENTS, rows, "doc_id", mark, update)


def _with_families(
    job: Job, sightings: DataFrame, stored: DataFrame, staged: Mapping[str, Any]
) -> tuple[DataFrame, DataFrame]:
    """Mark what comes, or came, from a file that is being read again. An unchanged file keeps its edition."""
    revised = {(file["family"], file["dataset"]) for file in read_otherwise(staged)}

    def marked(rows: DataFrame, files: Iterable[Reading]) -> DataFrame:
        facts = [
            (file["source"], file["dataset"], " ".join(family), family in revised, file["edition"])
            for file in files
            for family in [(file["family"], file["dataset"])]
        ]
        schema = "source string, dataset string, family string, other_settings boolean, first long"
        return rows.join(F.broadcast(job.spark.createDataFrame(facts, schema)), ["source", "dataset"], "left")

    earlier = {(file["family"], file["dataset"]) for file in staged["predecessors"]}
    seen = marked(sightings, (file for file in staged["inputs"] if (file["family"], file["dataset"]) in earlier))
    seen = seen.withColumn("edition", F.coalesce("first", "batch"))
    return seen.drop("first"), marked(stored, staged["predecessors"]).drop("first")


def _with_withdrawals(job: Job, stored: DataFrame, records: DataFrame, staged: Mapping[str, Any]) -> DataFrame:
    """Mark the earlier readings of the records that turn out to be forgotten, or deleted by their authors."""
    facts = [(file["source"], file["dataset"], file["edition"]) for file in staged["inputs"]]
    files = F.broadcast(job.spark.createDataFrame(facts, "source string, dataset string, first long"))
    gone = records.where(f"outcome = '{FORGOTTEN}' OR reason = '{Reason.DELETED}'").select("source", "position")
    stored = stored.join(gone.distinct().join(files, "source"), ["source", "dataset", "position"], "left")
    # In an earlier edition of the file, another record may have had that position.
    return stored.withColumn("withdrawn", F.expr("coalesce(edition, batch) >= first")).drop("first")


def _commit_new(job: Job, new: DataFrame, stored: DataFrame, mark: Mark) -> None:
    changes = standing.new_copies(new, stored, job.settings.duplicates, partial(checkpoint, job))
    _count_changes(job, changes)
    job.frames.append(DOCUMENTS, new.join(changes, "doc_id", "left"), mark)


def _commit_verdicts(
    job: Job, sightings: DataFrame, stored: DataFrame, verdicts: DataFrame, mark: Mark
) -> Counter[str]:
    """Returns how many sightings of each source were already present."""
    afresh = "known AND row IS NOT NULL AND NOT present"
    cases = {"present": "present", "moved": "moved", "known": "known", "updated": "updated"}
    cases |= {"replaced": _IS_REPLACED, "afresh": afresh}
    sums = (F.expr(f"count_if({case})").alias(name) for name, case in cases.items())
    tally = verdicts.groupBy("source").agg(*sums).collect()
    total = {name: sum(row[name] for row in tally) for name in cases}
    job.counts.update({name: total[name] for name in ("updated", "replaced") if total[name]})

    uncontested = sightings.join(verdicts.select("row"), "row", "left_anti")
    decided = verdicts.where("doc_id IS NOT NULL").drop("source", "superseded_by")
    written = decided.join(sightings.drop("doc_id", "key", "kind"), "row", "left")
    new = uncontested.unionByName(written.where("NOT known").select(*sightings.columns))
    if not total["moved"] and not total["known"]:
        _commit_new(job, new, stored, mark)
    else:
        revised = written.where("known").join(stored.selectExpr("doc_id", "source AS was"), "doc_id", "inner")
        revised = revised.withColumns(
            {
                "changed_batch": F.expr("IF(updated OR source != was, changed_batch, NULL)"),
                **{name: F.expr(f"IF(present, NULL, {name})") for name in ("batch", "run_id")},
            }
        )
        changes = _standing_changes(job, new, stored, written, verdicts if total["moved"] else None)
        if total["replaced"] or total["afresh"]:
            # This comes before the commit to `documents`, so that the run after a kill finds the same ids.
            job.lake.set_property(DOCUMENTS, ERASED_BEFORE, str(mark.batch))
            delete_derived(job, verdicts.where(f"{_IS_REPLACED} OR ({afresh})").select("doc_id"))
        commit_changes(job, new.unionByName(revised.select(*new.columns)).join(changes, "doc_id", "full"), mark)
        _delete_replaced(job, mark)
    return Counter({row.source: row.present for row in tally})


def _standing_changes(
    job: Job, new: DataFrame, stored: DataFrame, written: DataFrame, verdicts: DataFrame | None
) -> DataFrame:
    keep, options = partial(checkpoint, job), job.settings.duplicates
    if verdicts is None:
        changes = standing.new_copies(new, stored, options, keep)
    else:
        signed = written.where("known AND moved AND row IS NOT NULL").selectExpr("doc_id", "row", "minhash AS signed")
        stored = stored.join(signed, "doc_id", "left").withColumn("minhash", F.expr("nvl2(row, signed, minhash)"))
        changes = standing.changes(new, stored, verdicts.where("moved"), options, keep)
    _count_changes(job, changes)
    return changes


def _count_changes(job: Job, changes: DataFrame) -> None:
    [counts] = changes.selectExpr("count_if(superseded_by != doc_id)", "count(duplicate_of)").collect()
    job.counts.update(superseded=counts[0], duplicates=counts[1])


def delete_derived(job: Job, ids: DataFrame) -> None:
    """Delete what other tables hold about these documents."""
    # These copy texts under several columns, and are built again when next needed.
    for table in (STYLE_TEXTS, TRIPLETS):
        if job.lake.count(table):
            job.lake.create(table).delete()
    for table in declared_tables().values():
        if "doc_id" in table.names and table != DOCUMENTS and job.lake.count(table):
            job.frames.delete(table, ids)
    if job.lake.count(STEL_ANSWERS):
        job.frames.delete(STEL_ANSWERS, ids.selectExpr("doc_id AS other_doc_id"))


def _delete_replaced(job: Job, mark: Mark) -> None:
    if job.lake.get_property(DOCUMENTS, ERASED_BEFORE) == str(mark.batch):
        changed = job.frames.read(DOCUMENTS).where(F.col("changed_batch") == mark.batch)
        job.frames.delete(DOCUMENTS, changed.where(_IS_REPLACED).select("doc_id"))
