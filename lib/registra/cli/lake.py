"""Commands that look after a lake: status, sql."""

import sys
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import click

from registra.cli.app import app, print_json, with_settings

if TYPE_CHECKING:
    from registra.settings import Settings

MIX_ENTRIES = 10


@app.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@with_settings
def status(settings: "Settings", as_json: bool) -> None:
    """Show a lake's tables, label mix, models and last run."""
    from registra.lake.store import Lake
    from registra.pipelines import status as pipeline

    found = pipeline.status(Lake.existing(settings.lake))
    if as_json:
        print_json(found)
    else:
        click.echo("\n".join(_status_lines(found)))


@app.command()
@click.argument("query")
@click.option("--format", "style", type=click.Choice(["table", "csv", "jsonl"]), default="table", show_default=True)
@with_settings
def sql(settings: "Settings", query: str, style: str) -> None:
    """Query a lake's tables with DuckDB's SQL, without Spark."""
    from registra.lake.query import print_result
    from registra.lake.store import Lake

    print_result(Lake.existing(settings.lake).stream(query), style, sys.stdout)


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
