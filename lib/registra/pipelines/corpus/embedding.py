"""Filling `style_vectors`. Vectors of two encoders cannot be compared, so another encoder replaces them all."""

from typing import TYPE_CHECKING

import pyarrow.compute as pc

from registra.lake.models import StoredModel, store_model, vectors_version
from registra.lake.store import Lake
from registra.lake.tables.style import STYLE_VECTORS
from registra.lake.tables.texts import DOCUMENTS
from registra.pipelines.choosing import device_for
from registra.pipelines.incremental import Pending, advance, claim
from registra.pipelines.job import Job

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def claim_vectors(lake: Lake, model: StoredModel) -> str:
    """Record that the lake's vectors are to be this encoder's, and return their stage."""
    return claim(lake, STYLE_VECTORS, vectors_version(model))


def embed_documents(job: Job, model: StoredModel, answers: "DataFrame | None" = None) -> None:
    """`answers` are its vectors for the pending batches, if a shared pass gives them.

    Copies and junk get a vector too, since another survivor or another quality model can bring them back."""
    # The lake keeps a copy of the encoder, for `similar` to place its query with.
    store_model(job.lake, model, model.task.name, run_id=job.run_id)

    def rows(new: Pending) -> "DataFrame":
        from pyspark.sql import functions as F

        from registra.spark.shipping import ship
        from registra.stages.style_vectors import style_vectors

        def computed(documents: "DataFrame") -> "DataFrame":
            return style_vectors(documents, ship(job.spark, model.folder, device_for(model, job.settings)))

        vectors = answers.where("has_vector") if answers else computed(new.of(job.frames.read(DOCUMENTS)))
        if _changes_earlier_documents(job.lake, new):
            # One that was superseded when it came, and is current now, has no vector yet.
            changed = new.of(job.frames.read(DOCUMENTS), "changed_batch").where(F.col("batch") <= new.done)
            revived = changed.join(job.frames.read(STYLE_VECTORS).select("doc_id"), "doc_id", "left_anti")
            vectors = vectors.unionByName(computed(revived), allowMissingColumns=True)
        return vectors.withColumn("model_version", F.lit(model.version))

    advance(job, "embed", STYLE_VECTORS, vectors_version(model), rows, exclusive=True)


def _changes_earlier_documents(lake: Lake, new: Pending) -> bool:
    """Delta's log rules out nearly every file, so this reads little."""
    is_changed = (pc.field("batch") <= new.done) & (pc.field("changed_batch") > new.done)
    return lake.dataset(DOCUMENTS).count_rows(is_changed & pc.field("superseded_by").is_null()) > 0
