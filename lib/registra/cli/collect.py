"""Commands that bring text in from the web, and the refresh that runs a whole recipe."""

from __future__ import annotations

from pathlib import Path

import click

from registra.cli.app import app, print_json


@app.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--output", type=Path, default="data", envvar="REGISTRA_DATA", help="[default: $REGISTRA_DATA or data]")
@click.option("--mirror", metavar="URL", help="Download https://HOST/PATH from URL/HOST/PATH instead.")
def fetch(names: tuple[str, ...], output: Path, mirror: str | None) -> None:
    """Download public data sets from their own homes, resuming where an earlier try stopped.

    NAME is wiktionary, core, fincore, stel, muse (English and Finnish), muse:LANG or subreddit:NAME.
    """
    from registra.collect.downloads import Downloader

    for path in Downloader(output, mirror).fetch(list(names)):
        print_json({"path": path, "size": path.stat().st_size})
