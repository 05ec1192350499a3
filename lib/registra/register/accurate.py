"""The accurate tier: a transformer encoder's reading of a text's opening, weighed together with the fast model's."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
from safetensors.torch import load_file, save_file

from registra.learning.batching import pad
from registra.learning.devices import fast_dtype
from registra.learning.hub import LENGTH_STEP, in_batches, keep, load_encoder, load_tokenizer
from registra.register.decision import RegisterModel, Rule
from registra.register.fast import Blends, FastModel, Scorer, language_numbers
from registra.register.head import Top

_HEAD = "head.safetensors"
_MOST_CHARACTERS_PER_TOKEN = 12


def tokenise(tokenizer: Any, texts: Sequence[str], max_tokens: int) -> list[list[int]]:
    openings = [text[: max_tokens * _MOST_CHARACTERS_PER_TOKEN] for text in texts]
    limit = min(max_tokens, tokenizer.model_max_length)
    return list(tokenizer(openings, truncation=True, max_length=limit - limit % LENGTH_STEP)["input_ids"])


def pooled_width(encoder_config: Any) -> int:
    return int(2 * encoder_config.hidden_size)


def pooled(encoder: Any, rows: Sequence[Sequence[int]]) -> torch.Tensor:
    """Each text's mean state in the top layer and in the one halfway up."""
    padded = pad(rows, encoder.config.pad_token_id or 0, LENGTH_STEP)
    ids, attention = (torch.from_numpy(array).to(encoder.device, torch.long) for array in padded)
    states = encoder(input_ids=ids, attention_mask=attention, output_hidden_states=True).hidden_states
    mask = attention.float()[..., None]
    return torch.cat(
        [(state.float() * mask).sum(1) / mask.sum(1) for state in (states[-1], states[len(states) // 2])], 1
    )


def pooled_in_batches(encoder: Any, rows: Sequence[Sequence[int]]) -> torch.Tensor:
    lengths = [len(row) for row in rows]
    return torch.from_numpy(in_batches(lambda some: pooled(encoder, [rows[n] for n in some]), lengths, encoder.device))


class Reader:
    """An encoder with its trained head."""

    def __init__(self, tokenizer: Any, encoder: Any, head: Top, max_tokens: int, trained_on: Sequence[str]) -> None:
        self.tokenizer, self.encoder, self.head = tokenizer, encoder.eval(), head.cpu().eval()
        self.max_tokens, self.trained_on = max_tokens, trained_on

    @torch.no_grad()
    def logits(self, batch: pa.Table) -> np.ndarray:
        rows = tokenise(self.tokenizer, batch["text"].to_pylist(), self.max_tokens)
        features = pooled_in_batches(self.encoder, rows)
        return self.head(features, torch.from_numpy(language_numbers(batch, self.trained_on))).numpy()

    def evidence(self, scorer: Scorer, batch: pa.Table) -> np.ndarray:
        """What a fast model's parts say, then what the encoder says."""
        return np.concatenate([scorer.evidence(batch), self.logits(batch)[:, None]], axis=1)


class AccurateModel(RegisterModel):
    kind = "register-accurate"

    def __init__(
        self, fast: FastModel, reader: Reader, blends: Blends, rule: Rule, languages: Sequence[str] | None
    ) -> None:
        super().__init__(rule, languages)
        self.fast, self.reader, self.blends = fast, reader, blends

    def estimate(self, batch: pa.Table) -> np.ndarray:
        return self.blends(self.reader.evidence(self.fast.scorer, batch))

    def write(self, folder: Path) -> Mapping[str, Any]:
        self.fast.save(folder / "fast")
        keep(folder / "encoder", self.reader.tokenizer, self.reader.encoder, torch.bfloat16)
        save_file(self.reader.head.state_dict(), folder / _HEAD)
        reader = {"max_tokens": self.reader.max_tokens, "trained_on": self.reader.trained_on}
        return {"rule": asdict(self.rule), "languages": self.languages, **reader, **self.blends.write()}

    @classmethod
    def read(cls, folder: Path, manifest: Mapping[str, Any], device: str) -> Self:
        rule, trained_on = Rule(**manifest["rule"]), manifest["trained_on"]
        encoder = load_encoder(folder / "encoder", fast_dtype(device)).to(device)
        head = Top(pooled_width(encoder.config), len(rule.classes), len(trained_on))
        head.load_state_dict(load_file(folder / _HEAD))
        reader = Reader(load_tokenizer(folder / "encoder"), encoder, head, manifest["max_tokens"], trained_on)
        fast = FastModel.load(folder / "fast")
        languages = manifest.get("languages", fast.languages)  # Model format 1 read those of its fast part.
        return cls(fast, reader, Blends.read(manifest), rule, languages)
