"""Commands for analysts, which need no Spark: report, profiles, review."""

from typing import TYPE_CHECKING

import click

from registra.cli.app import app, job_in_lake, print_json, with_settings
from registra.style import GROUPINGS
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
@click.option("--by", type=click.Choice(list(GROUPINGS)), help="By default, the first of these with several groups.")
@click.option("--top", type=click.IntRange(1, 250), default=20, show_default=True, help="How many of the largest.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line for each group.")
@with_settings
def profiles(settings: "Settings", by: str | None, top: int, as_json: bool) -> None:
    """Say which communities, sites or data sets write alike, what sets each apart, and how it has changed.

    It also brings the table `group_profiles` up to date, which has them by month.
    """
    from registra.pipelines.analysis.profiles import describe_groups, in_words

    with job_in_lake("profiles", settings) as job:
        groups = describe_groups(job, by, top)
    for group in groups:
        if as_json:
            print_json(group)
        else:
            click.echo(in_words(group))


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
