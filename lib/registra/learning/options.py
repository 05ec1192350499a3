"""Settings for the training launcher, and for heads."""

from pydantic import Field

from registra.section import Section


class TrainingOptions(Section):
    workers: int = Field(0, ge=0)
    """Data-parallel worker processes on Spark's executors, each with a full batch. 0 trains in the driver."""
    executor_wait_seconds: float = Field(30, ge=0)
    """How long executors may take to register before too few of them are refused."""
    minutes: float | None = Field(None, gt=0)
    """Stop after this long and keep the checkpoint, so that the same command goes on from there."""
    checkpoints: str | None = None
    """A folder or URI for checkpoints that every worker can reach. By default, `_checkpoints` in the lake."""
    checkpoint_seconds: float = Field(300, ge=0)
    """The time between checkpoints."""
    report_steps: int = Field(50, ge=1)
    """The steps between reports of the loss."""


class HeadOptions(Section):
    """How `train` fits a model for labels of your own."""

    accuracy_for_recall: float = Field(0.04, ge=0, le=1)
    """The most accuracy that is given up to find more texts of rare labels. 0 answers with the likeliest label."""
    min_confidence: float = Field(0, ge=0, le=1)
    """An answer with a lower confidence becomes `undetermined`. Near-ties do so whatever this is."""
    ngrams: int = Field(30_000, ge=1)
    """The most subwords and pairs of subwords that get a weight of their own, in the languages that have labels."""
