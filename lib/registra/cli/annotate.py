"""The `annotate` command."""

from typing import TYPE_CHECKING, Any

import click

from registra.cli.app import app, print_json, with_settings
from registra.cli.lake import with_selection

if TYPE_CHECKING:
    from registra.pipelines.analysis.selection import Selection
    from registra.settings import Settings


@app.command()
@click.option("--treebank", "treebanks", metavar="FILE", multiple=True, help="CoNLL-U to train a tagger on.")
@click.option("--pipeline", metavar="NAME_OR_FOLDER", help="A pretrained or saved Spark NLP pipeline.")
@click.option("--output", "-o", metavar="FILE", help="Also write the selection as CoNLL-U; add .gz to compress.")
@with_selection
@with_settings
def annotate(
    settings: "Settings", treebanks: tuple[str, ...], pipeline: str | None, output: str | None, selection: "Selection"
) -> None:
    """Add sentences, words, lemmas and parts of speech to a selection, with Spark NLP.

    They go to the `sentences` table. With --output alone, it writes what that table holds, without Spark.
    """
    if (treebanks and pipeline) or not (treebanks or pipeline or output):
        raise click.UsageError("give either --treebank or --pipeline, or --output alone")
    from registra.lake.store import Lake
    from registra.pipelines.analysis.conllu import check_conllu_file, export_conllu

    if output:
        check_conllu_file(output, [*treebanks, pipeline])
    done: dict[str, Any] = {}
    if treebanks or pipeline:
        from registra.pipelines.analysis import annotate as job

        done, selection = job.annotate(settings, selection, treebanks, pipeline)
    print_json(done | (export_conllu(Lake.existing(settings.lake), output, selection) if output else {}))
