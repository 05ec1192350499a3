"""Commands that build a corpus: run, self-train, promote."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from registra.cli.app import app, fail_on, print_json, with_settings

if TYPE_CHECKING:
    from registra.settings import Settings

_SEED_HELP = "Labelled French texts: text, label, and perhaps id and split."


@app.command()
@click.argument("inputs", metavar="[INPUT]...", nargs=-1)
@click.option("--seed", metavar="FILE", help=f"Self-train a formality model from this seed. {_SEED_HELP}")
@with_settings
def run(settings: "Settings", inputs: tuple[str, ...], seed: str | None) -> None:
    """Ingest, segment and label whatever is new.

    An INPUT is a file, folder, glob, Delta table or object-store URI. With none, it labels what the lake
    already holds. The summary is one line of JSON.
    """
    from registra.pipelines import run as pipeline
    from registra.pipelines.job import open_job

    with open_job("run", settings, existing=not inputs) as job:
        unreadable = pipeline.run(job, inputs, seed)
        print_json(job.summary() | {"unreadable": unreadable})
        fail_on(unreadable)


@app.command("self-train")
@click.option("--seed", metavar="FILE", required=True, help=_SEED_HELP)
@click.option("--sample", metavar="FILE", help="A second labelled test set, measured after each round.")
@click.option("--sweep", metavar="DIR", type=Path, help="Compare thresholds; write the paper's table and figures here.")
@with_settings
def self_train(settings: "Settings", seed: str, sample: str | None, sweep: Path | None) -> None:
    """Self-train a formality model on a lake, and relabel with it.

    An interrupted job resumes at its round. With --sweep, the corpus and its current model stay as they are.
    """
    from registra.pipelines.corpus.labelling import label_corpus
    from registra.pipelines.current import adopt_self_trained
    from registra.pipelines.formality import self_train as pipeline
    from registra.pipelines.job import open_job

    with open_job("self-train", settings, existing=True) as job:
        training = pipeline.prepare_training(job, seed, sample)
        if sweep:
            from registra.pipelines.formality.sweep import sweep_thresholds

            print_json(sweep_thresholds(job, training, sweep))
            return
        trained = pipeline.self_train(job, training, on_new_texts=True)
        adopt_self_trained(job, trained.model, same=["training", "pool_batch"])
        label_corpus(job)
        print_json(job.summary() | {"model_version": trained.model.version})


@app.command()
@click.argument("model")
@click.option("--task", type=click.Choice(["formality", "register"]), help="Needed when MODEL is `shipped`.")
@click.option("--dev", metavar="FILE", multiple=True, help="Make these labelled texts the lake's fixed dev set.")
@click.option("--force", is_flag=True, help="Promote without comparing.")
@with_settings
def promote(settings: "Settings", model: str, task: str | None, dev: tuple[str, ...], force: bool) -> None:
    """Make a model current if it is no worse on the dev set.

    MODEL is a version that `status` lists, `shipped`, a folder or an MLflow URI. The next `run` relabels with it.
    """
    from registra.pipelines.job import open_job
    from registra.pipelines.upkeep import promote as pipeline

    with open_job("promote", settings, existing=True) as job:
        print_json(pipeline.promote(job, model, task, dev, force))
