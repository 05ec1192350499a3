"""Training the fast model's network, and folding it into a lookup table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
import xxhash

from registra.learning.ngram_training import quantise
from registra.learning.reading import Layers, Reading, reading_of
from registra.learning.subwords import SURFACE, bag
from registra.register.embeddings import Embeddings
from registra.register.examples import Examples
from registra.register.head import LANGUAGE_BIAS_SCALE, HeadJob, Launch, Top

_DIMENSIONS = 80
# In standard deviations: under 4 bits a weight once deflated. Pooling averages the rounding out.
_STEP = 0.45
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

    def inputs(self, tokens: Sequence[np.ndarray]) -> torch.Tensor:
        """Each text whole, and an excerpt of it, which teaches the network how short texts look."""
        random = np.random.default_rng(self.seed)
        return torch.from_numpy(np.array([[self._pool(text), self._pool(_excerpt(text, random))] for text in tokens]))

    def features(self, network: Any, inputs: torch.Tensor, batch: np.ndarray, device: str) -> torch.Tensor:
        return inputs[batch, (torch.rand(len(batch)) < _EXCERPT_SHARE).long()].to(device)

    def _pool(self, tokens: np.ndarray) -> np.ndarray:
        found = bag(tokens)
        return found._replace(ids=self.ids.searchsorted(found.ids)).features(self.embeddings, self.signal)


def fit_network(
    examples: Examples, tokens: Sequence[np.ndarray], embeddings: Embeddings, seed: int, launch: Launch
) -> tuple[Reading, Layers]:
    job = PooledJob(examples, tokens, embeddings.matrix, seed)
    return fold(launch(job, job.rows(examples, tokens)).network.head, embeddings, job.signal)


def fold(head: Top, embeddings: Embeddings, signal: float, step: float = _STEP) -> tuple[Reading, Layers]:
    """The hidden layer reads few directions of the embeddings, so only those are kept.

    Every subword gets a vector, whether or not training met it: that is what carries to other languages."""
    weights = {name: tensor.cpu().numpy() for name, tensor in head.state_dict().items()}
    deviation = np.sqrt(weights["standardise.running_var"] + head.standardise.eps)[:, None]
    of_embeddings, of_surface = np.split(weights["hidden.weight"].T, [-SURFACE])
    directions = np.linalg.svd(of_embeddings, full_matrices=False)[0][:, :_DIMENSIONS]
    of_vectors = directions.T @ of_embeddings
    vectors = embeddings.matrix @ (directions / deviation[:-SURFACE])
    steps = vectors.std(axis=0) * step
    kept = np.vstack([directions @ of_vectors, of_surface]) / deviation
    table = {"table": quantise(vectors / steps), "signal": np.array(signal, np.float32)}
    return reading_of({"subwords": embeddings.subwords.model, **table}), Layers(
        hidden=np.vstack([of_vectors * steps[:, None], kept[-SURFACE:]]),
        hidden_bias=weights["hidden.bias"] - weights["standardise.running_mean"] @ kept,
        output=np.ascontiguousarray(weights["output.weight"].T),
        output_bias=weights["output.bias"] + LANGUAGE_BIAS_SCALE * weights["language_bias.weight"],
    )


def _excerpt(tokens: np.ndarray, random: np.random.Generator) -> np.ndarray:
    length = max(20, int(len(tokens) * random.uniform(0.05, 0.8)))
    start = random.integers(max(1, len(tokens) - length)) * random.integers(2)
    return tokens[start : start + length]
