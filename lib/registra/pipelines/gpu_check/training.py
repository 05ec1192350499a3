"""Each kind of job that trains on a device, and what the launcher makes of it there."""

import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from registra.learning.group import Group
from registra.learning.hub import load_tokenizer
from registra.learning.job import Job
from registra.learning.launcher import Loop
from registra.learning.options import TrainingOptions
from registra.pipelines.gpu_check.material import Material
from registra.pipelines.gpu_check.scoring import TransformerStart, in_dutch, scratch_start, word_vectors
from registra.register import accurate
from registra.register.accurate_training import TuningJob
from registra.register.cnn.model import Cnn, CnnJob, encode
from registra.register.cnn.options import CnnOptions
from registra.register.corpora import CORPUS
from registra.register.examples import Examples
from registra.register.options import RegisterOptions
from registra.register.scheme import MAIN
from registra.style.options import StyleOptions, TripletOptions
from registra.style.training import AuthorJob, TripletJob, by_author

Lesson = tuple[Job, pa.Table]
_EVERY_STEP = TrainingOptions(report_steps=1)
_WARM_UP_STEPS, _TIMED_STEPS = 2, 8


def style_by_author(material: Material, texts: list[str], scratch: bool = False) -> Lesson:
    options = StyleOptions()
    start = scratch_start(material) if scratch else TransformerStart(material.folder, options, [], [])
    numbers = np.arange(len(texts))
    rows = in_dutch(texts).append_column("author", [numbers // 4]).append_column("thread_id", [numbers.astype(str)])
    return AuthorJob(start, options, 0, [(texts[0], texts[1], texts[2])], TripletOptions()), by_author(rows)


def style_by_triplet(material: Material, texts: list[str], layers: int | None = None) -> Lesson:
    options, count = StyleOptions(layers=layers, epochs=1), min(len(texts) // 3, 200)
    start = TransformerStart(material.folder, options, [], [])
    rows = pa.table({role: texts[place::3][:count] for place, role in enumerate(("anchor", "match", "mismatch"))})
    return TripletJob(start, options, 0, [(texts[0], texts[1], texts[2])], "triplet", 0.5), rows


def register_tuning(material: Material, texts: list[str]) -> Lesson:
    texts = texts[:2000]
    rows = [{"text": text, "language": "nl", "labels": [MAIN[row % len(MAIN)]]} for row, text in enumerate(texts)]
    examples = Examples.labelled(pa.Table.from_pylist(rows, CORPUS))
    job = TuningJob(examples, RegisterOptions(encoder=material.folder, tuned_layers=2), 0)
    return job, job.rows(examples, accurate.tokenise(load_tokenizer(material.folder), texts, 256))


def cnn(material: Material, texts: list[str]) -> Lesson:
    vectors, options, texts = word_vectors(material), CnnOptions(), texts[:500]
    rows = encode(in_dutch(texts).append_column("label", [np.arange(len(texts)) % len(Cnn.classes)]), vectors, options)
    return CnnJob(vectors.matrix, rows[:0], options, 0), rows


class _EnoughError(Exception):
    """Ends a run from inside the launcher."""


class _NoDropout(TorchFunctionMode):
    """A GPU draws other random numbers than a CPU."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is functional.dropout:
            return args[0]
        if func is functional.scaled_dot_product_attention:
            kwargs = (kwargs or {}) | {"dropout_p": 0.0}
        return func(*args, **kwargs or {})


def first_gradient(lesson: Lesson, device: str) -> np.ndarray:
    def stop(*_: object) -> None:
        raise _EnoughError

    loop = Loop(*lesson, _EVERY_STEP, lambda metrics, step: None, Group(device=device))
    loop.optimizer.register_step_pre_hook(stop)
    with suppress(_EnoughError), _NoDropout():
        loop.run()
    return _sample(weight.grad for weight in loop.weights if weight.grad is not None)


def steps_a_second(lesson: Lesson, device: str) -> float:
    """Each step reads its loss, and so waits for the device."""
    ends: dict[int, float] = {}

    def report(metrics: Mapping[str, float], step: int) -> None:
        ends.setdefault(step, time.perf_counter())
        if step == _WARM_UP_STEPS + _TIMED_STEPS:
            raise _EnoughError

    with suppress(_EnoughError):
        Loop(*lesson, _EVERY_STEP, report, Group(device=device)).run()
    return (max(ends) - _WARM_UP_STEPS) / (ends[max(ends)] - ends[_WARM_UP_STEPS])


def weight_change(lesson: Lesson, device: str, interrupted: bool) -> np.ndarray:
    """What a whole run adds to the weights. An interrupted one goes on from a checkpoint of its first step."""

    def loop(**options: Any) -> Loop:
        return Loop(*lesson, TrainingOptions(**options), lambda metrics, step: None, Group(device=device))

    with tempfile.TemporaryDirectory(prefix="registra-checkpoints-") as folder:
        run = loop(checkpoints=folder, minutes=1e-9) if interrupted else loop()
        before = _sample(run.weights)
        run.run()
        if interrupted:
            run.save()
            run = loop(checkpoints=folder)
            if not run.progress.steps:
                raise RuntimeError("the checkpoint was not found")
            run.run()
    return _sample(run.weights) - before


def _sample(tensors: Iterable[torch.Tensor]) -> np.ndarray:
    """Some thousands of numbers from each."""
    parts = [tensor.detach().flatten()[:: tensor.numel() // 5000 | 1] for tensor in tensors]
    return torch.cat(parts).float().cpu().numpy()
