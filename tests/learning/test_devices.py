import pytest

from registra.errors import UsageError
from registra.learning import devices
from registra.learning.devices import choose_device, choose_devices

OLD_DRIVER = "CUDA initialization: The NVIDIA driver on your system is too old (found version 12040). Please update it."


@pytest.fixture
def said(monkeypatch):
    lines = []
    monkeypatch.setattr(devices.log, "warning", lines.append)
    return lines


def test_without_a_gpu_auto_is_the_cpu_in_silence(cards, said):
    cards()
    assert (choose_devices(), said) == (["cpu"], [])


@pytest.mark.parametrize(
    ("capability", "machine", "cause"),
    [
        ((8, 6), {"complaint": OLD_DRIVER}, "too old (found version 12040))"),
        ((7, 0), {}, "not for the GPU Card 0 (sm_70)"),
        ((12, 0), {"built": "sm_80 sm_90a"}, "not for the GPU Card 0 (sm_120)"),
    ],
)
def test_a_gpu_that_torch_cannot_use_is_passed_over_with_one_line_and_refused_by_name(
    cards, said, capability, machine, cause
):
    cards(capability, **machine)
    assert [str(choose_device()) for _ in range(2)] == ["cpu", "cpu"]
    [line] = said
    assert line.startswith("using the CPU") and line.endswith(cause)
    with pytest.raises(UsageError) as refusal:
        choose_device("cuda")
    assert cause in str(refusal.value)


@pytest.mark.parametrize(("capability", "built"), [((8, 9), "sm_75 sm_86"), ((12, 0), "sm_90 compute_90")])
def test_a_later_card_runs_its_generations_code_and_any_earlier_ptx(cards, capability, built):
    cards(capability, built=built)
    assert str(choose_device()) == "cuda:0"


def test_an_old_card_beside_new_ones_is_left_out(cards):
    cards((6, 1), (8, 6), (9, 0))
    assert choose_devices() == ["cuda:1", "cuda:2"]
    assert (choose_devices("CUDA:2"), choose_devices("cpu")) == (["cuda:2"], ["cpu"])


@pytest.mark.parametrize(("name", "message"), [("cuda:1", "torch sees 1 GPU"), ("tpu", "unknown")])
def test_a_device_that_is_not_there_is_refused(cards, name, message):
    cards((9, 0))
    with pytest.raises(UsageError, match=message):
        choose_device(name)
