import subprocess
import sys

import pytest
import torch

from registra.learning.checkpoints import Checkpoint
from registra.pipelines.gpu_check import checks
from registra.pipelines.gpu_check.absent import UNUSED
from registra.style.encoder import StyleEncoder

ON_THE_CPU = ["check-gpu", "--device", "cpu", "--small"]


def failures(output):
    verdicts = [line[:33].strip() for line in output.splitlines()[1:]]
    assert len(verdicts) == len(checks.CHECKS)
    return [verdict.removeprefix("FAILED ") for verdict in verdicts if not verdict.startswith("ok")]


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_without_a_gpu_nothing_passes(registra):
    done = registra("check-gpu")
    assert (done.status, done.out) == (1, "")
    assert "no GPU here" in done.err


def test_wrong_numbers_and_a_crash_fail_their_own_checks_and_no_other(registra, monkeypatch):
    encode, write, exact_calls = StyleEncoder.encode, Checkpoint.write, []

    def out_of_order_after_the_first(self, texts, exact=False):
        exact_calls.append(exact)
        return encode(self, texts[::-1] if exact and sum(exact_calls) > 1 else texts, exact)

    def out_of_memory(devices):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(StyleEncoder, "encode", out_of_order_after_the_first)
    monkeypatch.setattr(
        Checkpoint, "write", lambda self, path: write(Checkpoint(self.progress, self.weights, self.best, {}), path)
    )
    monkeypatch.setattr(checks.exchange, "averaged", out_of_memory)
    done = registra(*ON_THE_CPU)
    assert done.status == 1
    assert failures(done.out) == [
        "style transformer, exact",
        "resume from a checkpoint",
        "two workers on one device",
        "a worker on each device",
    ]
    assert "OutOfMemoryError: CUDA out of memory" in done.out


@pytest.mark.long
def test_every_check_passes_without_spark_or_the_packages_that_read_files():
    absent = [*UNUSED, "pyspark", "mlflow", "deltalake", "duckdb", "fasttext", "sentence_transformers"]
    script = f"import sys; sys.modules.update(dict.fromkeys({absent})); import registra.__main__"
    done = subprocess.run([sys.executable, "-c", script, *ON_THE_CPU], capture_output=True, text=True, check=False)
    assert (done.returncode, failures(done.stdout)) == (0, []), done.stderr
