"""Commands that need neither Spark nor a lake: extract, label."""

from typing import TYPE_CHECKING

import click

from registra.cli.app import ANY_MODEL, BUILT_IN_NAMES, app, fail_on, print_json, with_settings
from registra.cli.startup import keep_arrow_from_importing_pandas

if TYPE_CHECKING:
    from registra.settings import Settings


@app.command()
@click.argument("patterns", metavar="FILE...", nargs=-1, required=True)
@with_settings
def extract(settings: "Settings", patterns: tuple[str, ...]) -> None:
    """Print each page's url, title, text and comments as JSON."""
    keep_arrow_from_importing_pandas()
    from registra.pipelines.corpus.files import Files, extract_pages

    files = Files(patterns, settings)
    for page in extract_pages(files):
        print_json(page)
    fail_on(files.unreadable)


@app.command()
@click.argument("patterns", metavar="FILE...", nargs=-1, required=True)
@click.option("--task", metavar="NAME", required=True, help=f"{BUILT_IN_NAMES}, language, or a task of your own.")
@click.option("--model", help=f"{ANY_MODEL}.  [default: current]")
@click.option("--explain", is_flag=True, help="Add what drove each label, where the model can tell.")
@with_settings
def label(settings: "Settings", patterns: tuple[str, ...], task: str, model: str | None, explain: bool) -> None:
    """Print a label for each row or page as JSON, in order."""
    keep_arrow_from_importing_pandas()
    from registra.pipelines.corpus.files import Files, label_rows

    files = Files(patterns, settings)
    for line in label_rows(files, task, model, explain):
        print_json(line)
    fail_on(files.unreadable)
