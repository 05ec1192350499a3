"""Training the network of Lecorvé et al., with the mends that its authors list as open."""

import io
import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import nn

from registra.errors import RegistraError
from registra.formality.inputs import ADDED
from registra.formality.network import Network, feature_matrix
from registra.formality.options import FormalityOptions
from registra.learning import launcher
from registra.learning.job import Job
from registra.learning.task import UNDETERMINED

# Strong, since a few hundred labelled texts are soon learned by heart.
_WEIGHT_DECAY = 2.0
# On a tiny pool, twenty epochs are twenty steps, which learn nothing.
_LEAST_STEPS = 200
# A dev set without mistakes would push the temperature to zero and the threshold to one.
_TEMPERATURES = np.geomspace(0.5, 4, 43)
_THRESHOLDS = np.arange(61) / 100


def fit(train: pa.Table, dev: pa.Table, seed: int, *, options: FormalityOptions) -> Network:
    """Learn `label` from the float32 columns. Rows labelled `undetermined` teach the network to doubt."""
    unread = {"weight", *(ADDED if options.inputs == "paper" else ())}
    reads = tuple(field.name for field in train.schema if field.type == pa.float32() and field.name not in unread)
    classes = tuple(sorted(set(train["label"].to_pylist()) - {UNDETERMINED}))
    if len(classes) < 2:
        raise RegistraError(f"training needs texts with two labels or more, and has only {list(classes)}")

    features, targets = _tensors(train, reads, classes)
    weights = _balanced(torch.tensor(train["weight"].to_numpy(), dtype=torch.float32), targets, options.class_balance)
    steps = options.epochs * math.ceil(train.num_rows / options.batch_size)
    steps = max(steps, options.seed_steps if train["given"].to_numpy().all() else _LEAST_STEPS)

    threads = torch.get_num_threads()
    # On so small a network more threads are slower, and would make the weights depend on the machine.
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            job = PerceptronJob(features, targets, weights, steps, options, seed)
            module = launcher.train(job, train, report=lambda metrics, step: None).network
    finally:
        torch.set_num_threads(threads)

    if options.calibrate and dev.num_rows:
        _calibrate(module, *_tensors(dev, reads, classes))
    network = Network(_export(module, features[:2]), classes, reads, options.undetermined_below or 0.0)
    if options.undetermined_below is None and dev.num_rows:
        return replace(network, undetermined_below=choose_threshold(network, dev))
    return network


class Perceptron(nn.Module):
    """Figure 2 of the paper, on standardised features. It returns logits."""

    def __init__(self, features: torch.Tensor, classes: int, options: FormalityOptions) -> None:
        super().__init__()
        self.mean = features.mean(dim=0)
        spread = features.std(dim=0)
        # A feature that never varied in training must not sway the answer when it does.
        self.scale = torch.where(spread > 1e-9, 1 / spread, 0)
        self.temperature = 1.0
        first, second = options.hidden
        self.layers = nn.Sequential(
            nn.Dropout(options.dropout),
            nn.Linear(features.shape[1], first),
            nn.LeakyReLU(0.1),
            nn.Dropout(options.dropout),
            nn.Linear(first, second),
            nn.Tanh(),
            nn.Linear(second, classes),
        )

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        # Clipped, so that one rare word in a short text does not count as a hundred.
        return self.layers(((features - self.mean) * self.scale).clamp(-4, 4)) / self.temperature


@dataclass
class PerceptronJob(Job):
    """To the launcher all its steps are one epoch, since nothing is measured between the passes over the rows."""

    features: torch.Tensor
    targets: torch.Tensor
    weights: torch.Tensor
    steps: int
    options: FormalityOptions
    seed: int
    epochs: int = 1

    def describe(self) -> Mapping[str, Any]:
        return self.options.model_dump(mode="json")

    def network(self) -> Perceptron:
        return Perceptron(self.features, self.targets.shape[1], self.options)

    def optimizer(self, network: Perceptron) -> torch.optim.Optimizer:
        rate = self.options.learning_rate
        if self.options.optimizer == "rmsprop":
            # Keras's constants, which the paper used.
            return torch.optim.RMSprop(network.parameters(), rate, alpha=0.9, eps=1e-7)
        return torch.optim.AdamW(network.parameters(), rate, weight_decay=_WEIGHT_DECAY, fused=True)

    def learning_rate_factor(self, progress: float) -> float:
        return 1 - progress if self.options.optimizer == "adamw" else 1

    def batches(self, prepared: pa.Table, random: np.random.Generator) -> list[torch.Tensor]:
        batches: list[torch.Tensor] = []
        while len(batches) < self.steps:
            batches += torch.from_numpy(random.permutation(len(prepared))).split(self.options.batch_size)
        return batches[: self.steps]

    def loss(self, network: Perceptron, prepared: pa.Table, batch: torch.Tensor, device: str) -> torch.Tensor:
        logits, targets = network(self.features[batch]), self.targets[batch]
        if self.options.loss == "mae":
            losses = (logits.softmax(dim=1) - targets).abs().mean(dim=1)
        else:
            losses = nn.functional.cross_entropy(logits, targets, reduction="none")
        return (losses * self.weights[batch]).mean()


def choose_threshold(network: Network, dev: pa.Table) -> float:
    """The highest confidence under which answering `undetermined` gives the best accuracy on dev."""
    probabilities, labels = network.probabilities(dev), dev["label"].to_numpy()
    right = np.array(network.classes)[probabilities.argmax(axis=1)] == labels
    answers = probabilities.max(axis=1) >= _THRESHOLDS[:, None]
    scores = np.where(answers, right, labels == UNDETERMINED).sum(axis=1)
    return float(_THRESHOLDS[scores == scores.max()].max())


def _tensors(table: pa.Table, reads: tuple[str, ...], classes: tuple[str, ...]) -> tuple[torch.Tensor, torch.Tensor]:
    targets = (table["label"].to_numpy()[:, None] == np.array(classes)).astype(np.float32)
    targets[~targets.any(axis=1)] = 1 / len(classes)
    # Copied into torch's own memory: a sum's last digit can depend on how its input is aligned.
    return torch.tensor(feature_matrix(table, reads)), torch.tensor(targets)


def _balanced(weights: torch.Tensor, targets: torch.Tensor, balance: float) -> torch.Tensor:
    """In NumPy's plain sums, which unlike a matrix product do not depend on the number of threads."""
    of_rows, shares = weights.numpy(), targets.numpy()
    of_classes = (of_rows[:, None] * shares).sum(axis=0) ** -balance
    balanced = of_rows * (shares * of_classes).sum(axis=1)
    return torch.tensor(balanced / balanced.mean())


@torch.no_grad()
def _calibrate(module: Perceptron, features: torch.Tensor, targets: torch.Tensor) -> None:
    logits = module(features)
    module.temperature = min(
        _TEMPERATURES.tolist(), key=lambda t: nn.functional.cross_entropy(logits / t, targets).item()
    )


def _export(module: Perceptron, example: torch.Tensor) -> bytes:
    graph = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter takes milliseconds; its successor takes seconds, in every round.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            nn.Sequential(module, nn.Softmax(dim=1)).eval(),
            (example,),
            graph,  # type: ignore[arg-type]
            input_names=["features"],
            dynamic_axes={"features": {0: "rows"}},
            dynamo=False,
        )
    return graph.getvalue()
