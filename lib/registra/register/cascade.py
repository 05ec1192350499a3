"""The fast model for every text, and an accurate one for those that leave it in doubt."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np
import pyarrow as pa

from registra.errors import UsageError
from registra.learning.model import Prediction, read_manifest
from registra.register import REGISTER
from registra.register.decision import RegisterModel
from registra.register.fast import FastModel


class Cascade(RegisterModel):
    kind = "register-cascade"

    def __init__(self, fast: FastModel, accurate: RegisterModel, share: float) -> None:
        """`share` of the fast model's held-out texts would have gone to the accurate one."""
        if fast.classes != accurate.classes:
            differing = ", ".join(sorted(set(fast.classes) ^ set(accurate.classes)))
            raise UsageError(f"only one of the cascade's two models knows {differing}: train both on the same labels")
        super().__init__(fast.rule, accurate.languages)
        self.fast, self.accurate, self.share = fast, accurate, share

    def estimate(self, batch: pa.Table) -> np.ndarray:
        probabilities = self.fast.probabilities(batch)
        if (unsure := self.unsure(probabilities, self.share)).any():
            probabilities[unsure] = self.accurate.probabilities(batch.filter(unsure))
        return probabilities

    def classify(self, batch: pa.Table) -> list[Prediction]:
        """Each text is decided by the thresholds of the model that scored it."""
        sent = self.unsure(self.fast.probabilities(batch), self.share) | ~self.can_read(batch)
        fast, accurate = iter(self.fast.classify(batch.filter(~sent))), iter(self.accurate.classify(batch.filter(sent)))
        return [next(accurate if is_sent else fast) for is_sent in sent]

    def unsure(self, probabilities: np.ndarray, share: float) -> np.ndarray:
        """The limit is fixed, so a text's route does not depend on its batch. An unread text is unsure too."""
        doubts = self.fast.doubts
        limit = np.interp(1 - share, np.linspace(0, 1, len(doubts)), [-1, *doubts[1:-1], len(self.classes)])
        return ~(self.rule.doubt(probabilities) <= limit)

    def at_shares(self, batch: pa.Table, shares: Sequence[float]) -> list[tuple[np.ndarray, list[Prediction]]]:
        """For each share, which texts are sent on and the answers. The accurate model runs once."""
        probabilities = self.fast.probabilities(batch)
        answers = list(zip(self.fast.classify(batch), self.accurate.classify(batch), strict=True))
        routes = [self.unsure(probabilities, share) | ~self.can_read(batch) for share in shares]
        return [(sent, [both[int(on)] for both, on in zip(answers, sent, strict=True)]) for sent in routes]

    def write(self, folder: Path) -> Mapping[str, Any]:
        self.fast.save(folder / "fast")
        self.accurate.save(folder / "accurate")
        return {"share": self.share}

    @classmethod
    def read(cls, folder: Path, manifest: Mapping[str, Any], device: str) -> Self:
        accurate_class = resolve_name(REGISTER.kinds[read_manifest(folder / "accurate")["kind"]])
        accurate = accurate_class.load(folder / "accurate", device)
        return cls(FastModel.load(folder / "fast"), accurate, manifest["share"])
