"""Commands: triplets, stel, train style, evaluate style, evaluate stel, embed, similar."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from registra.cli.app import app, evaluate, job_in_lake, model_option, print_json, train, with_settings
from registra.cli.lake import with_selection
from registra.cli.startup import keep_arrow_from_importing_pandas

if TYPE_CHECKING:
    from registra.pipelines.analysis.selection import Selection
    from registra.settings import Settings


@app.command()
@with_settings
def triplets(settings: "Settings") -> None:
    """Split authors 70/15/15 and build triplets from their texts."""
    from registra.pipelines.style.triplets import Recipe, build_triplets

    with job_in_lake("triplets", settings) as job:
        print_json(build_triplets(job, Recipe(settings.triplets, settings.seed)))


@app.command()
@click.option("--output", metavar="DIR", type=Path, required=True, help="Where to write tasks and review sheets.")
@click.option("--formality", metavar="FILE", help="Sentence pairs: informal, formal.")
@click.option("--simplicity", metavar="FILE", help="Sentence pairs: complex, simple.")
@click.option("--reviewed", metavar="FILE", multiple=True, help="A corrected review sheet, which replaces its task.")
@click.option("--pairs", type=click.IntRange(2), help="Select afresh, this many a task.  [default: 100, once]")
@with_settings
def stel(
    settings: "Settings", output: Path, formality: str, simplicity: str, reviewed: tuple[str, ...], pairs: int | None
) -> None:
    """Build Dutch STEL's tasks, and keep their authors out of training.

    Capitalisation, punctuation and contraction are selected from the lake's Dutch texts and rewritten by rule.
    """
    from registra.pipelines.style.stel import build_stel

    files = {task: path for task, path in {"formality": formality, "simplicity": simplicity}.items() if path}
    with job_in_lake("stel", settings) as job:
        print_json(build_stel(job, output, files, reviewed, pairs))


@train.command("style")
@click.option("--tables", is_flag=True, help="Print Markdown tables in place of JSON.")
@click.option("--web", metavar="FILE", help="Unlabelled web text in many languages: text, language.")
@click.option("--scores", metavar="FILE", help="Texts rated for formality: text, language, score.")
@click.option("--output", metavar="DIR", type=Path, help="Where to write the model that learns from those.")
@with_settings
def train_style(settings: "Settings", tables: bool, web: str | None, scores: str | None, output: Path | None) -> None:
    """Train a style encoder on the lake's authors, and measure it.

    With `--set preset=paper` it trains the thesis's grid. The same command resumes after an interruption.
    With --web, --scores and --output it rebuilds the shipped encoder instead, without Spark or a lake.
    """
    if web and scores and output:
        from registra.pipelines.style.pretrain import pretrain_style

        print_json(pretrain_style(web, scores, output, settings.seed))
        return
    if web or scores or output:
        raise click.UsageError("--web, --scores and --output go together")
    with job_in_lake("train style", settings) as job:
        from registra.pipelines.papers import style as style_train
        from registra.style.tables import thesis_tables

        report = style_train.train_style(job)
    if tables:
        click.echo(thesis_tables(report))
    else:
        print_json(report)


@evaluate.command("style")
@click.argument("files", metavar="[FILE]...", nargs=-1)
@model_option
@with_settings
def evaluate_style(settings: "Settings", files: tuple[str, ...], model: str) -> None:
    """Measure an encoder on the lake's unseen authors and STEL tasks.

    With FILE, on its authorship problems instead, as PAN poses them: known, unknown, same_author.
    """
    from registra.pipelines.style import evaluate as pipeline

    if files:
        print_json(pipeline.evaluate_problems(files, model, settings))
        return
    with job_in_lake("evaluate style", settings) as job:
        print_json(pipeline.evaluate_style(job, model))


@evaluate.command("stel")
@click.argument("files", nargs=-1, required=True)
@model_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of a table.")
@with_settings
def evaluate_stel(settings: "Settings", files: tuple[str, ...], model: str, as_json: bool) -> None:
    """Measure an encoder on files in STEL's format, without Spark."""
    from registra.style.stel import read_tasks, score_tasks
    from registra.style.tables import table

    tasks = read_tasks(files)
    from registra.pipelines.choosing import choose_model, load_here

    encoder = load_here(choose_model(model, "style", settings), settings)
    scores = score_tasks(lambda texts: encoder.encode(texts, exact=True), tasks)
    if as_json:
        print_json(scores)
    else:
        click.echo(table(["task", "STEL", "STEL-or-content"], ([task, *scores[task].values()] for task in scores)))


@app.command()
@model_option
@with_settings
def embed(settings: "Settings", model: str) -> None:
    """Give new documents a style vector, and communities a profile."""
    from registra.pipelines.style import embed as pipeline

    with job_in_lake("embed", settings) as job:
        print_json(pipeline.embed(job, model))


@app.command()
@click.argument("text", metavar="TEXT_OR_DOC_ID")
@click.option("--top", type=click.IntRange(1, 100_000), default=10, show_default=True, help="How many to find.")
@with_selection
@with_settings
def similar(settings: "Settings", text: str, top: int, selection: "Selection") -> None:
    """Find texts that are written like a text or a document: one JSON line each, the closest first."""
    keep_arrow_from_importing_pandas()
    from registra.lake.store import Lake
    from registra.pipelines.analysis import similar as pipeline

    for row in pipeline.similar(Lake.existing(settings.lake), text, top, selection):
        print_json(row)
