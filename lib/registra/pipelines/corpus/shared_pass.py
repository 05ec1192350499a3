"""One pass over the new documents for all the quick models, so that they cut a text into subwords once."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from registra.catalog import KINDS
from registra.lake.models import StoredModel
from registra.lake.tables.style import HAS_VECTOR, STYLE_VECTORS
from registra.lake.tables.texts import DOCUMENTS, FEATURES, LABELS
from registra.learning.model import needs_torch, read_manifest
from registra.learning.task import Answer, Unit
from registra.pipelines.corpus.embedding import claim_vectors
from registra.pipelines.incremental import Pending, pending
from registra.pipelines.job import Job
from registra.spark.shipping import ship
from registra.stages.score import PREDICTION, VECTOR, Scoring, predictions, score_together
from registra.stages.style_vectors import stored_vectors


@contextmanager
def shared_pass(job: Job, models: Iterable[StoredModel]) -> Iterator[dict[str, DataFrame]]:
    """By version, the answers of the models that take part, which are those with the fewest batches pending.

    The pass runs when the first is committed, and Spark keeps the others' answers until the block ends."""
    waiting = [(new, model) for model in models if _is_quick(model) and (new := _pending(job, model))]
    new = max((each for each, _ in waiting), key=lambda each: each.done, default=None)
    # An encoder comes last: it reads some texts anew, and the reading holds only its latest batch.
    members = sorted((model for own, model in waiting if new and own.done == new.done), key=_gives_vectors)
    if new is None or len(members) < 2:
        yield {}
        return
    scorings = [_scoring(job, model) for model in members]
    keep = [*FEATURES.names, "has_vector"]
    added = {"segment_id": F.lit(None).cast("string"), "has_vector": F.expr(HAS_VECTOR)}
    documents = new.of(job.frames.read(DOCUMENTS)).withColumns(added)
    with score_together(documents.select(*keep, "text", "language"), scorings, keep) as answers:
        yield {model.version: own for model, own in zip(members, answers, strict=True)}


def _scoring(job: Job, model: StoredModel) -> Scoring:
    shipped = ship(job.spark, model.folder)
    if _gives_vectors(model):
        return Scoring(shipped, stored_vectors, VECTOR)
    return Scoring(shipped, predictions, PREDICTION)


def _is_quick(model: StoredModel) -> bool:
    """A slow model, or an installed one that fails, would hold up the others' commits."""
    is_own = read_manifest(model.folder)["kind"] in KINDS
    return is_own and model.task.unit == Unit.DOCUMENT and not needs_torch(model.folder)


def _gives_vectors(model: StoredModel) -> bool:
    return model.task.answer == Answer.VECTOR


def _pending(job: Job, model: StoredModel) -> Pending | None:
    if _gives_vectors(model):
        return pending(job.lake, STYLE_VECTORS, claim_vectors(job.lake, model))
    return pending(job.lake, LABELS, model.version)
