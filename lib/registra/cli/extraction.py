"""Commands: train and measure the main-text extractor."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from registra.cli.app import evaluate, print_json, train, with_settings

if TYPE_CHECKING:
    from registra.settings import Settings

_pages = click.argument("patterns", metavar="PAGES...", nargs=-1, required=True)
_gold = click.option(
    "--gold",
    metavar="FILE",
    multiple=True,
    required=True,
    help="A table with each page's `url`, and its `text` or the snippets it must be `with` and `without`.",
)


@train.command("extractor")
@_pages
@_gold
@click.option("--output", type=click.Path(file_okay=False, path_type=Path), required=True, help="The model's folder.")
@with_settings
def train_command(settings: "Settings", patterns: tuple[str, ...], gold: tuple[str, ...], output: Path) -> None:
    """Train the main-text extractor on WARC or HTML files. Use it with --set extraction.model=FOLDER."""
    from registra.learning.model import check_model_folder
    from registra.pipelines.extractor import read_examples, train_extractor

    check_model_folder(output, [*patterns, *gold])
    print_json(train_extractor(read_examples(patterns, gold, settings), output, settings))


@evaluate.command("extractor")
@_pages
@_gold
@click.option(
    "--hold-out",
    type=click.Choice(["sites", "sources"], case_sensitive=False),
    help="Train on these pages, and score each with a model that never saw its site, or its gold file.",
)
@with_settings
def evaluate_command(
    settings: "Settings", patterns: tuple[str, ...], gold: tuple[str, ...], hold_out: str | None
) -> None:
    """Print the extractor's precision, recall and F1 for each gold file and page type, as JSON lines."""
    from registra.pipelines.extractor import evaluate_extractor, read_examples

    for row in evaluate_extractor(read_examples(patterns, gold, settings), hold_out, settings):
        print_json(row)
