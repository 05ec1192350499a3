"""Commands: train formality, evaluate formality."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from registra.cli.app import evaluate, model_option, print_json, train, with_settings

if TYPE_CHECKING:
    from registra.settings import Settings


@train.command("formality")
@click.option("--seed", metavar="FILE", required=True, help="Labelled texts: text, label, and perhaps id and split.")
@click.option("--pool", metavar="FILE", required=True, help="Pages to cut passages from and self-train on: id, text.")
@click.option("--passages", metavar="FILE", type=Path, help="Labels of passages of the pool.  [default: the shipped]")
@click.option("--output", metavar="DIR", type=Path, required=True, help="Where to write the model.")
@with_settings
def train_formality(settings: "Settings", seed: str, pool: str, passages: Path | None, output: Path) -> None:
    """Rebuild the shipped formality model, without Spark.

    To train on your own seed and corpus, use `registra self-train`.
    """
    from registra.pipelines.papers.formality import train as pipeline

    print_json(pipeline.train_formality(seed, pool, passages, output, settings))


@evaluate.command("formality")
@click.argument("file")
@model_option
@click.option("--split", type=click.Choice(["train", "dev", "test"]), help="Measure on the rows of this split alone.")
@with_settings
def evaluate_formality(settings: "Settings", file: str, model: str, split: str | None) -> None:
    """Measure a formality model on a table with `text` and `label`.

    A text labelled `none` is right only when answered `undetermined`. The `confident_` scores are for a
    confidence of 0.9 and above.
    """
    from registra.pipelines.training.evaluate import evaluate_task

    print_json(evaluate_task("formality", [file], split, model, settings, record=False))
