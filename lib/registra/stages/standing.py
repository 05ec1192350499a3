"""Where each document stands after a batch: new or already present, current or superseded, survivor or copy."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from registra.stages.duplicates import duplicates
from registra.stages.options import DuplicateOptions

NO_ID = "CAST(NULL AS STRING)"


def already_present(sightings: DataFrame, stored: DataFrame) -> DataFrame:
    """The `row` and `source` of each sighting whose document is stored, or came earlier in the batch."""
    order = F.row_number().over(Window.partitionBy("doc_id").orderBy("source", "position", "row"))
    known = stored.select("doc_id", F.lit(True).alias("known"))
    ranked = sightings.select("row", "source", "doc_id", order.alias("order")).join(known, "doc_id", "left")
    return ranked.where("known OR order > 1").select("row", "source")


def new_versions(sightings: DataFrame, stored: DataFrame) -> DataFrame:
    """`doc_id` and `superseded_by` of each document that the batch supersedes, or (with null) makes current again.

    Of the versions under one key, the last fetched is current; where that does not tell, the last read."""
    columns = ["key", "doc_id", "fetched_at", "batch", "source", "position"]
    related = stored.join(sightings, "key", "left_semi").select(*columns, "superseded_by")
    versions = sightings.selectExpr(*columns, f"{NO_ID} AS superseded_by").unionByName(related)
    latest = F.max(F.struct(F.col("superseded_by").isNull(), *columns[2:], "doc_id"))
    by_document = versions.groupBy("key", "doc_id").agg(latest.alias("latest"), F.max("superseded_by").alias("before"))
    current = F.max("latest").over(Window.partitionBy("key"))["doc_id"]
    after = F.when(F.col("doc_id") != current, F.coalesce("before", current))
    compared = by_document.select("doc_id", "before", after.alias("superseded_by"))
    return compared.where("NOT before <=> superseded_by").select("doc_id", "superseded_by")


def changes(new: DataFrame, stored: DataFrame, versions: DataFrame, options: DuplicateOptions) -> DataFrame:
    """`doc_id`, `superseded_by`, `duplicate_of` and `stored` for each document whose standing changes.

    A copy whose survivor is superseded, or no longer stored, stands for election again beside the new documents."""
    old = stored.selectExpr("doc_id", "minhash", "superseded_by", "duplicate_of", "true AS stored")
    fresh = new.selectExpr("doc_id", "minhash", "false AS stored")
    moved = versions.selectExpr("doc_id", "superseded_by AS successor", "true AS moved")
    everyone = old.unionByName(fresh, allowMissingColumns=True).join(moved, "doc_id", "left")
    everyone = everyone.withColumn("superseded_by", F.expr("IF(moved, successor, superseded_by)"))
    current = everyone.where("superseded_by IS NULL")

    survivors = current.where("stored AND moved IS NULL AND duplicate_of IS NULL")
    copies = current.where("stored AND moved IS NULL AND duplicate_of IS NOT NULL")
    orphans = copies.join(survivors.selectExpr("doc_id AS duplicate_of"), "duplicate_of", "left_anti")
    contenders = current.where("NOT stored OR moved").unionByName(orphans).select("doc_id", "minhash", "stored")
    contenders = contenders.localCheckpoint()

    elected = contenders.selectExpr("doc_id", "stored", f"{NO_ID} AS duplicate_of")
    if options.enabled:
        found = duplicates(contenders, survivors, options.threshold)
        elected = elected.drop("duplicate_of").join(found, "doc_id", "left")
    retired = everyone.where("moved AND superseded_by IS NOT NULL").select("doc_id", "stored", "superseded_by")
    return elected.where("stored OR duplicate_of IS NOT NULL").unionByName(retired, allowMissingColumns=True)
