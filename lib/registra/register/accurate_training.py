"""Training the accurate tier, over a frozen encoder or with its upper layers tuned."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from registra.learning.batching import token_batches
from registra.learning.devices import autocast, choose_device, fast_dtype
from registra.learning.hub import layers_of, load_config, load_encoder, load_tokenizer
from registra.learning.reading import levelled_languages
from registra.register.accurate import AccurateModel, Reader, pooled, pooled_in_batches, pooled_width, tokenise
from registra.register.embeddings import Embeddings
from registra.register.examples import Examples
from registra.register.fast_training import Fitted, fit_fast
from registra.register.head import HeadJob, Launch, Prepared
from registra.register.options import RegisterOptions
from registra.register.settling import settle

log = logging.getLogger(__name__)

_MAX_TOKENS = 256


class FrozenJob(HeadJob):
    """Each worker passes its texts through the encoder once, and the epochs cost next to nothing."""

    def __init__(self, examples: Examples, options: RegisterOptions, seed: int) -> None:
        super().__init__(examples, pooled_width(load_config(options.encoder)), seed)
        self.options = options

    def describe(self) -> Mapping[str, Any]:
        return {"classes": self.classes, **self.options.model_dump(mode="json", exclude={"device"})}

    def inputs(self, tokens: Sequence[Any]) -> Any:
        device = choose_device(self.options.device)
        encoder = load_encoder(self.options.encoder, fast_dtype(device), self.options.layers).to(device)
        return pooled_in_batches(encoder, tokens)


class TuningJob(FrozenJob):
    max_gradient_norm = 1.0

    def __init__(self, examples: Examples, options: RegisterOptions, seed: int) -> None:
        super().__init__(examples, options, seed)
        self.epochs = options.tuned_epochs

    def network(self) -> nn.ModuleDict:
        encoder = load_encoder(self.options.encoder, torch.float32, self.options.layers).requires_grad_(False)
        layers_of(encoder)[-self.options.tuned_layers :].requires_grad_(True)
        return nn.ModuleDict({**super().network(), "encoder": encoder})

    def optimizer(self, network: Any) -> torch.optim.Optimizer:
        optimizer = super().optimizer(network)
        tuned = [weight for weight in network.encoder.parameters() if weight.requires_grad]
        optimizer.add_param_group({"params": tuned, "lr": self.options.learning_rate, "weight_decay": 0.01})
        return optimizer

    def inputs(self, tokens: Sequence[Any]) -> Any:
        return tokens

    def batches(self, prepared: Prepared, random: np.random.Generator) -> Sequence[Any]:
        rows = prepared.drawn(random)
        lengths, seed = [len(prepared.inputs[row]) for row in rows], int(random.integers(2**31))
        return [rows[batch] for batch in token_batches(lengths, self.options.batch_tokens, seed)]

    def features(self, network: Any, inputs: Any, batch: np.ndarray, device: str) -> torch.Tensor:
        if device == "cpu":  # There, dropout rules out the fused attention, and doubles the time of a step.
            network.encoder.eval()
        with autocast(device):
            return pooled(network.encoder, [inputs[row] for row in batch])


def fit_accurate(
    examples: Examples, embeddings: Embeddings, options: RegisterOptions, seed: int, launch: Launch
) -> Fitted[AccurateModel]:
    training, held_out = examples.split(options.held_out)
    # The costly part comes last, since a job's checkpoint goes when it finishes.
    fast = fit_fast(examples, embeddings, options, seed, launch)
    reader = fit_reader(training, options, seed, launch)
    settled = settle(partial(reader.evidence, fast.trial), [0.2, 0.7, 0.6], training, held_out)
    # An encoder needs no levelling, so it also reads the languages that only the shipped model has texts for.
    languages = list(options.languages) or sorted({*(fast.model.languages or ()), *levelled_languages()})
    return Fitted(AccurateModel(fast.model, reader, settled.blends, settled.rule, languages), fast.trial, settled.f1)


def fit_reader(examples: Examples, options: RegisterOptions, seed: int, launch: Launch) -> Reader:
    device, max_tokens = choose_device(options.device), options.max_tokens or _MAX_TOKENS
    tokenizer = load_tokenizer(options.tokenizer or options.encoder)
    job = (TuningJob if options.tuned_layers else FrozenJob)(examples, options, seed)
    log.info("training over %s on %d texts", options.encoder, len(examples.texts))
    tokens = tokenise(tokenizer, examples.texts["text"].to_pylist(), max_tokens)
    network = launch(job, job.rows(examples, tokens)).network
    encoder = network.encoder if options.tuned_layers else load_encoder(options.encoder, torch.bfloat16, options.layers)
    # Rounded as it will be stored, so that calibration sees the model that is used.
    encoder = encoder.to(torch.bfloat16).to(device, fast_dtype(device))
    return Reader(tokenizer, encoder, network.head, max_tokens, examples.trained_on)
