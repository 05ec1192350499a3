"""What a model has to say about itself to be trained by the launcher."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import torch


class Job(ABC):
    """It is copied to every worker, so it holds settings and small tables, and builds its network on demand."""

    epochs: int
    seed: int
    best_by: str | None = None
    """A metric of `evaluate`: the weights of the epoch where it is highest are kept. By default, the last."""
    max_gradient_norm: float | None = None

    @abstractmethod
    def describe(self) -> Mapping[str, Any]:
        """All that shapes the result apart from the rows, epochs and seed, as JSON. It names the checkpoint."""

    @abstractmethod
    def network(self) -> torch.nn.Module:
        """The untrained network, on the CPU. Checkpoints leave out its frozen parameters."""

    @abstractmethod
    def optimizer(self, network: Any) -> torch.optim.Optimizer: ...

    def prepare(self, rows: pa.Table) -> Any:
        """Work done once on a worker's rows, such as tokenising."""
        return rows

    @abstractmethod
    def batches(self, prepared: Any, random: np.random.Generator) -> Sequence[Any]:
        """The batches of one epoch, which may be mere row numbers. The same generator gives the same batches."""

    @abstractmethod
    def loss(self, network: Any, prepared: Any, batch: Any, device: str) -> torch.Tensor: ...

    def learning_rate_factor(self, progress: float) -> float:
        """Scales the optimizer's rates. `progress` is the middle of the step, between 0 and 1."""
        return 1.0

    def evaluate(self, network: Any, device: str) -> Mapping[str, float]:
        """Metrics after each epoch, computed by the first worker without gradients."""
        return {}
