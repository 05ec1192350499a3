"""Where each document stands after a batch: a survivor, a copy, or superseded."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from registra.lake.tables.texts import IS_SURVIVOR
from registra.stages.duplicates import NO_ID, Keep, duplicates
from registra.stages.options import DuplicateOptions


def new_copies(new: DataFrame, stored: DataFrame, options: DuplicateOptions, keep: Keep) -> DataFrame:
    """The `changes` of a batch that moves no document, as most do: it can only add copies."""
    found = duplicates(new, stored.where(IS_SURVIVOR), options, keep)
    return found.selectExpr("*", f"{NO_ID} AS superseded_by", "false AS stored")


def changes(new: DataFrame, stored: DataFrame, versions: DataFrame, options: DuplicateOptions, keep: Keep) -> DataFrame:
    """`doc_id`, `superseded_by`, `duplicate_of` and `stored` for each document whose standing changes.

    A copy whose survivor is superseded, or no longer stored, stands for election again. It comes after the new
    documents, or a corrected text would lose to a copy of the text that it corrects."""
    old = stored.selectExpr("doc_id", "minhash", "superseded_by", "duplicate_of", "true AS stored")
    fresh = new.selectExpr("doc_id", "minhash", "false AS stored")
    moved = versions.selectExpr("doc_id", "superseded_by AS successor", "true AS moved")
    everyone = old.unionByName(fresh, allowMissingColumns=True).join(moved, "doc_id", "left")
    everyone = everyone.withColumn("superseded_by", F.expr("IF(moved, successor, superseded_by)"))
    current = everyone.where("superseded_by IS NULL")

    survivors = current.where("stored AND moved IS NULL AND duplicate_of IS NULL")
    copies = current.where("stored AND moved IS NULL AND duplicate_of IS NOT NULL")
    orphans = copies.join(survivors.selectExpr("doc_id AS duplicate_of"), "duplicate_of", "left_anti")
    contenders = current.where("NOT stored OR moved").unionByName(orphans)
    contenders = keep(contenders.selectExpr("doc_id", "minhash", "stored", "stored AND moved IS NULL AS orphan"))

    found = duplicates(contenders, survivors, options, keep, last="orphan")
    elected = contenders.drop("minhash", "orphan").join(found, "doc_id", "left")
    retired = everyone.where("moved AND superseded_by IS NOT NULL").select("doc_id", "stored", "superseded_by")
    return keep(elected.where("stored OR duplicate_of IS NOT NULL").unionByName(retired, allowMissingColumns=True))
