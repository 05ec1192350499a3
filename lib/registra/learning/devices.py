"""Where torch computes, and in what precision. Imports torch: keep it off the path of the shipped models."""

import torch

from registra.errors import UsageError


def choose_device(name: str = "auto") -> torch.device:
    """`cpu`, `cuda`, `cuda:N`, or `auto` for the current GPU if there is one."""
    name = name.strip().lower()
    gpus = torch.cuda.device_count()
    if name == "cpu" or (name == "auto" and not gpus):
        return torch.device("cpu")
    kind, _, number = name.partition(":")
    if name != "auto" and (kind != "cuda" or not (number.isdecimal() or name == kind)):
        raise UsageError(f"unknown device {name!r}: use auto, cpu, cuda or cuda:N")
    if int(number or 0) >= gpus:
        raise UsageError(f"device {name} was asked for, but torch sees {gpus or 'no'} GPU(s) here: use cpu or auto")
    return torch.device("cuda", int(number) if number else torch.cuda.current_device())


def fast_dtype(device: torch.device | str) -> torch.dtype:
    """bf16 where the hardware computes in it; elsewhere it is emulated, and slower than float32."""
    if torch.device(device).type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


def autocast(device: torch.device | str) -> torch.autocast:
    """The context for a forward pass over float32 weights: mixed precision where that is faster."""
    return torch.autocast(torch.device(device).type, torch.bfloat16, enabled=fast_dtype(device) == torch.bfloat16)
