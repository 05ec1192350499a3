"""Commands that look after a lake: status, sql, export, maintain, forget."""

import sys
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import click

from registra.cli.app import Command, app, fail_on, print_json, with_settings
from registra.credentials import without_credentials

if TYPE_CHECKING:
    from registra.settings import Settings

MIX_ENTRIES = 10

_SELECTION = (
    click.option("--language", "languages", metavar="CODE", multiple=True, help="Only these languages."),
    click.option(
        "--register", "registers", metavar="CODE", multiple=True, help="Only texts with one of these registers."
    ),
    click.option("--without-register", "without_registers", metavar="CODE", multiple=True, help="None with these."),
    click.option("--formality", metavar="LABEL", multiple=True, help="Only texts with one of these labels."),
    click.option("--min-confidence", type=click.FloatRange(0, 1), help="Of the labels selected by; else of all."),
    click.option("--where", metavar="SQL", help="Any other condition on the columns of `corpus`."),
)


def with_selection(command: Command) -> Command:
    """Add the options that select documents of `corpus`, named as the fields of `Selection`."""
    for option in reversed(_SELECTION):
        command = option(command)
    return command


@app.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--check", is_flag=True, help="Verify ids, references and the accounting; exit 1 on a fault.")
@with_settings
def status(settings: "Settings", as_json: bool, check: bool) -> None:
    """Show a lake's tables, label mix, models and last run."""
    from registra.lake.store import Lake
    from registra.pipelines.upkeep import status as pipeline
    from registra.pipelines.upkeep.check import check as check_lake

    lake = Lake.existing(settings.lake)
    found: dict[str, Any] = pipeline.status(lake) | ({"faults": check_lake(lake)} if check else {})
    if (run := found["last_run"]) and run["error"]:  # As stored by an earlier release, until a job upgrades the lake.
        run["error"] = without_credentials(run["error"])
    if as_json:
        print_json(found)
    else:
        click.echo("\n".join(_status_lines(found)))
    fail_on(found.get("faults", ()))


@app.command()
@click.argument("query")
@click.option("--format", "style", type=click.Choice(["table", "csv", "jsonl"]), default="table", show_default=True)
@with_settings
def sql(settings: "Settings", query: str, style: str) -> None:
    """Query a lake's tables with DuckDB's SQL, without Spark."""
    from registra.lake.query import print_result
    from registra.lake.store import Lake

    print_result(Lake.existing(settings.lake).stream(query), style, sys.stdout)


@app.command()
@click.option("--output", "-o", metavar="FILE", required=True, help="A .parquet or .jsonl file; add .gz to compress.")
@click.option(
    "--format", "style", type=click.Choice(["jsonl", "parquet", "hplt"]), help="[default: by the file's name]"
)
@with_selection
@with_settings
def export(settings: "Settings", output: str, style: str | None, **selection: Any) -> None:
    """Write a selection of the corpus to a file, without Spark.

    `hplt` writes only ids and register probabilities, as HPLT publishes them.
    """
    from registra.lake.store import Lake
    from registra.pipelines.analysis import export as pipeline

    print_json(pipeline.export(Lake.existing(settings.lake), output, style, pipeline.Selection(**selection)))


@app.command()
@click.option("--keep-hours", type=click.IntRange(0), default=168, show_default=True, help="Of old table versions.")
@with_settings
def maintain(settings: "Settings", keep_hours: int) -> None:
    """Compact small files, and delete those of old table versions."""
    from registra.lake import upkeep
    from registra.pipelines.job import open_job

    with open_job("maintain", settings, existing=True) as job:
        print_json({"compacted": upkeep.compact(job.lake), "vacuumed": upkeep.vacuum(job.lake, keep_hours)})


@app.command()
@click.option("--url", "urls", multiple=True, help="A page, in all its versions.")
@click.option("--domain", "domains", multiple=True, help="A site, with its subdomains.")
@click.option("--author", "authors", multiple=True, help="A user name, or its pseudonym.")
@with_settings
def forget(settings: "Settings", urls: tuple[str, ...], domains: tuple[str, ...], authors: tuple[str, ...]) -> None:
    """Erase pages, sites or authors from a lake, and keep them out.

    This cannot be undone, and deletes every older version of every table.
    """
    if not urls + domains + authors:
        raise click.UsageError("say what to forget with --url, --domain or --author")
    from registra.pipelines.job import open_job
    from registra.pipelines.upkeep import forget as pipeline

    with open_job("forget", settings, existing=True) as job:
        print_json(pipeline.forget(job, urls, domains, authors))


def _status_lines(found: Mapping[str, Any]) -> Iterator[str]:
    yield f"{'lake':<10} {found['lake']}"
    for name in ("tables", "languages", "formality", "registers", "rejects"):
        entries = [f"{key} {count:,}" for key, count in found[name].items()]
        if name == "languages" and len(entries) > MIX_ENTRIES:
            entries[MIX_ENTRIES:] = [f"and {len(entries) - MIX_ENTRIES} more"]
        yield f"{name:<10} {', '.join(entries) or 'none'}"
    for model in found["models"]:
        yield f"{'model':<10} {model['task']} {model['model_version']}{' (promoted)' if model['current'] else ''}"
    if run := found["last_run"]:
        outcome = f"{run['status']} at {run['finished_at']:%Y-%m-%d %H:%M} UTC"
        yield f"{'last run':<10} {run['command']} {outcome}{': ' + run['error'] if run['error'] else ''}"
    if "faults" in found:
        yield f"{'check':<10} {'failed' if found['faults'] else 'passed'}"
