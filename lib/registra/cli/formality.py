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
@click.option("--scores", metavar="FILE", help="Rated texts in any language: text, language, score, and perhaps set.")
@click.option("--pairs", metavar="FILE", help="Two wordings of a text: formal, informal, language.")
@click.option("--web", metavar="FILE", help="Unlabelled web text in each language to cover: text, language.")
@click.option("--output", metavar="DIR", type=Path, required=True, help="Where to write the model.")
@with_settings
def train_formality(
    settings: "Settings", seed: str, pool: str, passages: Path | None, output: Path, **files: str
) -> None:
    """Rebuild the shipped formality model, without Spark.

    Without --scores, --pairs and --web the model reads French alone. To train on your own seed and corpus, use
    `registra self-train`.
    """
    if any(files.values()) != all(files.values()):
        raise click.UsageError("--scores, --pairs and --web go together")
    from registra.pipelines.papers.formality import train as pipeline

    for_scale = pipeline.ScaleFiles(**files) if all(files.values()) else None
    print_json(pipeline.train_formality(seed, pool, passages, for_scale, output, settings))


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
