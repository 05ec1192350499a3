"""Learning a subword's vector with a network over its embedding, in place of a projection.

The network runs only in training: what ships is its output for every subword."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.functional import dropout, embedding_bag, mse_loss

from registra.learning.devices import autocast
from registra.learning.subwords import SURFACE, Bag
from registra.register.examples import Examples
from registra.register.head import Prepared, Top
from registra.register.pooled_job import DIMENSIONS, PooledJob

_EPOCHS, _RATE, _DECAY = 12, 2e-3, 0.1
_DROPOUT, _SUBWORD_DROPOUT = 0.1, 0.2
# Other tasks read the same vectors, so they must also give back as much as they can of a text's mean embedding.
_RECALL_WEIGHT = 0.1
_ROWS_AT_ONCE = 8192


class Refiner(nn.Module):
    embeddings: torch.Tensor

    def __init__(self, embeddings: np.ndarray, units: int) -> None:
        super().__init__()
        width = embeddings.shape[1]
        self.register_buffer("embeddings", torch.from_numpy(embeddings), persistent=False)
        self.projection, self.recall = nn.Linear(width, DIMENSIONS, bias=False), nn.Linear(DIMENSIONS, width)
        self.network = nn.Sequential(nn.Linear(width, units), nn.GELU(), nn.Linear(units, DIMENSIONS, bias=False))

    def forward(self, embeddings: torch.Tensor) -> torch.Tensor:
        return (self.projection(embeddings) + self.network(embeddings)).float()

    @torch.no_grad()
    def table(self, embeddings: np.ndarray) -> np.ndarray:
        parts = torch.from_numpy(embeddings).split(_ROWS_AT_ONCE)
        return torch.cat([self(part.to(self.embeddings.device)).cpu() for part in parts]).numpy()


class RefiningJob(PooledJob):
    def __init__(
        self, examples: Examples, tokens: Sequence[np.ndarray], embeddings: np.ndarray, seed: int, units: int
    ) -> None:
        super().__init__(examples, tokens, embeddings, seed)
        self.units, self.epochs = units, _EPOCHS

    def describe(self) -> Mapping[str, Any]:
        return {**super().describe(), "units": self.units}

    def network(self) -> nn.ModuleDict:
        head = Top(DIMENSIONS + SURFACE, len(self.classes), len(self.languages), (_DROPOUT, _DROPOUT))
        return nn.ModuleDict({"head": head, "refiner": Refiner(self.embeddings, self.units)})

    def optimizer(self, network: Any) -> torch.optim.Optimizer:
        return torch.optim.AdamW(network.parameters(), _RATE, weight_decay=_DECAY, fused=True)

    def inputs(self, tokens: Sequence[np.ndarray]) -> list[tuple[Bag, Bag]]:
        return list(self.bags(tokens))

    def loss(self, network: Any, prepared: Prepared, batch: np.ndarray, device: str) -> torch.Tensor:
        bags = [prepared.inputs[row][kind] for row, kind in zip(batch, self.kinds(len(batch)).tolist(), strict=True)]
        vectors, means = self._pool(network.refiner, bags, device)
        surface = torch.from_numpy(np.array([each.surface for each in bags])).to(device)
        forgotten = mse_loss(network.refiner.recall(vectors), means)
        of_labels = self.label_loss(network, torch.cat([vectors, surface], 1), prepared, batch)
        return of_labels + _RECALL_WEIGHT * forgotten

    def _pool(self, refiner: Refiner, bags: Sequence[Bag], device: str) -> tuple[torch.Tensor, torch.Tensor]:
        """As `Bag.features` does, over the refined vectors and over the embeddings, with some subwords left out."""
        ids = torch.from_numpy(np.concatenate([each.ids for each in bags])).to(device)
        starts = torch.from_numpy(np.cumsum([0, *(len(each.ids) for each in bags[:-1])])).to(device)
        scaled = [each.shares / np.sqrt(self.signal + each.shares @ each.shares) for each in bags]
        shares = dropout(torch.from_numpy(np.concatenate(scaled, dtype=np.float32)).to(device), _SUBWORD_DROPOUT)
        distinct, places = ids.unique(return_inverse=True)
        embeddings = refiner.embeddings[distinct]
        with autocast(device):
            refined = refiner(embeddings)
        vectors, means = (
            embedding_bag(places, rows, starts, mode="sum", per_sample_weights=shares) for rows in (refined, embeddings)
        )
        return vectors, means
