"""Kim's CNN: word vectors, a convolution with ReLU, max-pooling over the text, and a linear layer."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import nn

from registra.learning.devices import fast_dtype

Windows = Sequence[np.ndarray]
"""A text as the network reads it: for each filter width, a matrix with one window of word rows per line."""


def windows(words: np.ndarray, widths: Sequence[int]) -> Windows:
    """The distinct windows: a repeated one cannot change a maximum. A text shorter than a filter is filled with -1."""
    filled = [np.pad(words, (0, max(0, width - len(words))), constant_values=-1) for width in widths]
    return [
        np.unique(row)[:, None] if width == 1 else np.unique(sliding_window_view(row, width), axis=0)
        for row, width in zip(filled, widths, strict=True)
    ]


class Network(nn.Module):
    """Texts are never padded to one length, so padding cannot win the pooling."""

    def __init__(self, vectors: np.ndarray, widths: Sequence[int], filters: int, classes: int, fine_tune: bool) -> None:
        super().__init__()
        self.vectors = nn.Parameter(torch.from_numpy(vectors.copy() if fine_tune else vectors), fine_tune)
        self.filters = nn.ModuleList(nn.Linear(width * vectors.shape[1], filters) for width in widths)
        self.output = nn.Linear(len(widths) * filters, classes)

    def forward(self, texts: Sequence[Windows]) -> torch.Tensor:
        pooled = [self._pool(bank, [text[n] for text in texts]) for n, bank in enumerate(self.filters)]
        return self.output(torch.cat(pooled, dim=1).relu())

    def _pool(self, bank: nn.Module, texts: Sequence[np.ndarray]) -> torch.Tensor:
        """Only the window that wins a filter has a gradient, so find it first and differentiate that one alone."""
        winners = _embed(self.vectors, self._winners(bank, texts))
        return (bank.get_parameter("weight")[:, None] @ winners.mT).squeeze(1).T + bank.get_parameter("bias")

    @torch.no_grad()
    def _winners(self, bank: nn.Module, texts: Sequence[np.ndarray]) -> np.ndarray:
        """For each filter and text, the window with the highest activation."""
        distinct = every = np.concatenate(texts)
        places = np.arange(len(every))
        if every.shape[1] == 1:
            words, places = np.unique(every.ravel(), return_inverse=True)
            distinct = words[:, None]
        vectors = self._vectors_to_search()
        # oneDNN compiles and keeps a kernel for each shape that it meets, so let it meet few.
        distinct = np.pad(distinct, ((0, -len(distinct) % 256), (0, 0)))
        activations = _embed(vectors, distinct) @ bank.get_parameter("weight").T.to(vectors.dtype)
        by_text = torch.from_numpy(places).to(activations.device).split([len(text) for text in texts])
        best = torch.stack([activations.index_select(0, rows).max(dim=0).indices for rows in by_text]).cpu().numpy()
        return np.stack([text[rows] for text, rows in zip(texts, best, strict=True)], axis=1)

    def _vectors_to_search(self) -> torch.Tensor:
        """In training, low precision may pick a window that is a close second, which does no harm."""
        return self._rounded_vectors if self.training and not self.vectors.requires_grad else self.vectors

    @cached_property
    def _rounded_vectors(self) -> torch.Tensor:
        return self.vectors.to(fast_dtype(self.vectors.device))


def _embed(vectors: torch.Tensor, words: np.ndarray) -> torch.Tensor:
    """The vectors of each window, side by side, with zeros for -1."""
    rows = torch.from_numpy(words).to(vectors.device)
    found = nn.functional.embedding(rows.clamp(min=0), vectors)
    return (found * (rows >= 0)[..., None] if words.min() < 0 else found).flatten(-2)
