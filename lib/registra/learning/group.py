"""The workers of a data-parallel run. A process on its own is a group of one."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.distributed as distributed


@dataclass(frozen=True)
class Group:
    rank: int = 0
    size: int = 1
    device: str = "cpu"

    def gather(self, *numbers: float) -> list[list[float]]:
        """For each number, its value on every worker."""
        if self.size == 1:
            return [[number] for number in numbers]
        table = torch.zeros(len(numbers), self.size, dtype=torch.float64)
        table[:, self.rank] = torch.tensor(numbers, dtype=torch.float64)
        table = table.to(self.device)
        distributed.all_reduce(table)
        return table.tolist()

    def average_gradients(self, weights: Sequence[torch.Tensor], contributors: int) -> None:
        """One exchange a step. Unlike DistributedDataParallel it allows uneven shards and several forward passes."""
        if self.size == 1:
            return
        gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in weights]
        flat = torch.cat([gradient.flatten() for gradient in gradients])
        distributed.all_reduce(flat)
        flat /= contributors
        for weight, gradient in zip(weights, flat.split([weight.numel() for weight in weights]), strict=True):
            weight.grad = gradient.view_as(weight).to(weight.dtype)
