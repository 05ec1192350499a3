"""Where torch computes, and in what precision. Imports torch: keep it off the path of the shipped models."""

import logging
import re
import warnings
from functools import cache
from typing import NamedTuple

import torch

from registra.errors import UsageError

log = logging.getLogger(__name__)

# cuDNN's attention builds a plan for each new shape, which outlasts many steps, and batches of texts seldom repeat one.
torch.backends.cuda.enable_cudnn_sdp(False)


class _Survey(NamedTuple):
    usable: list[str]
    obstacle: str | None
    """Why a GPU that is there cannot be used."""


def choose_device(name: str = "auto") -> torch.device:
    """The first of `choose_devices`."""
    return torch.device(choose_devices(name)[0])


def choose_devices(name: str = "auto") -> list[str]:
    """For `auto` or `cuda`, every GPU that torch can use; `auto` falls back on the CPU. Or `cpu`, or one `cuda:N`."""
    name = name.strip().lower()
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise UsageError(f"unknown device {name!r}: use auto, cpu, cuda or cuda:N")
    if name == "cpu":
        return ["cpu"]
    usable, obstacle = _survey()
    if chosen := [gpu for gpu in usable if name in ("auto", "cuda", gpu)]:
        return chosen
    if name != "auto":
        cause = obstacle or f"torch sees {len(usable) or 'no'} GPU(s) here"
        raise UsageError(f"device {name} was asked for, but {cause}: use cpu or auto")
    if obstacle:
        _warn_once(f"using the CPU, since {obstacle}")
    return ["cpu"]


@cache
def _survey() -> _Survey:
    """`device_count` asks the driver, which also counts the cards that this build of torch cannot use."""
    with warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        if not torch.cuda.is_available():
            if not complaints and not torch.cuda.device_count():
                return _Survey([], None)
            cause = re.split(r"\.\s|\n", str(complaints[0].message))[0] if complaints else "CUDA does not start"
            return _Survey([], f"torch {torch.__version__} cannot use the GPU ({cause})")
        built = torch.cuda.get_arch_list()
        usable, obstacle = [], None
        for number in range(torch.cuda.device_count()):
            major, minor = torch.cuda.get_device_capability(number)
            if torch.version.hip or any(_runs_on(architecture, major, minor) for architecture in built):
                usable.append(f"cuda:{number}")
            else:
                card = f"the GPU {torch.cuda.get_device_name(number)} (sm_{major}{minor})"
                obstacle = f"torch {torch.__version__} is built for {', '.join(built)} and not for {card}"
        return _Survey(usable, obstacle)


def _runs_on(architecture: str, major: int, minor: int) -> bool:
    """Machine code (sm_80) runs on the later cards of its generation, and PTX (compute_80) on all later cards."""
    kind, _, number = architecture.rstrip("af").partition("_")
    built_for = divmod(int(number), 10)
    return built_for <= (major, minor) and (kind == "compute" or built_for[0] == major)


@cache
def _warn_once(message: str) -> None:
    log.warning(message)


def fast_dtype(device: torch.device | str) -> torch.dtype:
    """bf16 where the hardware computes in it; elsewhere it is emulated, and slower than float32."""
    if torch.device(device).type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


def autocast(device: torch.device | str) -> torch.autocast:
    """The context for a forward pass over float32 weights: mixed precision where that is faster."""
    return torch.autocast(torch.device(device).type, torch.bfloat16, enabled=fast_dtype(device) == torch.bfloat16)
