"""Make-believe GPUs: what torch reports about a machine, with nothing to compute on."""

import warnings

import pytest


@pytest.fixture
def cards(monkeypatch):
    """cards(capability, ...) gives the machine those GPUs, and torch the architectures of its CUDA 13 build."""
    import torch

    from registra.learning import devices

    def install(*capabilities, built="sm_75 sm_80 sm_86 sm_90 sm_100 sm_120", complaint=None, free_gib=()):
        def is_available():
            if complaint:
                warnings.warn(complaint, stacklevel=1)
            return bool(capabilities) and not complaint

        answers = {
            "is_available": is_available,
            "device_count": lambda: len(capabilities),
            "get_arch_list": built.split,
            "get_device_capability": capabilities.__getitem__,
            "get_device_name": lambda number: f"Card {number}",
            "mem_get_info": lambda device: (free_gib[torch.device(device).index] << 30, 80 << 30),
        }
        for name, answer in answers.items():
            monkeypatch.setattr(torch.cuda, name, answer)
        devices._survey.cache_clear()
        devices._warn_once.cache_clear()

    yield install
    devices._survey.cache_clear()
