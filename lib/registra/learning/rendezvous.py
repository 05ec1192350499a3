"""How the workers of a data-parallel run find each other. Spark's own workers use this too, and import no torch."""

import os
import socket
from collections.abc import Sequence
from typing import NamedTuple


class Place(NamedTuple):
    """One worker's place in its group."""

    rank: int
    size: int
    device: str
    host: str
    port: int
    """Where the first worker listens."""
    backend: str


def backend_for(devices: Sequence[str]) -> str:
    """NCCL is the faster, but it refuses two workers on one GPU. gloo takes their tensors through main memory."""
    return "gloo" if "cpu" in devices or len(set(devices)) < len(devices) else "nccl"


def free_port(host: str) -> int:
    with socket.create_server((host, 0)) as server:
        return int(server.getsockname()[1])


def join(place: Place, on_loopback: bool) -> None:
    """Wait for the other workers."""
    import torch
    from torch import distributed

    if on_loopback:
        for library in ("GLOO", "NCCL"):
            os.environ.setdefault(f"{library}_SOCKET_IFNAME", socket.if_indextoname(1))
    if place.device != "cpu":
        torch.cuda.set_device(place.device)
    # Left to itself, torch listens on every interface.
    listener = socket.create_server((place.host, place.port)).detach() if place.rank == 0 else None
    store = distributed.TCPStore(place.host, place.port, place.size, place.rank == 0, master_listen_fd=listener)
    distributed.init_process_group(place.backend, store=store, rank=place.rank, world_size=place.size)


def leave() -> None:
    from torch import distributed

    # A gloo worker that exits while another is still at work can abort.
    distributed.barrier()
    distributed.destroy_process_group()
