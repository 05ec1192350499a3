"""Settings for the training launcher."""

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
