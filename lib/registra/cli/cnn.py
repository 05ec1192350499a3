"""The register paper: aligned word vectors, the cross-lingual CNN, and its experiments."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from registra.cli.app import evaluate, print_json, train, with_settings

if TYPE_CHECKING:
    from registra.settings import Settings

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

corpus_argument = click.argument("corpus", nargs=-1, required=True)
language_option = click.option("--language", metavar="CODE", help="The language of the texts that do not state one.")
vectors_option = click.option(
    "--vectors",
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of aligned word vectors: fi.vec, or MUSE's wiki.multi.fi.vec.",
)


@train.command("vectors")
@corpus_argument
@language_option
@click.option("--encoder", metavar="MODEL", default=ENCODER, show_default=True, help="A hub name or a folder.")
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to write to.")
@with_settings
def train_vectors(settings: Settings, corpus: tuple[str, ...], language: str | None, encoder: str, out: Path) -> None:
    """Derive aligned word vectors from a multilingual encoder.

    Writes LANGUAGE.vec, in MUSE's format, with the most frequent words of each language of CORPUS:
    CORE's files, or CSV, JSON Lines or Parquet with a `text` column.
    """
    from registra.outputs import check_file
    from registra.register.cnn.deriving import derive_aligned, read_texts

    texts = read_texts(corpus, language)
    for code in texts:
        check_file(out / f"{code}.vec", corpus)
    print_json({"words": derive_aligned(texts, encoder, out, settings.cnn)})


@train.command("cnn")
@corpus_argument
@language_option
@vectors_option
@click.option("--test", metavar="PATH", multiple=True, help="Test texts. By default CORPUS is split 70/10/20.")
@with_settings
def train_cnn(
    settings: Settings, corpus: tuple[str, ...], language: str | None, vectors: Path, test: tuple[str, ...]
) -> None:
    """Train the cross-lingual register CNN of Laippala et al. (2019) on CORPUS."""
    from registra.pipelines.job import open_job
    from registra.register.cnn.data import read_splits

    with open_job("train cnn", settings) as job:
        splits = read_splits(corpus, test, language, settings.seed)
        from registra.pipelines.papers.register import cnn

        print_json(cnn.train_cnn(job, splits, vectors))


@evaluate.command("register-paper")
@click.option("--source", metavar="PATH", multiple=True, required=True, help="Labelled texts of the source language.")
@click.option("--target", metavar="PATH", multiple=True, required=True, help="Labelled texts of the target language.")
@click.option("--source-test", metavar="PATH", multiple=True, help="Test texts. By default --source is split 70/10/20.")
@click.option("--target-test", metavar="PATH", multiple=True, help="Test texts. By default --target is split 70/10/20.")
@click.option("--target-size", type=click.IntRange(1), help="Train on a stratified sample of about this many texts.")
@click.option("--languages", nargs=2, default=("en", "fi"), metavar="SOURCE TARGET", help="By default, en fi.")
@vectors_option
@click.option("--figure", type=click.Path(dir_okay=False, path_type=Path), help="Also save Figure 2 as this image.")
@with_settings
def register_paper(
    settings: Settings,
    source: tuple[str, ...],
    target: tuple[str, ...],
    source_test: tuple[str, ...],
    target_test: tuple[str, ...],
    target_size: int | None,
    languages: tuple[str, str],
    vectors: Path,
    figure: Path | None,
) -> None:
    """Run the experiments of Laippala et al. (2019) on Spark.

    Prints Table 2. MLflow gets it with Figure 2, and the `evaluations` table gets every repeat.
    """
    from dataclasses import replace

    from registra.outputs import check_file
    from registra.pipelines.job import open_job
    from registra.register.cnn.data import read_splits, stratified_sample

    if languages[0] == languages[1]:
        raise click.BadParameter("name two different languages", param_hint="--languages")
    if figure and not (figure.suffix.lower() in (".png", ".svg", ".pdf") and figure.parent.is_dir()):
        raise click.BadParameter("name a .png, .svg or .pdf file in a folder that exists", param_hint="--figure")
    if figure:
        check_file(figure)
    with open_job("evaluate register-paper", settings) as job:
        first = read_splits(source, source_test, languages[0], settings.seed)
        second = read_splits(target, target_test, languages[1], settings.seed)
        if target_size:
            second = replace(
                second, train=stratified_sample(second.train, target_size / len(second.train), settings.seed)
            )
        from registra.pipelines.papers.register.experiments import reproduce

        click.echo(reproduce(job, dict(zip(languages, (first, second), strict=True)), vectors, figure), nl=False)
