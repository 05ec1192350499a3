"""Settings for the training launcher, and for heads."""

from collections.abc import Mapping
from typing import Any, ClassVar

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


class SelfTrainingOptions(Section):
    """How a classifier grows its own training set. Other tasks than formality have other defaults for `rounds`,
    `threshold`, `balanced`, `own_weight` and `tolerance`."""

    rounds: int = Field(5, ge=1)
    """The most rounds. The first trains on the seed alone."""
    threshold: float = Field(0.9, gt=0, le=1)
    """The confidence from which a text's label is accepted."""
    balanced: bool = True
    """Accept as many texts of each class as of the rarest (at least 5% of the commonest), the most confident first."""
    sample_per_class: int = Field(5000, ge=1)
    """The most accepted texts of a class that a round trains on."""
    own_weight: float | None = Field(0.5, gt=0)
    """The most that the accepted texts together weigh, as a multiple of the seed. Null weighs every text alike."""
    dev_share: float = Field(0, ge=0, lt=1)
    """The share of accepted texts that joins the dev set. At 0, dev never holds the model's own labels."""
    guard: bool = True
    """Drop a round that lowers dev accuracy, and stop there."""
    tolerance: float = Field(0, ge=0)
    """The standard errors of dev accuracy that a round may lose before the guard drops it."""
    patience: int | None = Field(2, ge=1)
    """Stop after this many rounds without a gain on dev. Null never does."""
    sweep: tuple[float, ...] = (0.8, 0.9, 0.99, 0.999, 1)
    """The thresholds that `self-train --sweep` compares."""

    # The paper counts five iterations after the classifier of the seed.
    PAPER: ClassVar[Mapping[str, Any]] = {
        "rounds": 6,
        "threshold": 0.99,
        "balanced": False,
        "own_weight": None,
        "dev_share": 0.2,
        "guard": False,
        "patience": None,
    }
