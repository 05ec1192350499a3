"""A small encoder that needs no pretrained model: learned tokens, their mean vector, and two dense layers."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import nn

from registra.style.network import Dense, Parts, Rows, StyleNetwork, TokenBag, pool_bags
from registra.style.tokens import is_learned

WIDTH, HIDDEN, DIMENSIONS = 128, 512, 128
_HEAD_FOLDERS = ("1_LayerNorm", "2_Dense", "3_Dense")
_WEIGHTS = "model.safetensors"


def scratch_network(tokenizer: Tokenizer) -> StyleNetwork:
    vocabulary = tokenizer.get_vocab()
    tokens = sorted(vocabulary, key=vocabulary.__getitem__)
    head = _head()
    return StyleNetwork(SpelledBag(tokens), head)


def read_scratch(folder: Path) -> Parts | None:
    """A saved `scratch` encoder; None for any other. It spares `similar` the slow import of sentence-transformers."""
    if sorted(path.name for path in folder.glob("[0-9]*_*")) != [*_HEAD_FOLDERS, "4_Normalize"]:
        return None
    if not is_learned(tokenizer := Tokenizer.from_file(str(folder / "tokenizer.json"))):
        return None
    for layer, subfolder in zip(head := _head(), _HEAD_FOLDERS, strict=True):
        weights = load_file(folder / subfolder / _WEIGHTS)
        layer.load_state_dict({name.removeprefix("norm."): weight for name, weight in weights.items()})
    return Parts(StyleNetwork(TokenBag(load_file(folder / _WEIGHTS)["embedding.weight"]), head).eval(), tokenizer)


def _head() -> list[nn.Module]:
    widen, narrow = nn.Linear(WIDTH, HIDDEN), nn.Linear(HIDDEN, DIMENSIONS)
    return [nn.LayerNorm(WIDTH), Dense(widen, nn.GELU()), Dense(narrow, nn.Identity())]


class SpelledBag(TokenBag):
    """While it trains, a token's vector is the sum of vectors for its spelling, which rare tokens share with common
    ones. It is saved as a plain bag."""

    def __init__(self, tokens: list[str]) -> None:
        spellings = [_spelling(token) for token in tokens]
        counts = Counter(trait for traits in spellings for trait in traits)
        shared = sorted(trait for trait, count in counts.items() if count > 1)
        rows = {trait: row for row, trait in enumerate(shared, len(tokens))}
        super().__init__(0.025 * torch.randn(len(tokens) + len(shared), WIDTH))
        self.parts = [
            np.array([token, *sorted(rows[trait] for trait in traits if trait in rows)])
            for token, traits in enumerate(spellings)
        ]

    def table(self) -> torch.Tensor:
        return pool_bags(self.parts, self.weight, "sum")

    def forward(self, rows: Rows) -> torch.Tensor:
        present = np.bincount(np.concatenate([[0], *rows])) > 0
        table = pool_bags([self.parts[token] for token in np.flatnonzero(present)], self.weight, "sum")
        place = present.cumsum() - 1
        return pool_bags([place[row] for row in rows], table, "mean")


def _spelling(token: str) -> set[str]:
    """Its character n-grams, those of its shape (`, The` is `, Aa`), and its bare word."""
    shape = re.sub("[0-9]", "0", re.sub("[A-Z]", "A", re.sub("[a-z]+", "a", token)))
    return {
        *(f"letters {token[start : start + n]}" for n in (1, 2, 3) for start in range(len(token) - n + 1)),
        *(f"shape {shape[start : start + n]}" for n in (1, 2, 3, 4) for start in range(len(shape) - n + 1)),
        f"word {re.sub('[^a-z]', '', token.lower())}",
    }
