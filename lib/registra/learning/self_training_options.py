"""Settings for self-training."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import Field

from registra.section import Section


class SelfTrainingOptions(Section):
    """How a classifier grows its own training set."""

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
