"""Command: train quality."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from registra.cli.app import print_json, train, with_settings

if TYPE_CHECKING:
    from registra.settings import Settings


@train.command("quality")
@click.argument("inspected", metavar="FILE")
@click.option("--web", metavar="FILE", required=True, help="Unlabelled web text in many languages: text, language.")
@click.option("--output", metavar="DIR", type=Path, required=True, help="Where to write the model.")
@with_settings
def train_quality(settings: "Settings", inspected: str, web: str, output: Path) -> None:
    """Train the quality model on a table with `text`, `language` and `unnatural`, without Spark."""
    from registra.quality import training

    print_json(training.train_quality(inspected, web, output, settings.seed))
