"""The `tag` command."""

from typing import TYPE_CHECKING

import click

from registra.cli.app import BUILT_IN_NAMES, app, fail_on, print_json, with_settings

if TYPE_CHECKING:
    from registra.settings import Settings


@app.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("--output", "-o", metavar="TABLE", required=True, help="The folder or URI of the Delta table to write.")
@click.option(
    "--task", "tasks", metavar="NAME", multiple=True, help=f"Only {BUILT_IN_NAMES}, style, language or yours."
)
@with_settings
def tag(settings: "Settings", inputs: tuple[str, ...], output: str, tasks: tuple[str, ...]) -> None:
    """Label a table that you have, into a narrow Delta table beside it.

    An INPUT is a Delta table, or Parquet, JSON Lines or CSV files. The same command goes on after a kill, and later
    labels only new files. It needs no lake; with --lake, it uses that lake's current models.
    """
    from registra.pipelines import tag as pipeline
    from registra.section import comma_separated

    summary = pipeline.tag(inputs, output, comma_separated(",".join(tasks)), settings)
    print_json(summary)
    fail_on(summary["unreadable"])
