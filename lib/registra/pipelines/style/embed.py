"""`embed`: a style vector for each new document, and a profile for each community."""

from typing import Any

from registra.lake.tables.style import STYLE_PROFILES, STYLE_VECTORS
from registra.pipelines.choosing import choose_model
from registra.pipelines.corpus.embedding import embed_documents
from registra.pipelines.job import Job
from registra.pipelines.style.profiles.tables import update_profiles
from registra.style import STYLE


def embed(job: Job, choice: str = "current") -> dict[str, Any]:
    embed_documents(job, model := choose_model(choice, STYLE.name, job.settings))
    update_profiles(job)
    counts = {"vectors": job.lake.count(STYLE_VECTORS), "communities": job.lake.count(STYLE_PROFILES)}
    return {"model_version": model.version, "embedded": job.counts[STYLE_VECTORS.name], **counts}
