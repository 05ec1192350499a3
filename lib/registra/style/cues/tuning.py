"""The shipped encoder as the start of one that learns from a lake's authors."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np

from registra.shipped import SHIPPED
from registra.style.cues.encoder import CueEncoder
from registra.style.cues.finding import Bag, Cues, commonest_cues
from registra.style.cues.network import CueBag
from registra.style.network import StyleNetwork
from registra.style.options import FROM_SHIPPED

_SHAPES, _SUBWORDS = 4000, 4000
_TEXTS_COUNTED, _CHUNK = 30_000, 4096


class ShippedStart:
    """It gains the cues that are common in the authors' texts, which at first count for nothing.

    Only the habits learn. The wording stays as it ships."""

    is_bag = True

    def __init__(self, texts: list[str]) -> None:
        shipped = CueEncoder.load(SHIPPED / CueEncoder.task)
        reading, known, habits = shipped.cues.reading, shipped.cues.keys, shipped.habits
        sample = [text[:2000] for text in Random(0).sample(texts, min(len(texts), _TEXTS_COUNTED))]
        new = np.setdiff1d(commonest_cues(reading, sample, _SHAPES, _SUBWORDS), known)
        grown = {"table": np.pad(habits.table, ((0, len(new)), (0, 0))), "steps": np.pad(habits.steps, (0, len(new)))}
        self.encoder = CueEncoder(Cues(reading, np.append(known, new)), habits._replace(**grown), shipped.wording)

    def __repr__(self) -> str:
        return FROM_SHIPPED

    def rows(self, texts: Sequence[str]) -> list[Bag]:
        chunks = (texts[start : start + _CHUNK] for start in range(0, len(texts), _CHUNK))
        return [bag for chunk in chunks for bag in self.encoder.cues.bags(chunk)]

    def network(self) -> StyleNetwork:
        return StyleNetwork(CueBag.of(self.encoder.habits))

    def untuned(self, seed: int, device: str) -> CueEncoder:
        return self.encoder

    def tuned(self, network: StyleNetwork, device: str) -> CueEncoder:
        assert isinstance(network.trunk, CueBag)
        return replace(self.encoder, habits=network.trunk.habits())
