"""Training a network on the mean of a text's subword embeddings."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
import xxhash

from registra.learning.subwords import SURFACE, Bag, bag
from registra.register.examples import Examples
from registra.register.head import HeadJob

DIMENSIONS = 96
"""The numbers that a reading keeps for each subword."""
_EXCERPT_SHARE = 0.25


class PooledJob(HeadJob):
    """Holds only the embeddings of the subwords that occur, so that it travels light."""

    def __init__(self, examples: Examples, tokens: Sequence[np.ndarray], embeddings: np.ndarray, seed: int) -> None:
        super().__init__(examples, embeddings.shape[1] + SURFACE, seed)
        self.ids = np.unique(np.concatenate(tokens))
        self.embeddings = embeddings[self.ids]
        sample = map(bag, tokens[:: len(tokens) // 500 + 1])
        excess = [np.mean((one.shares @ embeddings[one.ids]) ** 2) - one.shares @ one.shares for one in sample]
        self.signal = max(1e-4, float(np.median(excess)))

    def describe(self) -> Mapping[str, Any]:
        return {"classes": self.classes, "embeddings": xxhash.xxh3_64_hexdigest(self.embeddings.data)}

    def bags(self, tokens: Sequence[np.ndarray]) -> Iterator[tuple[Bag, Bag]]:
        """Each text whole, and an excerpt of it, which teaches the network how short texts look."""
        random = np.random.default_rng(self.seed)
        return ((self._bag(text), self._bag(_excerpt(text, random))) for text in tokens)

    def kinds(self, count: int) -> torch.Tensor:
        """0 for each text that a step reads whole, and 1 for one whose excerpt it reads."""
        return (torch.rand(count) < _EXCERPT_SHARE).long()

    def inputs(self, tokens: Sequence[np.ndarray]) -> Any:
        pooled = [[each.features(self.embeddings, self.signal) for each in both] for both in self.bags(tokens)]
        return torch.from_numpy(np.array(pooled))

    def features(self, network: Any, inputs: torch.Tensor, batch: np.ndarray, device: str) -> torch.Tensor:
        return inputs[batch, self.kinds(len(batch))].to(device)

    def _bag(self, tokens: np.ndarray) -> Bag:
        found = bag(tokens)
        return found._replace(ids=self.ids.searchsorted(found.ids))


def _excerpt(tokens: np.ndarray, random: np.random.Generator) -> np.ndarray:
    length = max(20, int(len(tokens) * random.uniform(0.05, 0.8)))
    start = random.integers(max(1, len(tokens) - length)) * random.integers(2)
    return tokens[start : start + length]
