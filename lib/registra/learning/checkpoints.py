"""The state of a training run in one safetensors file, on a disk or in an object store."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, field

import fsspec
import safetensors.torch
import torch

from registra.errors import RegistraError

Tensors = dict[str, torch.Tensor]


@dataclass
class Progress:
    epoch: int = 0
    """The number of whole epochs done."""
    batch: int = 0
    """The batches done in the current epoch."""
    steps: int = 0
    metrics: dict[str, float] = field(default_factory=dict)
    """The evaluation of the weights that are kept."""


@dataclass
class Checkpoint:
    progress: Progress
    weights: Tensors
    best: Tensors
    optimizer: dict[int, Tensors]

    def write(self, path: str) -> None:
        parts = {"weights": self.weights, "best": self.best} | {str(n): state for n, state in self.optimizer.items()}
        tensors = {
            f"{part}/{name}": torch.as_tensor(tensor).cpu().contiguous()
            for part, named in parts.items()
            for name, tensor in named.items()
        }
        tensors["progress/json"] = torch.tensor(list(json.dumps(asdict(self.progress)).encode()), dtype=torch.uint8)
        store, target = fsspec.url_to_fs(path)
        try:
            store.makedirs(target.rpartition("/")[0], exist_ok=True)
            # Renamed into place, so that a crash while writing leaves the previous checkpoint whole.
            store.pipe_file(f"{target}.partial", safetensors.torch.save(tensors))
            store.mv(f"{target}.partial", target)
        except OSError as error:
            raise RegistraError(f"cannot write the checkpoint {path}: {error}; set training.checkpoints") from error


def read_checkpoint(path: str) -> Checkpoint | None:
    store, target = fsspec.url_to_fs(path, use_listings_cache=False)
    if not store.exists(target):
        return None
    parts: dict[str, Tensors] = defaultdict(dict)
    try:
        for key, tensor in safetensors.torch.load(store.cat_file(target)).items():
            part, _, name = key.partition("/")
            parts[part][name] = tensor
        progress = Progress(**json.loads(parts["progress"]["json"].numpy().tobytes()))
    except (safetensors.SafetensorError, KeyError) as error:
        raise RegistraError(f"the checkpoint {path} is damaged: delete it to train from the start") from error
    optimizer = {int(part): state for part, state in parts.items() if part.isdigit()}
    return Checkpoint(progress, parts["weights"], parts["best"], optimizer)


def discard_checkpoint(path: str) -> None:
    store, target = fsspec.url_to_fs(path)
    if store.exists(target):
        store.rm_file(target)


def learned_weights(network: torch.nn.Module) -> Tensors:
    """A copy of all that training can change."""
    frozen = {name for name, weight in network.named_parameters(remove_duplicate=False) if not weight.requires_grad}
    return {name: tensor.to("cpu", copy=True) for name, tensor in network.state_dict().items() if name not in frozen}
