"""The accurate tier: a transformer encoder's reading of a text's opening, weighed together with the fast model's."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from transformers import AutoModel

from registra.errors import RegistraError
from registra.learning.calibration import Blend
from registra.learning.devices import fast_dtype
from registra.register.decision import RegisterModel, Rule
from registra.register.fast import FastModel, language_numbers
from registra.register.head import Top
from registra.register.transformer import in_batches, keep, load_tokenizer, loading, tensors, tokenise

_HEAD = "head.safetensors"


def load_encoder(name: str | Path, dtype: torch.dtype, layers: int | None = None) -> Any:
    """The lowest `layers` layers of any encoder."""
    with loading(name):
        encoder = AutoModel.from_pretrained(name, trust_remote_code=False, dtype=dtype).eval()
    if layers and layers < encoder.config.num_hidden_layers:
        del layers_of(encoder)[layers:]
        encoder.config.num_hidden_layers = layers
        if getattr(encoder.config, "layer_types", None):
            encoder.config.layer_types = encoder.config.layer_types[:layers]
    return encoder


def layers_of(encoder: Any) -> nn.ModuleList:
    for module in encoder.modules():
        if isinstance(module, nn.ModuleList) and len(module) == encoder.config.num_hidden_layers:
            return module
    raise RegistraError(f"{encoder.name_or_path} is not a stack of layers: choose an encoder of BERT's kind")


def pooled_width(encoder_config: Any) -> int:
    return int(2 * encoder_config.hidden_size)


def pooled(encoder: Any, rows: Sequence[Sequence[int]]) -> torch.Tensor:
    """Each text's mean state in the top layer and in the one halfway up."""
    inputs = tensors(rows, encoder)
    states = encoder(**inputs, output_hidden_states=True).hidden_states
    mask = inputs["attention_mask"].float()[..., None]
    return torch.cat(
        [(state.float() * mask).sum(1) / mask.sum(1) for state in (states[-1], states[len(states) // 2])], 1
    )


class Reader:
    """An encoder with its trained head."""

    def __init__(self, tokenizer: Any, encoder: Any, head: Top, max_tokens: int, trained_on: Sequence[str]) -> None:
        self.tokenizer, self.encoder, self.head = tokenizer, encoder.eval(), head.cpu().eval()
        self.max_tokens, self.trained_on = max_tokens, trained_on

    @torch.no_grad()
    def logits(self, batch: pa.Table) -> np.ndarray:
        rows = tokenise(self.tokenizer, batch["text"].to_pylist(), self.max_tokens)
        features = in_batches(partial(pooled, self.encoder), rows, self.encoder.device)
        return self.head(torch.from_numpy(features), torch.from_numpy(language_numbers(batch, self.trained_on))).numpy()


class AccurateModel(RegisterModel):
    kind = "register-accurate"

    def __init__(self, fast: FastModel, reader: Reader, blend: Blend, rule: Rule) -> None:
        super().__init__(rule, fast.languages)
        self.fast, self.reader, self.blend = fast, reader, blend

    def estimate(self, batch: pa.Table) -> np.ndarray:
        return self.blend(
            np.concatenate([self.fast.scorer.evidence(batch), self.reader.logits(batch)[:, None]], axis=1)
        )

    def write(self, folder: Path) -> Mapping[str, Any]:
        self.fast.save(folder / "fast")
        keep(folder / "encoder", self.reader.tokenizer, self.reader.encoder)
        save_file(self.reader.head.state_dict(), folder / _HEAD)
        reader = {"max_tokens": self.reader.max_tokens, "trained_on": self.reader.trained_on}
        return {"rule": asdict(self.rule), **reader, "blend": asdict(self.blend)}

    @classmethod
    def read(cls, folder: Path, manifest: Mapping[str, Any], device: str) -> Self:
        rule, trained_on = Rule(**manifest["rule"]), manifest["trained_on"]
        encoder = load_encoder(folder / "encoder", fast_dtype(device)).to(device)
        head = Top(pooled_width(encoder.config), len(rule.classes), len(trained_on))
        head.load_state_dict(load_file(folder / _HEAD))
        reader = Reader(load_tokenizer(folder / "encoder"), encoder, head, manifest["max_tokens"], trained_on)
        return cls(FastModel.load(folder / "fast"), reader, Blend(**manifest["blend"]), rule)
