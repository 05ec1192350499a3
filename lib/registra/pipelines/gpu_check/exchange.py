"""Workers that average their gradients, each in a process of its own."""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch

from registra.learning.group import Group
from registra.learning.rendezvous import Place, backend_for, free_port, join, leave

_HOST = "127.0.0.1"


def gradient_of(rank: int) -> np.ndarray:
    return np.random.default_rng(rank).standard_normal(100_000, np.float32)


def averaged(devices: Sequence[str]) -> np.ndarray:
    """The gradient that the first worker ends with. That worker is this process."""
    port = free_port(_HOST)
    with ProcessPoolExecutor(len(devices), multiprocessing.get_context("spawn")) as pool:
        others = [pool.submit(_work, rank, devices, port) for rank in range(1, len(devices))]
        own = _work(0, devices, port)
        for other in others:
            other.result()
    return own


def _work(rank: int, devices: Sequence[str], port: int) -> np.ndarray:
    group = Group(rank, len(devices), devices[rank])
    join(Place(rank, group.size, group.device, _HOST, port, backend_for(devices)), on_loopback=True)
    try:
        gradient = torch.from_numpy(gradient_of(rank)).to(group.device)
        weight = torch.zeros_like(gradient)
        weight.grad = gradient
        [ones] = group.gather(1)
        group.average_gradients([weight], int(sum(ones)))
        return weight.grad.cpu().numpy()
    finally:
        leave()
