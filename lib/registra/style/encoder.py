"""The style encoder, as a model like any other."""

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from registra.errors import RegistraError
from registra.learning.devices import choose_device, fast_dtype
from registra.learning.model import Encoder
from registra.learning.task import Task
from registra.style.network import Parts, PooledTransformer, Rows, StyleNetwork
from registra.style.scratch import read_scratch
from registra.style.tokens import tokenise

_CHUNK = 4096


class StyleEncoder(Encoder):
    """It reads texts as they are given, as sentence-transformers does; the commands normalise them first."""

    kind = "style-encoder"
    task = "style"

    def __init__(self, parts: Parts, device: str = "cpu") -> None:
        self.parts, self.device, self.dimensions = parts, choose_device(device), parts.network.dimensions

    @classmethod
    def pretrained(cls, name: str, device: str = "cpu") -> Self:
        """Any encoder, by its name on the Hugging Face hub or its folder."""
        from registra.style.folders import read_parts

        return cls(read_parts(name), device)

    @classmethod
    def read(cls, folder: Path, manifest: Mapping[str, Any], device: str) -> Self:
        try:
            parts = read_scratch(folder)
        except Exception as error:  # tokenizers raises nothing more specific.
            raise RegistraError(f"the encoder in {folder} is damaged ({error}): copy or train it again") from error
        return cls(parts, device) if parts else cls.pretrained(str(folder), device)

    def write(self, folder: Path) -> Mapping[str, Any]:
        from registra.style.folders import write_parts

        write_parts(self.parts, folder)
        return {"dimensions": self.dimensions}

    def encode(self, texts: Sequence[str], exact: bool = False) -> np.ndarray:
        """A transformer computes in bf16 where the hardware does, unless `exact` asks for float32."""
        if isinstance(texts, str):
            raise TypeError("encode takes a list of texts; for one, call encode([text])")
        network = self.parts.network.to(self.device) if exact else self._fast_network
        return embed_rows(network, tokenise(self.parts.tokenizer, texts))

    @cached_property
    def _fast_network(self) -> StyleNetwork:
        network = self.parts.network
        if isinstance(network.trunk, PooledTransformer) and fast_dtype(self.device) != torch.float32:
            network = copy.deepcopy(network)
            network.trunk.to(fast_dtype(self.device))
        return network.to(self.device)


def wrap(name: str, task: Task, options: object, device: str) -> StyleEncoder:
    """The style task's `wrapper`."""
    return StyleEncoder.pretrained(name, device)


@torch.no_grad()
def embed_rows(network: StyleNetwork, rows: Rows) -> np.ndarray:
    """Equal rows are computed once, which also makes their vectors exactly equal."""
    numbers: dict[bytes, int] = {}
    places = [numbers.setdefault(row.tobytes(), len(numbers)) for row in rows]
    distinct = [np.frombuffer(row, np.int32) for row in numbers]
    vectors = np.empty((len(distinct), network.dimensions), np.float32)
    for start in range(0, len(distinct), _CHUNK):
        vectors[start : start + _CHUNK] = network(distinct[start : start + _CHUNK]).cpu().numpy()
    return vectors[places]
