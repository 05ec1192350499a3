"""Commands that bring text in from the web, and the refresh that runs a whole recipe."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from registra.cli.app import app, evaluate, print_json, with_settings

if TYPE_CHECKING:
    from registra.settings import Settings


@app.command()
@with_settings
def search(settings: Settings) -> None:
    """Find casual and formal pages with queries from the strict lexicons, and store the hits."""
    from registra.pipelines.collect import search as pipeline
    from registra.pipelines.job import open_job

    with open_job("search", settings) as job:
        pipeline.search(job)
    print_json(job.summary())


@app.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@with_settings
def crawl(settings: Settings, sources: tuple[str, ...]) -> None:
    """Fetch pages politely, store them as WARC files in the lake, and ingest them into `documents`.

    A SOURCE is a list of URLs, a sitemap file, or the URL of a sitemap or a page. With none, the stored search hits
    are fetched.
    """
    from registra.collect.seeds import read_seeds
    from registra.errors import RegistraError, UsageError
    from registra.pipelines.collect import crawl as pipeline
    from registra.pipelines.job import open_job

    seeds = read_seeds(sources)
    with open_job("crawl", settings) as job:
        if not sources and not job.lake.delta("search_hits"):
            raise UsageError("the lake has no search hits: name a URL list or a sitemap, or run `registra search`")
        outcomes = pipeline.fetch_pages(job, seeds, hits=not sources)
        unreadable = pipeline.ingest_archives(job)
        print_json(job.summary() | {"outcomes": outcomes})
        if problems := pipeline.crawl_problems(outcomes) + unreadable:
            raise RegistraError("; ".join(problems))


@app.command()
@click.option("--dry-run", is_flag=True, help="Say what is new, without sending a request or writing anything.")
@with_settings
def refresh(settings: Settings, dry_run: bool) -> None:
    """Follow the recipe in the `refresh` settings: collect, ingest, check for drift, retrain and label what is new."""
    from registra.errors import RegistraError
    from registra.pipelines import refresh as pipeline
    from registra.pipelines.job import open_job

    if dry_run:
        print_json(pipeline.preview(settings))
        return
    with open_job("refresh", settings) as job:
        summary = pipeline.refresh(job)
        print_json(summary)
        if summary["problems"]:
            raise RegistraError("; ".join(summary["problems"]))


@evaluate.command("queries")
@with_settings
def evaluate_queries(settings: Settings) -> None:
    """For each formality label, the share of its segments that casual and formal queries found."""
    from registra.errors import RegistraError
    from registra.lake.store import Lake
    from registra.pipelines.collect.search import labels_by_query

    rows = labels_by_query(Lake.existing(settings.lake), settings)
    if not rows:
        raise RegistraError("no page that a query found has a formality label yet: run `search`, `crawl` and `run`")
    for row in rows:
        print_json(row)


@app.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--output", type=Path, default="data", show_default=True, help="The folder for the files.")
@click.option("--mirror", metavar="URL", help="Download https://HOST/PATH from URL/HOST/PATH instead.")
def fetch(names: tuple[str, ...], output: Path, mirror: str | None) -> None:
    """Download public data sets from their own homes, resuming where an earlier try stopped.

    NAME is wiktionary, core, fincore, stel, muse (English and Finnish), muse:LANG or subreddit:NAME.
    """
    from registra.collect.downloads import Downloader

    for path in Downloader(output, mirror).fetch(list(names)):
        print_json({"path": path, "size": path.stat().st_size})
