"""Commands for any task: train NAME, evaluate NAME, self-train, promote."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from registra.cli.app import OWN_TASK, app, evaluate, job_in_lake, model_option, print_json, train, with_settings
from registra.learning.task import Answer
from registra.tasks import SEEDED

if TYPE_CHECKING:
    from registra.settings import Settings

_ANSWERS = {"label": Answer.ONE_LABEL, "labels": Answer.SEVERAL_LABELS, "number": Answer.NUMBER}

_files = click.argument("files", metavar="FILE...", nargs=-1, required=True)
_answer = click.option(
    "--answer",
    type=click.Choice(list(_ANSWERS), case_sensitive=False),
    callback=lambda context, parameter, choice: _ANSWERS.get(choice),
    help="What a text has: one label, several labels or a number. By default, what the file suggests.",
)


@train.command(OWN_TASK)
@_files
@click.option("--output", metavar="DIR", type=Path, help="Write the model here.")
@click.option("--dev", metavar="FILE", multiple=True, help="Texts to measure on. By default, a fifth of FILE.")
@_answer
@with_settings
def train_task(
    settings: "Settings", files: tuple[str, ...], output: Path | None, dev: tuple[str, ...], answer: Answer | None
) -> None:
    """Train a task of your own, under any other name, on a table with `text` and `label`.

    With --lake the model is registered, and `registra promote` makes it one that `run` applies.
    """
    from registra.pipelines.training import train as pipeline

    print_json(pipeline.train_task(str(click.get_current_context().info_name), files, dev, answer, output, settings))


@evaluate.command(OWN_TASK)
@_files
@model_option
@click.option("--split", type=click.Choice(["train", "dev", "test"]), help="Measure on the rows of this split alone.")
@with_settings
def evaluate_task(settings: "Settings", files: tuple[str, ...], model: str, split: str | None) -> None:
    """Measure a model for a task of your own on a table with `text` and `label`. With --lake, record the scores."""
    from registra.pipelines.training import evaluate as pipeline

    print_json(pipeline.evaluate_task(str(click.get_current_context().info_name), files, split, model, settings))


@app.command("self-train")
@click.option("--seed", metavar="FILE", required=True, help="Labelled texts: text, label, and perhaps id and split.")
@click.option("--task", metavar="NAME", default=SEEDED.name, show_default=True, help="Any task that gives labels.")
@_answer
@click.option("--sample", metavar="FILE", help="A second labelled test set, measured after each round.")
@click.option("--sweep", metavar="DIR", type=Path, help="Compare thresholds; write the paper's table and figures here.")
@with_settings
def self_train(
    settings: "Settings", seed: str, task: str, answer: Answer | None, sample: str | None, sweep: Path | None
) -> None:
    """Self-train a classifier on a lake, and relabel with it.

    An interrupted job resumes at its round. With --sweep, the corpus and its current model stay as they are.
    """
    from registra.pipelines.corpus.labelling import label_corpus
    from registra.pipelines.training import self_train as pipeline
    from registra.pipelines.training.promote import adopt_self_trained

    with job_in_lake("self-train", settings) as job:
        training = pipeline.prepare_training(job, task, seed, sample, answer)
        if sweep:
            from registra.pipelines.papers.formality.sweep import sweep_thresholds

            print_json(sweep_thresholds(job, training, sweep))
            return
        model = pipeline.self_train(job, training, on_new_texts=True).model
        adopt_self_trained(job, model, same=["training", "pool_batch"])
        label_corpus(job)
        print_json(job.summary() | {"model_version": model.version})


@app.command()
@click.argument("model")
@click.option("--task", metavar="NAME", help="Needed when MODEL is `shipped`, or was not trained by Registra.")
@click.option("--dev", metavar="FILE", multiple=True, help="Make these labelled texts the lake's fixed dev set.")
@click.option("--force", is_flag=True, help="Promote without comparing.")
@with_settings
def promote(settings: "Settings", model: str, task: str | None, dev: tuple[str, ...], force: bool) -> None:
    """Make a model current if it is no worse on the dev set.

    MODEL is a version that `status` lists, `shipped`, a folder, an MLflow URI, a name on the Hugging Face hub or an
    installed classifier. The next `run` relabels with it.
    """
    from registra.pipelines.training import promote as pipeline

    with job_in_lake("promote", settings) as job:
        print_json(pipeline.promote(job, model, task, dev, force))
