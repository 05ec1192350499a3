"""The top of both trained tiers, from a text's features to its logits, and what their training shares."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import torch
from torch import nn

from registra.learning.job import Job
from registra.learning.launcher import Trained
from registra.register.examples import Examples
from registra.register.scheme import PARENT

Launch = Callable[[Job, pa.Table], Trained]
_HIDDEN, _DROPOUTS = 384, (0.35, 0.3)
_EPOCHS, _RATE, _DECAY = 20, 3e-3, 0.3
# Adam moves every weight about as far, and a bias has farther to go.
LANGUAGE_BIAS_SCALE = 5
_STEPS_PER_EPOCH = 36


class Top(nn.Module):
    """Each training language has its own bias, so that the rest need not learn which registers it is rich in."""

    def __init__(self, features: int, classes: int, languages: int, dropouts: tuple[float, float] = _DROPOUTS) -> None:
        super().__init__()
        self.drop_features, self.drop_hidden = map(nn.Dropout, dropouts)
        self.standardise = nn.BatchNorm1d(features, affine=False)
        self.hidden, self.output = nn.Linear(features, _HIDDEN), nn.Linear(_HIDDEN, classes)
        self.language_bias = nn.Embedding(languages + 1, classes, padding_idx=0)
        nn.init.zeros_(self.language_bias.weight)
        nn.init.constant_(self.output.bias, -2.5)

    def forward(self, features: torch.Tensor, languages: torch.Tensor) -> torch.Tensor:
        self.standardise.train(self.training and len(features) > 1)
        hidden = self.hidden(self.drop_features(self.standardise(features))).relu()
        logits = self.output(self.drop_hidden(hidden))
        return logits + LANGUAGE_BIAS_SCALE * self.language_bias(languages)


class Prepared(NamedTuple):
    inputs: Any
    languages: torch.Tensor
    targets: np.ndarray
    chances: np.ndarray

    def drawn(self, random: np.random.Generator) -> np.ndarray:
        """The rows that take part in one epoch, shuffled."""
        return random.permutation(np.flatnonzero(random.random(len(self.chances)) < self.chances))


class HeadJob(Job):
    """Its rows hold `tokens`, `language` as a number, `chance`, and `targets`, which are negative if unknown."""

    def __init__(self, examples: Examples, width: int, seed: int) -> None:
        self.classes, self.languages = examples.classes, examples.trained_on
        self.width, self.seed, self.epochs = width, seed, _EPOCHS

    def rows(self, examples: Examples, tokens: Sequence[Any]) -> pa.Table:
        targets = np.where(examples.counted(examples.known()), examples.targets, -1)
        return pa.table(
            {
                "tokens": pa.array(tokens, pa.list_(pa.int32())),
                "language": examples.language_numbers,
                "chance": examples.chances(),
                "targets": pa.array(list(targets), pa.list_(pa.float32())),
            }
        )

    @abstractmethod
    def inputs(self, tokens: Sequence[np.ndarray]) -> Any:
        """What `features` draws on, worked out once for a worker's texts."""

    def features(self, network: Any, inputs: Any, batch: np.ndarray, device: str) -> torch.Tensor:
        return inputs[batch].to(device)

    def network(self) -> nn.ModuleDict:
        return nn.ModuleDict({"head": Top(self.width, len(self.classes), len(self.languages))})

    def optimizer(self, network: Any) -> torch.optim.Optimizer:
        return torch.optim.AdamW(network.head.parameters(), _RATE, weight_decay=_DECAY, fused=True)

    def prepare(self, rows: pa.Table) -> Prepared:
        inputs = self.inputs(list(rows["tokens"].to_numpy()))
        languages, targets = torch.tensor(rows["language"].to_numpy()), np.stack(rows["targets"].to_numpy())
        return Prepared(inputs, languages, targets, rows["chance"].to_numpy())

    def batches(self, prepared: Prepared, random: np.random.Generator) -> Sequence[np.ndarray]:
        rows = prepared.drawn(random)
        size = np.clip(len(rows) // _STEPS_PER_EPOCH, 16, 256)
        return np.array_split(rows, -(-len(rows) // size))

    def learning_rate_factor(self, progress: float) -> float:
        return min(progress / 0.03, 1 - progress)

    def loss(self, network: Any, prepared: Prepared, batch: np.ndarray, device: str) -> torch.Tensor:
        return self.label_loss(network, self.features(network, prepared.inputs, batch, device), prepared, batch)

    def label_loss(self, network: Any, features: torch.Tensor, prepared: Prepared, batch: np.ndarray) -> torch.Tensor:
        logits, targets = network.head(features, prepared.languages[batch].to(features.device)), prepared.targets[batch]
        weights = (targets >= 0) * np.array([0.5 if code in PARENT else 1 for code in self.classes])
        wanted, counted = (torch.tensor(part).to(logits) for part in (targets.clip(0), weights))
        return nn.functional.binary_cross_entropy_with_logits(logits, wanted, counted)
