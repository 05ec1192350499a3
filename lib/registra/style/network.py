"""From token ids to unit vectors: a bag of token vectors or a transformer, then any dense layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import nn
from torch.nn import functional

from registra.learning.batching import pad, token_batches

Rows = Sequence[np.ndarray]

# These take explicit positions and a mask per pair of tokens, so several texts can share a row.
_PACKABLE = ("bert", "roberta", "xlm-roberta", "camembert")


class TokenBag(nn.Module):
    """The mean of a text's token vectors."""

    def __init__(self, weight: torch.Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight)
        self.dimensions = weight.shape[1]

    def table(self) -> torch.Tensor:
        """One vector per token."""
        return self.weight

    def forward(self, rows: Rows) -> torch.Tensor:
        return pool_bags(rows, self.weight, "mean")


class PooledTransformer(nn.Module):
    """A Hugging Face encoder, pooled by `mean` or `cls`."""

    def __init__(self, model: Any, pooling: str, first_position: int) -> None:
        super().__init__()
        self.model, self.pooling, self.first_position = model, pooling, first_position
        self.dimensions: int = model.config.hidden_size
        self.padding: int = model.config.pad_token_id or 0

    def forward(self, rows: Rows) -> torch.Tensor:
        if self.training and self.pooling == "mean" and self.model.config.model_type in _PACKABLE:
            return self._packed(rows)
        # A CPU is fastest while a batch fits its cache, and a GPU when it is full.
        budget = 32_768 if self.model.device.type == "cuda" else 1024
        batches = token_batches([len(row) for row in rows], budget)
        pooled = torch.cat([self._padded([rows[row] for row in batch]) for batch in batches])
        return pooled[torch.from_numpy(np.argsort(np.concatenate(batches)))]

    def _padded(self, rows: Rows) -> torch.Tensor:
        ids, mask = (torch.from_numpy(array).to(self.model.device) for array in pad(rows, self.padding))
        states = self.model(input_ids=ids, attention_mask=mask.long()).last_hidden_state.float()
        if self.pooling == "cls":
            return states[:, 0]
        return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)

    def _packed(self, rows: Rows) -> torch.Tensor:
        """One pass with hardly any padding, in which each token attends to its own text only."""
        lengths = np.array([len(row) for row in rows])
        width = -(-int(lengths.max()) // 8) * 8  # Fused attention needs a multiple of 8.
        starts = _pack(lengths, width)
        within = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
        layout = np.repeat([[self.padding], [0], [len(rows)]], (starts.max() // width + 1) * width, axis=1)
        layout[:, np.repeat(starts, lengths) + within] = (
            np.concatenate(rows),
            within + self.first_position,
            np.repeat(np.arange(len(rows)), lengths),
        )
        ids, positions, owners = torch.from_numpy(layout).to(self.model.device).view(3, -1, width)
        states = self.model(
            input_ids=ids,
            position_ids=positions,
            token_type_ids=torch.zeros_like(ids),
            attention_mask=owners[:, None, :, None] == owners[:, None, None, :],
        ).last_hidden_state.float()
        sums = states.new_zeros(len(rows) + 1, self.dimensions).index_add(0, owners.flatten(), states.flatten(0, 1))
        return sums[:-1] / torch.from_numpy(lengths).to(sums)[:, None]


class Dense(nn.Module):
    def __init__(self, linear: nn.Linear, activation: nn.Module) -> None:
        super().__init__()
        self.linear, self.activation = linear, activation

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        return self.activation(self.linear(vectors))


class StyleNetwork(nn.Module):
    def __init__(self, trunk: TokenBag | PooledTransformer, head: Sequence[nn.Module] = ()) -> None:
        super().__init__()
        self.trunk, self.head = trunk, nn.Sequential(*head)
        widths = [layer.linear.out_features for layer in head if isinstance(layer, Dense)]
        self.dimensions: int = widths[-1] if widths else trunk.dimensions

    def forward(self, rows: Rows) -> torch.Tensor:
        return functional.normalize(self.head(self.trunk(rows)).float())


@dataclass(frozen=True)
class Parts:
    network: StyleNetwork
    tokenizer: Tokenizer
    """It cuts texts at the encoder's limit."""
    transformer_module: Any = None
    """For a transformer, sentence-transformers' module, which saves it."""


def pool_bags(bags: Rows, table: torch.Tensor, mode: str) -> torch.Tensor:
    ids = torch.from_numpy(np.concatenate(bags)).to(table.device, torch.long)
    offsets = torch.from_numpy(np.cumsum([0, *map(len, bags[:-1])])).to(table.device)
    return functional.embedding_bag(ids, table, offsets, mode=mode)


def _pack(lengths: np.ndarray, width: int) -> np.ndarray:
    """Where each text starts, in rows of `width` laid end to end: longest first, into the first row with room."""
    starts, used = np.zeros_like(lengths), np.zeros_like(lengths)
    for text in np.argsort(-lengths, kind="stable"):
        row = np.argmax(used <= width - lengths[text])
        starts[text] = row * width + used[row]
        used[row] += lengths[text]
    return starts
