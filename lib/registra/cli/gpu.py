"""Command: check-gpu."""

import time

import click

from registra.cli.app import app
from registra.errors import RegistraError


@app.command("check-gpu")
@click.option("--device", default="auto", help="`cuda:N` checks one GPU, and `cpu` tries the check itself without one.")
@click.option("--small", is_flag=True, help="Use a tiny transformer and few texts, whose speeds mean nothing.")
def check_gpu(device: str, small: bool) -> None:
    """Compare all that runs on a GPU with the CPU, and time it.

    The transformer has RobBERT's shape and random weights, so this needs no download, and no Spark.
    """
    last = time.perf_counter()
    import torch

    from registra.learning.devices import choose_devices, fast_dtype
    from registra.pipelines.gpu_check.absent import unused_packages_optional

    devices = choose_devices(device)
    if devices == ["cpu"] and device != "cpu":
        raise RegistraError("there is no GPU here that torch can use, so nothing was checked")
    with unused_packages_optional():
        from registra.pipelines.gpu_check.checks import run_checks
        from registra.pipelines.gpu_check.material import ROBBERT, SMALL
    card = "CPU" if device == "cpu" else torch.cuda.get_device_name(devices[0])
    click.echo(f"{card} in {fast_dtype(devices[0])} against the CPU in {fast_dtype('cpu')}; torch {torch.__version__}")
    failed = []
    for outcome in run_checks(devices, SMALL if small else ROBBERT):
        seconds, last = time.perf_counter() - last, time.perf_counter()
        click.echo(f"{'ok' if outcome.passed else 'FAILED':6} {outcome.name:26} {seconds:5.1f} s  {outcome.detail}")
        failed += [] if outcome.passed else [outcome.name]
    if failed:
        raise RegistraError(f"these checks failed: {'; '.join(failed)}")
