"""The workers of a data-parallel run. A process on its own is a group of one."""

import os
import socket
from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.distributed as distributed


@dataclass(frozen=True)
class Group:
    rank: int = 0
    size: int = 1
    device: str = "cpu"

    def join(self, host: str, port: int, backend: str, on_loopback: bool) -> None:
        """Wait for the other workers. `host` and `port` are the first one's."""
        if on_loopback:
            for library in ("GLOO", "NCCL"):
                os.environ.setdefault(f"{library}_SOCKET_IFNAME", socket.if_indextoname(1))
        if self.device != "cpu":
            torch.cuda.set_device(self.device)
        # Left to itself, torch listens on every interface.
        listener = socket.create_server((host, port)).detach() if self.rank == 0 else None
        store = distributed.TCPStore(host, port, self.size, is_master=self.rank == 0, master_listen_fd=listener)
        distributed.init_process_group(backend, store=store, rank=self.rank, world_size=self.size)

    def leave(self) -> None:
        # A gloo worker that exits while another is still at work can abort.
        distributed.barrier()
        distributed.destroy_process_group()

    def gather(self, *numbers: float) -> list[list[float]]:
        """For each number, its value on every worker."""
        if self.size == 1:
            return [[number] for number in numbers]
        table = torch.zeros(len(numbers), self.size, dtype=torch.float64)
        table[:, self.rank] = torch.tensor(numbers, dtype=torch.float64)
        table = table.to(self.device)
        distributed.all_reduce(table)
        return table.tolist()

    def average_gradients(self, weights: Sequence[torch.Tensor], contributors: int) -> None:
        """One exchange a step. Unlike DistributedDataParallel it allows uneven shards and several forward passes."""
        if self.size == 1:
            return
        gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in weights]
        flat = torch.cat([gradient.flatten() for gradient in gradients])
        distributed.all_reduce(flat)
        flat /= contributors
        for weight, gradient in zip(weights, flat.split([weight.numel() for weight in weights]), strict=True):
            weight.grad = gradient.view_as(weight).to(weight.dtype)


def backend_for(devices: Sequence[str]) -> str:
    """NCCL is the faster, but it refuses two workers on one GPU. gloo takes their tensors through main memory."""
    return "gloo" if "cpu" in devices or len(set(devices)) < len(devices) else "nccl"


def free_port(host: str) -> int:
    with socket.create_server((host, 0)) as server:
        return int(server.getsockname()[1])
