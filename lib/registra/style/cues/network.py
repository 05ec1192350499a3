"""The cue encoder in torch, for training."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from registra.style.cues.encoder import Habits
from registra.style.cues.finding import unpacked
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
        bag = cls(torch.from_numpy(habits.table * habits.steps[:, None]))
        bag.hidden.load_state_dict({"weight": torch.tensor(habits.hidden.T), "bias": torch.tensor(habits.hidden_bias)})
        bag.output.load_state_dict({"weight": torch.tensor(habits.output.T)})
        return bag

    def vectors(self, cues: torch.Tensor) -> torch.Tensor:
        return functional.embedding(cues, self.weight)

    def forward(self, rows: Rows) -> torch.Tensor:
        """A batch has few distinct cues, and a dense product over those trains faster than a sparse one."""
        cues, weights = unpacked(np.concatenate(rows))
        is_present = np.bincount(cues) > 0
        dense = np.zeros((len(rows), is_present.sum()), np.float32)
        dense[np.repeat(np.arange(len(rows)), [len(row) for row in rows]), is_present.cumsum()[cues] - 1] = weights
        present, counts = (torch.from_numpy(each).to(self.weight.device) for each in (is_present.nonzero()[0], dense))
        summed = functional.normalize(counts @ self.vectors(present))
        return summed + self.output(self.hidden(summed).relu())

    def habits(self) -> Habits:
        table = self.vectors(torch.arange(len(self.weight), device=self.weight.device))
        steps = table.abs().amax(1).clamp(min=1e-12) / 127
        rounded = (table / steps[:, None]).round().to(torch.int8)
        parts = (rounded, steps, self.hidden.weight.T, self.hidden.bias, self.output.weight.T)
        return Habits(*(part.detach().cpu().numpy().copy() for part in parts))
