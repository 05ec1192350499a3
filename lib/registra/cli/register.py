"""Commands: train register, evaluate register."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from registra.cli.app import evaluate, model_option, print_json, train, with_settings

if TYPE_CHECKING:
    from registra.settings import Settings


@train.command("register")
@click.argument("corpus", nargs=-1)
@click.option(
    "--tier", type=click.Choice(["fast", "accurate", "ready", "cascade"]), default="fast", help="By default, fast."
)
@click.option("--teacher", metavar="MODEL", help="Any register model: learn from its labels of CORPUS and the lake.")
@click.option("--web", metavar="FILE", help="Unlabelled texts with their languages, for the teacher to label as well.")
@click.option("--accurate", metavar="MODEL", help="The model that a cascade sends its unsure texts to.")
@click.option("--fast", metavar="MODEL", help="A cascade's first model. By default, the shipped one.")
@click.option("--dev", metavar="PATH", multiple=True, help="Labelled texts to measure the new model on.")
@click.option("--output", metavar="DIR", type=Path, help="Write the model here. Without --lake, this needs no Spark.")
@with_settings
def train_register(
    settings: "Settings",
    corpus: tuple[str, ...],
    tier: str,
    teacher: str | None,
    web: str | None,
    accurate: str | None,
    fast: str | None,
    dev: tuple[str, ...],
    output: Path | None,
) -> None:
    """Train a register model on CORPUS: labelled files, or folders with train.* files.

    `ready` wraps the classifier in registers.classifier, and `cascade` joins two models; neither takes a CORPUS.
    With --lake the model is registered, and `registra promote` makes it the one that `run` applies.
    """
    learns = tier in ("fast", "accurate")
    if not (output or settings.lake):
        raise click.UsageError("say where the model goes: --lake, --output or both")
    if learns and not (corpus or (teacher and (settings.lake or web))):
        raise click.UsageError("name a labelled CORPUS, or a --teacher and the --lake or --web whose texts it labels")
    if web and not teacher:
        raise click.UsageError("--web needs a --teacher to label it")
    if not learns and (corpus or teacher):
        raise click.UsageError(f"--tier {tier} takes neither a CORPUS nor a --teacher")
    if (tier == "cascade") != bool(accurate) or (fast and not accurate):
        raise click.UsageError("--tier cascade needs --accurate, and only it takes --accurate and --fast")
    from registra.pipelines.papers.register import train as pipeline

    request = pipeline.Request(tier, corpus, teacher, web, fast or "shipped", accurate, dev, output)
    print_json(pipeline.train_register(request, settings))


@evaluate.command("register")
@click.argument("corpus", nargs=-1, required=True)
@model_option
@click.option("--split", default="dev", show_default=True, help="Which files of a folder to read, such as test.")
@click.option("--curve", is_flag=True, help="For a cascade: also its F1 as more texts go to the accurate model.")
@with_settings
def evaluate_register(settings: "Settings", corpus: tuple[str, ...], model: str, split: str, curve: bool) -> None:
    """Measure a register model on CORPUS: labelled files, or folders of them.

    Prints scores by language, their mean, and the F1 of each label. With --lake they are recorded too.
    """
    from registra.pipelines.training.evaluate import evaluate_task
    from registra.register.evaluation import with_curve

    print_json(evaluate_task("register", corpus, split, model, settings, measure=with_curve if curve else None))
