"""A small encoder that needs no pretrained model: learned tokens, their mean vector, and two dense layers."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import torch
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers
from torch import nn

from registra.style.network import Bag, Dense, Network, Rows, pool_bags

VOCABULARY = 8000
WIDTH, HIDDEN, DIMENSIONS = 128, 512, 128

# A word keeps the punctuation and spaces before it, so that ". i" and ".  I" are tokens of their own.
_PIECE = r"[^\p{L}\p{N}]*[\p{L}\p{N}]+|[^\p{L}\p{N}]+"


def learn_tokenizer(texts: Iterable[str]) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    # How a text starts and ends says much about its writer, so both ends are marked.
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Prepend("\x02"), normalizers.Replace(Regex(r"\z"), "\x03")]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(_PIECE), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY, min_frequency=2, initial_alphabet=alphabet, max_token_length=24, show_progress=False
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def scratch_network(tokenizer: Tokenizer) -> Network:
    tokens = [tokenizer.id_to_token(token) for token in range(tokenizer.get_vocab_size())]
    head = [nn.LayerNorm(WIDTH), Dense(WIDTH, HIDDEN, nn.GELU()), Dense(HIDDEN, DIMENSIONS, nn.Identity())]
    return Network(SpelledBag(tokens), head)


class SpelledBag(Bag):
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
