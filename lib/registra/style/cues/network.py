"""The cue encoder in torch, for training."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from registra.style.cues.encoder import Habits
from registra.style.cues.finding import Found
from registra.style.network import Rows, TokenBag

HIDDEN = 256


class CueBag(TokenBag):
    """Its rows are bags of cues."""

    def __init__(self, table: torch.Tensor) -> None:
        super().__init__(table)
        self.hidden, self.output = nn.Linear(self.dimensions, HIDDEN), nn.Linear(HIDDEN, self.dimensions, bias=False)
        nn.init.zeros_(self.output.weight)

    @classmethod
    def of(cls, habits: Habits) -> "CueBag":
        bag = cls(torch.from_numpy(habits.float_table()))
        bag.hidden.load_state_dict({"weight": torch.tensor(habits.hidden.T), "bias": torch.tensor(habits.hidden_bias)})
        bag.output.load_state_dict({"weight": torch.tensor(habits.output.T)})
        return bag

    def vectors(self, cues: torch.Tensor) -> torch.Tensor:
        return functional.embedding(cues, self.weight)

    def forward(self, rows: Rows) -> torch.Tensor:
        """A batch has few distinct cues, and a dense product over those trains faster than a sparse one."""
        found = Found.of(rows)
        is_present = np.bincount(found.cues) > 0
        dense = np.zeros((len(rows), is_present.sum()), np.float32)
        dense[found.texts, is_present.cumsum()[found.cues] - 1] = found.weights
        present, counts = (torch.from_numpy(each).to(self.weight.device) for each in (is_present.nonzero()[0], dense))
        summed = functional.normalize(counts @ self.vectors(present))
        return summed + self.output(self.hidden(summed).relu())

    def habits(self) -> Habits:
        table = self.vectors(torch.arange(len(self.weight), device=self.weight.device))
        steps = table.abs().amax(1).clamp(min=1e-12) / 127
        rounded = (table / steps[:, None]).round().to(torch.int8)
        parts = (rounded, steps, self.hidden.weight.T, self.hidden.bias, self.output.weight.T)
        return Habits(*(part.detach().cpu().numpy().copy() for part in parts))
