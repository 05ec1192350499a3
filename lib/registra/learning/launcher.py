"""The one training loop: in this process, or as one worker of a data-parallel group."""

import hashlib
import json
import logging
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from registra.errors import RegistraError
from registra.learning.checkpoints import (
    Checkpoint,
    Progress,
    Tensors,
    discard_checkpoint,
    learned_weights,
    read_checkpoint,
)
from registra.learning.group import Group
from registra.learning.job import Job
from registra.learning.options import TrainingOptions

log = logging.getLogger(__name__)

Report = Callable[[Mapping[str, float], int], None]
"""Receives metrics and the step that they belong to."""


@dataclass(frozen=True)
class Trained:
    network: Any
    """What `Job.network` built, trained, in evaluation mode."""
    metrics: Mapping[str, float]
    steps: int
    finished: bool
    """False if the time budget ran out first."""


def log_metrics(metrics: Mapping[str, float], step: int) -> None:
    log.info("step %d: %s", step, ", ".join(f"{name} {value:.4g}" for name, value in metrics.items()))


def train(
    job: Job, rows: pa.Table, options: TrainingOptions | None = None, report: Report = log_metrics, device: str = "cpu"
) -> Trained:
    """Train in this process. With `options.checkpoints`, an unfinished run of the same job on the same rows resumes."""
    loop = Loop(job, rows, options or TrainingOptions(), report, Group(device=device))
    loop.run()
    if loop.path and loop.progress.epoch < job.epochs:
        loop.save()
    return _conclude(job, loop.network, loop.best, loop.progress, loop.path)


def collect(job: Job, path: str) -> Trained:
    """The result of a group of workers, from their last checkpoint."""
    checkpoint = read_checkpoint(path)
    if checkpoint is None:
        raise RegistraError(f"the workers wrote {path}, which is not here: set training.checkpoints to shared storage")
    return _conclude(job, _build(job), checkpoint.best or checkpoint.weights, checkpoint.progress, path)


def digest(rows: pa.Table) -> str:
    """A hash of the values, however they are chunked."""
    hashed = hashlib.sha256()
    for batch in rows.to_batches(max_chunksize=1024):
        for row in batch.to_pylist():
            hashed.update(repr(row).encode())
    return hashed.hexdigest()[:12]


def _build(job: Job) -> torch.nn.Module:
    torch.manual_seed(job.seed)
    return job.network()


def _conclude(job: Job, network: torch.nn.Module, weights: Tensors, progress: Progress, path: str | None) -> Trained:
    network.load_state_dict(weights, strict=False)
    finished = progress.epoch == job.epochs
    if not finished:
        sequel = "the same command goes on from there" if path else "no checkpoint is kept"
        log.warning("training.minutes ran out in epoch %d of %d: %s", progress.epoch + 1, job.epochs, sequel)
    elif path:
        discard_checkpoint(path)
    return Trained(network.eval(), progress.metrics, progress.steps, finished)


class Loop:
    """One worker's part. Every worker holds the same weights; the first evaluates, reports and saves."""

    def __init__(self, job: Job, rows: pa.Table, options: TrainingOptions, report: Report, group: Group) -> None:
        self.job, self.options, self.report, self.group = job, options, report, group
        self.prepared = job.prepare(rows)
        self.network = _build(job).to(group.device)
        self.weights = [weight for weight in self.network.parameters() if weight.requires_grad]
        self.optimizer = job.optimizer(self.network)
        self.rates = [settings["lr"] for settings in self.optimizer.param_groups]
        self.progress = Progress()
        self.best: Tensors = {}
        self.losses: list[float] = []
        self.path = self._checkpoint_path(rows) if options.checkpoints else None
        self._resume()
        self.started = self.saved = time.monotonic()

    def run(self) -> None:
        in_time = True
        while in_time and self.progress.epoch < self.job.epochs:
            in_time = self._epoch()
            if self.group.rank == 0:
                self._evaluate()

    def save(self) -> None:
        if self.path and self.group.rank == 0:
            state = self.optimizer.state_dict()["state"]
            Checkpoint(self.progress, learned_weights(self.network), self.best, state).write(self.path)
        self.saved = time.monotonic()

    def _checkpoint_path(self, rows: pa.Table) -> str:
        # 48 bits of each shard's hash fit a float exactly.
        [shards] = self.group.gather(float(int(digest(rows), 16)))
        job = self.job
        identity = json.dumps([type(job).__name__, job.describe(), job.epochs, job.seed, shards], sort_keys=True)
        name = hashlib.sha256(identity.encode()).hexdigest()[:16]
        return f"{str(self.options.checkpoints).rstrip('/')}/{name}.safetensors"

    def _resume(self) -> None:
        if self.path and (checkpoint := read_checkpoint(self.path)):
            self.progress, self.best = checkpoint.progress, checkpoint.best
            self.network.load_state_dict(checkpoint.weights, strict=False)
            self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": checkpoint.optimizer})
            if self.group.rank == 0:
                self.report({"resumed_at_step": self.progress.steps}, self.progress.steps)
        [steps] = self.group.gather(self.progress.steps)
        if len(set(steps)) > 1:
            raise RegistraError(f"not every worker can read {self.path}: set training.checkpoints to shared storage")

    def _epoch(self) -> bool:
        """Train to the end of the epoch, or of the time budget, and say whether time is left."""
        progress = self.progress
        batches = self.job.batches(
            self.prepared, np.random.default_rng([self.job.seed, progress.epoch, self.group.rank])
        )
        [counts] = self.group.gather(len(batches))
        length = int(max(counts))
        if length == 0:
            raise RegistraError("there is nothing to train on: the rows give no batch")
        self.network.train()
        in_time = True
        while in_time and progress.batch < length:
            if self.path and time.monotonic() - self.saved >= self.options.checkpoint_seconds:
                self.save()
            self._schedule((progress.epoch + (progress.batch + 0.5) / length) / self.job.epochs)
            loss = self._backward(batches[progress.batch]) if progress.batch < len(batches) else 0.0
            losses, elapsed = self.group.gather(loss, time.monotonic() - self.started)
            contributors = sum(progress.batch < count for count in counts)
            self._update(sum(losses) / contributors, contributors)
            in_time = max(elapsed) < 60 * (self.options.minutes or math.inf)
        if progress.batch == length:
            progress.epoch, progress.batch = progress.epoch + 1, 0
        return in_time

    def _schedule(self, progress: float) -> None:
        for settings, rate in zip(self.optimizer.param_groups, self.rates, strict=True):
            settings["lr"] = rate * self.job.learning_rate_factor(progress)

    def _backward(self, batch: Any) -> float:
        # Dropout follows from the step, so that a resumed run equals an unbroken one.
        seed = hash((self.job.seed, self.progress.steps, self.group.rank)) % 2**32
        torch.default_generator.manual_seed(seed)
        if self.group.device.startswith("cuda"):
            torch.cuda.manual_seed_all(seed)
        loss = self.job.loss(self.network, self.prepared, batch, self.group.device)
        loss.backward()
        return loss.item()

    def _update(self, loss: float, contributors: int) -> None:
        if not math.isfinite(loss):
            raise RegistraError(f"the loss is {loss} at step {self.progress.steps + 1}: lower the learning rate")
        self.group.average_gradients(self.weights, contributors)
        if self.job.max_gradient_norm:
            torch.nn.utils.clip_grad_norm_(self.weights, self.job.max_gradient_norm)
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.progress.batch += 1
        self.progress.steps += 1
        if self.group.rank == 0:
            self.losses.append(loss)
            if self.progress.steps % self.options.report_steps == 0:
                self.report(self._mean_loss(), self.progress.steps)

    def _mean_loss(self) -> dict[str, float]:
        losses, self.losses = self.losses, []
        return {"loss": fmean(losses)} if losses else {}

    def _evaluate(self) -> None:
        with torch.no_grad():
            found = self.job.evaluate(self.network.eval(), self.group.device)
        metrics = {name: float(value) for name, value in found.items()}
        self.report({"epoch": self.progress.epoch, **self._mean_loss(), **metrics}, self.progress.steps)
        goal = self.job.best_by
        if goal is None:
            self.progress.metrics = metrics
        elif not self.best or metrics[goal] > self.progress.metrics[goal]:
            self.progress.metrics, self.best = metrics, learned_weights(self.network)
