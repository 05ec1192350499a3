"""Settings for the formality network."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field, PositiveInt

from registra.section import Section


class FormalityOptions(Section):
    inputs: Literal["all", "paper"] = "all"
    """`paper` reads the features of the paper alone; `all` adds n-gram scores and surface statistics."""
    web_passages: bool = True
    """Widen a casual, neutral and formal seed with the shipped, model-labelled web passages."""
    excerpts: bool = True
    """Also train on a sentence or two of each long seed text, which helps on short texts."""
    hidden: tuple[PositiveInt, PositiveInt] = (64, 16)
    """The sizes of the leaky ReLU layer and of the tanh layer."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """The share of inputs and of hidden units that each training step ignores."""
    loss: Literal["cross-entropy", "mae"] = "cross-entropy"
    """`mae` is the mean absolute error of the probabilities."""
    optimizer: Literal["adamw", "rmsprop"] = "adamw"
    """AdamW has weight decay and a learning rate that falls to zero; RMSprop has neither."""
    learning_rate: float = Field(0.01, gt=0)
    """The optimizer's step size."""
    batch_size: int = Field(256, ge=1)
    """Rows per training step."""
    epochs: int = Field(20, ge=1)
    """Passes over the training rows."""
    seed_steps: int = Field(200, ge=0)
    """The fewest steps for the first model, whose seed is too small for `epochs` to be enough."""
    class_balance: float = Field(0.7, ge=0, le=1)
    """0 leaves each class its share of the training rows; 1 weighs all classes equally."""
    calibrate: bool = True
    """Scale the probabilities so that they match the accuracy on the dev set."""
    undetermined_below: float | None = Field(None, ge=0, le=1)
    """The confidence under which the answer is `undetermined`. By default, chosen on the dev set."""

    PAPER: ClassVar[Mapping[str, Any]] = {
        "inputs": "paper",
        "web_passages": False,
        "excerpts": False,
        "hidden": (10, 10),
        "dropout": 0,
        "loss": "mae",
        "optimizer": "rmsprop",
        "learning_rate": 0.001,
        "batch_size": 100,
        "epochs": 20,
        "seed_steps": 2000,
        "class_balance": 0,
        "calibrate": False,
        "undetermined_below": 0,
    }
