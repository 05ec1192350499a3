"""The table of checks, and how each is judged."""

import logging
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from registra.pipelines.gpu_check import exchange, scoring, training
from registra.pipelines.gpu_check.material import Material, Size

log = logging.getLogger(__name__)

# The largest differences that rounding explains. Wrong numbers differ by about 1.
FLOAT32, BF16 = 0.01, 0.25
_COMPARED_TEXTS = 12


class Measured(NamedTuple):
    expected: np.ndarray
    found: np.ndarray
    speed: str = ""

    def difference(self) -> float:
        """Answers for texts are judged by how far the texts lie apart, since all may share a large part."""
        signal = self.expected - self.expected.mean(axis=0)
        return float(np.linalg.norm(self.found - self.expected) / np.linalg.norm(signal))


@dataclass(frozen=True)
class Outcome:
    name: str
    passed: bool
    detail: str


def _scores(build: Callable[..., scoring.Scorer], material: Material, devices: list[str]) -> Measured:
    few, many = material.texts[:_COMPARED_TEXTS], material.texts[: len(material.texts) // 12]
    score = build(material, devices[0])
    expected, found = build(material, "cpu")(few), score(few)
    started = time.perf_counter()
    count = len(score(many))
    return Measured(expected, found, f"{count / (time.perf_counter() - started):,.0f} texts/s")


def _trains(build: Callable[..., training.Lesson], material: Material, devices: list[str]) -> Measured:
    short = build(material, material.texts[:_COMPARED_TEXTS])
    expected, found = (training.first_gradient(short, device) for device in ("cpu", devices[0]))
    rate = training.steps_a_second(build(material, material.texts), devices[0])
    return Measured(expected, found, f"{rate:.1f} steps/s")


def _resumes(material: Material, devices: list[str]) -> Measured:
    """Against an unbroken run on the same device, with dropout. One layer keeps the checkpoint small."""
    lesson = training.style_by_triplet(material, material.texts[:96], layers=1)
    unbroken, resumed = (training.weight_change(lesson, devices[0], interrupted) for interrupted in (False, True))
    return Measured(unbroken, resumed)


def _exchanges(material: Material, devices: list[str], shared: bool) -> Measured:
    workers = [devices[0]] * 2 if shared else devices
    return Measured(np.mean([exchange.gradient_of(n) for n in range(len(workers))], axis=0), exchange.averaged(workers))


CHECKS: dict[str, tuple[Callable[[Material, list[str]], Measured], float]] = {
    "style transformer": (partial(_scores, scoring.style), BF16),
    "style transformer, exact": (partial(_scores, partial(scoring.style, exact=True)), FLOAT32),
    "style from scratch": (partial(_scores, scoring.scratch_style), FLOAT32),
    "hub classifier": (partial(_scores, scoring.hub_classifier), FLOAT32),
    "ready register classifier": (partial(_scores, scoring.ready_register), BF16),
    "register encoder": (partial(_scores, scoring.register_encoder), BF16),
    "derived word vectors": (partial(_scores, scoring.derived_vectors), BF16),
    "register CNN": (partial(_scores, scoring.cnn), FLOAT32),
    "train style, in-batch": (partial(_trains, training.style_by_author), BF16),
    "train style, triplets": (partial(_trains, training.style_by_triplet), FLOAT32),
    "train style from scratch": (partial(_trains, partial(training.style_by_author, scratch=True)), FLOAT32),
    "train register encoder": (partial(_trains, training.register_tuning), BF16),
    "train register CNN": (partial(_trains, training.cnn), BF16),
    "resume from a checkpoint": (_resumes, FLOAT32),
    "two workers on one device": (partial(_exchanges, shared=True), FLOAT32),
    "a worker on each device": (partial(_exchanges, shared=False), FLOAT32),
}


def run_checks(devices: list[str], size: Size) -> Iterator[Outcome]:
    """Models run on the first of `devices`. A check that fails does not stop the rest."""
    with tempfile.TemporaryDirectory(prefix="registra-check-") as folder:
        material = Material.make(Path(folder), size)
        for name, (check, limit) in CHECKS.items():
            try:
                measured = check(material, devices)
                difference = measured.difference()
            except Exception as error:
                log.exception("%s failed", name)
                yield Outcome(name, False, f"{type(error).__name__}: {error}".splitlines()[0])
            else:
                detail = f"differs by {difference:.5f} (limit {limit:.2f})  {measured.speed}"
                yield Outcome(name, difference <= limit, detail.rstrip())
