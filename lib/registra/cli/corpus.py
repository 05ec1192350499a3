"""The command that builds a corpus: run."""

from typing import TYPE_CHECKING

import click

from registra.cli.app import app, fail_on, print_json, with_settings

if TYPE_CHECKING:
    from registra.settings import Settings


@app.command()
@click.argument("inputs", metavar="[INPUT]...", nargs=-1)
@click.option("--seed", metavar="FILE", help="Self-train a formality model from these labelled French texts.")
@with_settings
def run(settings: "Settings", inputs: tuple[str, ...], seed: str | None) -> None:
    """Ingest, segment and label whatever is new.

    An INPUT is a file, folder, glob, Delta table or object-store URI. With none, it labels what the lake
    already holds. The summary is one line of JSON.
    """
    from registra.pipelines import run as pipeline
    from registra.pipelines.job import open_job

    with open_job("run", settings, existing=not inputs) as job:
        unreadable = pipeline.run(job, inputs, seed)
        print_json(job.summary() | {"unreadable": unreadable})
        fail_on(unreadable)
