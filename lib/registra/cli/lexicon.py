"""Commands: lexicon."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from registra.cli.app import app, print_json, with_settings

if TYPE_CHECKING:
    from registra.settings import Settings


@app.command()
@click.argument("wiktionary")
@click.option(
    "--lefff", metavar="FILE", help="Inflected forms in the Lefff's .mlex format, in place of the shipped ones."
)
@click.option("--output", metavar="DIR", help="Save the lexicon to this folder.")
@with_settings
def lexicon(wiktionary: str, lefff: str | None, output: str | None, settings: Settings) -> None:
    """Build the casual and formal word lists from a kaikki extract of the French Wiktionary.

    With --lake they fill its `lexicon` table, for the search queries and self-training on that lake.
    """
    from registra.errors import UsageError
    from registra.pipelines.job import open_job
    from registra.pipelines.lexicon import check_lexicon_files, read_lexicon, store_lexicon, write_lexicon_files

    if not (output or settings.lake):
        raise UsageError("say where the lexicon goes, with --lake DIR_OR_URI or --output DIR")
    if output and "://" in output:
        raise UsageError("--output takes a local folder; to store the lexicon at a URI, use --lake")
    if output:
        check_lexicon_files(output, [wiktionary, lefff])
    built = read_lexicon(wiktionary, lefff)
    if output:
        write_lexicon_files(built, output)
    if settings.lake:
        with open_job("lexicon", settings) as job:
            store_lexicon(job, built)
    print_json({"version": built.version, "lists": built.counts()})
