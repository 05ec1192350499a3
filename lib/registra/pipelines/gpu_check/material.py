"""Made-up texts, and a transformer with random weights that reads them."""

from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple, Self

import numpy as np
import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import RobertaConfig, RobertaForSequenceClassification

from registra.learning.hub import loading
from registra.register.scheme import MAIN

_SPECIAL_TOKENS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
_WORDS, _SHORTEST, _LONGEST = 3000, 10, 90


class Size(NamedTuple):
    layers: int
    width: int
    vocabulary: int
    texts: int
    """Enough to fill the batches of a timed run."""


ROBBERT = Size(layers=12, width=768, vocabulary=40_000, texts=25_000)
SMALL = Size(layers=2, width=64, vocabulary=2000, texts=250)


@dataclass(frozen=True)
class Material:
    folder: str
    """A classifier of registers as transformers saves it, which also serves as an encoder."""
    texts: list[str]

    @classmethod
    def make(cls, folder: Path, size: Size) -> Self:
        texts = _texts(size.texts)
        tokenizer = ByteLevelBPETokenizer()
        tokenizer.train_from_iterator(texts[:2000], size.vocabulary, 1, False, _SPECIAL_TOKENS)
        tokenizer.save_model(str(folder))
        config = RobertaConfig(
            vocab_size=size.vocabulary,
            hidden_size=size.width,
            num_hidden_layers=size.layers,
            num_attention_heads=size.width // 64,
            intermediate_size=4 * size.width,
            max_position_embeddings=514,
            type_vocab_size=1,
            id2label=dict(enumerate(MAIN)),
            # The usual 0.02 gives all texts nearly one answer, whatever the device makes of them.
            initializer_range=size.width**-0.5,
        )
        with loading(folder), torch.no_grad():
            RobertaForSequenceClassification(config).save_pretrained(folder)
        return cls(str(folder), texts)


def _texts(count: int) -> list[str]:
    random = np.random.default_rng(0)
    words = np.array(["".join(random.choice([*ascii_lowercase], random.integers(2, 8))) for _ in range(_WORDS)], object)
    lengths = random.integers(_SHORTEST, _LONGEST + 1, count)
    return [" ".join(text) + "." for text in np.split(random.choice(words, lengths.sum()), lengths.cumsum()[:-1])]
