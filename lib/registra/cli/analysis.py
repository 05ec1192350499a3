"""Commands for analysts, which need no Spark: report, review."""

from typing import TYPE_CHECKING

import click

from registra.cli.app import app, print_json, with_settings
from registra.tasks import SEEDED

if TYPE_CHECKING:
    from registra.settings import Settings


@app.command()
@click.option("--output", "-o", metavar="FILE", default="report.html", show_default=True, help="The page to write.")
@with_settings
def report(settings: "Settings", output: str) -> None:
    """Describe a lake in one self-contained HTML page."""
    from registra.pipelines.analysis.report.page import write_report

    print_json(write_report(settings, output))


@app.command()
@click.option("--output", "-o", metavar="SHEET", help="Write the texts to label to this .xlsx or .csv file.")
@click.option("--count", type=click.IntRange(1, 2000), default=100, show_default=True, help="How many texts.")
@click.option("--apply", "sheet", metavar="SHEET", help="Add the labels of this sheet to the seed's training part.")
@click.option("--seed", metavar="FILE", help="The task's labelled texts, which stay out of a new sheet.")
@click.option("--task", metavar="NAME", default=SEEDED.name, show_default=True, help="Any task that labels texts.")
@with_settings
def review(
    settings: "Settings", output: str | None, count: int, sheet: str | None, seed: str | None, task: str
) -> None:
    """Label the texts that would teach a model most.

    \b
    registra review --lake L --seed seed.jsonl --output sheet.xlsx
    registra review --seed seed.jsonl --apply sheet.xlsx
    registra run --lake L --seed seed.jsonl
    """
    if output and not sheet:
        from registra.pipelines.analysis.review.choose import export_sheet

        print_json(export_sheet(settings, task, output, seed, count))
    elif sheet and seed and not output:
        from registra.pipelines.analysis.review.apply import apply_sheet

        print_json(apply_sheet(settings, task, sheet, seed))
    else:
        raise click.UsageError("give either --output SHEET to make a sheet, or --apply SHEET with --seed FILE")
