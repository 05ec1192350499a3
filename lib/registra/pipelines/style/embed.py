"""`embed`: a style vector for each new document, and a profile for each community."""

from typing import TYPE_CHECKING, Any

from registra.lake.models import StoredModel, fetch_model, store_model
from registra.lake.tables.style import STYLE_PROFILES, STYLE_VECTORS
from registra.lake.tables.texts import DOCUMENTS
from registra.pipelines.choosing import choose_model
from registra.pipelines.incremental import Pending, advance
from registra.pipelines.job import Job
from registra.pipelines.style.profiles.tables import update_profiles

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def embed(job: Job, choice: str = "current") -> dict[str, Any]:
    """Vectors of two encoders cannot be compared, so another encoder replaces them all."""
    model = _stored(job, choice)

    def vectors(new: Pending) -> "DataFrame":
        from registra.spark.shipping import ship
        from registra.stages.style_vectors import style_vectors

        # A document that was superseded when it came, and is current now, has no vector yet.
        documents = new.of(job.frames.read(DOCUMENTS), "changed_batch")
        if new.done:
            documents = documents.join(job.frames.read(STYLE_VECTORS).select("doc_id"), "doc_id", "left_anti")
        return style_vectors(documents, ship(job.spark, model.folder, job.settings.style.device), model.version)

    advance(job, "embed", STYLE_VECTORS, model.version, vectors, exclusive=True)
    update_profiles(job)
    counts = {"vectors": job.lake.count(STYLE_VECTORS), "communities": job.lake.count(STYLE_PROFILES)}
    return {"model_version": model.version, "embedded": job.counts[STYLE_VECTORS.name], **counts}


def _stored(job: Job, choice: str) -> StoredModel:
    """The lake keeps a copy of the encoder, for `similar` to place its query with."""
    store_model(job.lake, chosen := choose_model(choice, "style", job.settings), "style", run_id=job.run_id)
    return fetch_model(job.lake, chosen.version)
