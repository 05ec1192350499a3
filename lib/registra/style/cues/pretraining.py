"""Training the shipped encoder on its lessons."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import nn

from registra.errors import RegistraError
from registra.learning.reading import Reading
from registra.style.cues.encoder import CueEncoder, Habits
from registra.style.cues.finding import FIRST_SUBWORD, Bag, Cues, commonest_cues
from registra.style.cues.lessons import Lesson, Lessons
from registra.style.cues.network import CueBag
from registra.style.cues.wording import WORDS, Wording
from registra.style.edits import Pair
from registra.style.losses import edit_loss, in_batch_loss
from registra.style.network import StyleNetwork

DIMENSIONS = 64
SHAPES, SUBWORDS = 4000, 250
"""The cues: so many shapes, and so many subwords of each language."""
STEPS, _RATE = 3000, 0.006
_SUBWORD_PACE = 0.2
_PAGES_COUNTED = 500

Bagged = list[list[tuple[Bag, Bag]]]
"""A lesson's pairs, by language."""


class _TiedBag(CueBag):
    """A subword's vector is mostly a projection of the reading's, so what one language teaches holds for the others."""

    def __init__(self, cues: Cues) -> None:
        super().__init__(0.1 * torch.randn(len(cues.keys), DIMENSIONS))
        is_subword = (cues.keys >= FIRST_SUBWORD)[:, None]
        read = torch.from_numpy(cues.reading.table[(cues.keys - FIRST_SUBWORD).clip(min=0)] * is_subword).float()
        self.read = read / (read.square().sum() / is_subword.sum()).sqrt()
        self.pace = torch.from_numpy(np.where(is_subword, _SUBWORD_PACE, 1)).float()
        self.projection = nn.Parameter(0.2 * torch.randn(read.shape[1], DIMENSIONS))

    def vectors(self, cues: torch.Tensor) -> torch.Tensor:
        return super().vectors(cues) * self.pace[cues] + self.read[cues] @ self.projection


def pretrain(lessons: Lessons, reading: Reading, seed: int) -> CueEncoder:
    commonest = [_subwords(reading, pairs[:_PAGES_COUNTED], SUBWORDS) for pairs in lessons.pages.languages]
    if min(map(len, commonest)) < WORDS:
        raise RegistraError(f"the pages of some language share fewer than {WORDS} subwords: give more of them, or none")
    others = [_subwords(reading, pairs, SUBWORDS) for lesson in lessons.wordy for pairs in lesson.languages]
    sample = _texts(pair for lesson in lessons.all for pairs in lesson.languages for pair in pairs[::12])
    cues = Cues(reading, np.unique(np.concatenate([commonest_cues(reading, sample, SHAPES, 0), *commonest, *others])))
    bagged = {lesson: [_bagged(cues, pairs) for pairs in lesson.languages] for lesson in lessons.all}
    pages = [[bag for pair in pairs for bag in pair] for pairs in bagged[lessons.pages]]
    return CueEncoder(cues, _fit(cues, bagged, seed), Wording.fit(cues, [keys[:WORDS] for keys in commonest], pages))


def _fit(cues: Cues, bagged: dict[Lesson, Bagged], seed: int) -> Habits:
    torch.manual_seed(seed)
    random, network = np.random.default_rng(seed), StyleNetwork(bag := _TiedBag(cues))
    optimizer = torch.optim.AdamW(network.parameters(), _RATE, weight_decay=0.01, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, STEPS)
    for _ in range(STEPS):
        parts = list(_draw(bagged, random))
        vectors = network([row for part in parts for row in part]).split([len(part) for part in parts])
        optimizer.zero_grad()
        torch.stack([_loss(*each) for each in zip(bagged, vectors, strict=True)]).sum().backward()
        optimizer.step()
        schedule.step()
    return bag.habits()


def _draw(bagged: dict[Lesson, Bagged], random: np.random.Generator) -> Iterator[list[Bag]]:
    """For each lesson, the first texts of some pairs and then the second. They share a language, which is no clue."""
    place = random.random()
    for lesson, languages in bagged.items():
        pairs = languages[int(place * len(languages))]
        chosen = random.choice(len(pairs), min(lesson.batch, len(pairs)), replace=False)
        yield [pairs[pair][side] for side in (0, 1) for pair in chosen]


def _loss(lesson: Lesson, vectors: torch.Tensor) -> torch.Tensor:
    if lesson.are_twins:
        return lesson.weight * edit_loss(vectors.view(1, 2, -1, DIMENSIONS))
    texts = torch.arange(len(vectors))
    return lesson.weight * in_batch_loss(vectors, texts % (len(texts) // 2), texts)


def _subwords(reading: Reading, pairs: Sequence[Pair], count: int) -> np.ndarray:
    return commonest_cues(reading, _texts(pairs), 0, count)


def _bagged(cues: Cues, pairs: Sequence[Pair]) -> list[tuple[Bag, Bag]]:
    bags = cues.bags(_texts(pairs))
    return list(zip(bags[::2], bags[1::2], strict=True))


def _texts(pairs: Iterable[Pair]) -> list[str]:
    return [text for pair in pairs for text in pair]
