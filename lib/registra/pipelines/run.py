"""The main job: from files to a labelled corpus."""

from collections.abc import Sequence

from registra.pipelines.choosing import chosen_models
from registra.pipelines.corpus.ingest import ingest
from registra.pipelines.corpus.labelling import label_corpus
from registra.pipelines.job import Job
from registra.pipelines.training.promote import adopt_self_trained
from registra.pipelines.training.self_train import prepare_training, reach_mlflow, self_train
from registra.tasks import SEEDED


def run(job: Job, patterns: Sequence[str], seed: str | None = None) -> list[str]:
    """Returns what is wrong with each file that could not be read; the others are committed."""
    # A wrong model or seed is refused before the long work.
    chosen_models(job.settings)
    training = prepare_training(job, SEEDED.name, seed) if seed else None
    if training:
        reach_mlflow(job, training)

    unreadable = ingest(job, patterns)
    if training:
        adopt_self_trained(job, self_train(job, training).model, same=["training"])
    label_corpus(job)
    return unreadable
