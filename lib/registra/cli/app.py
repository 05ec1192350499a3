"""The command groups, and the options that commands share."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Sequence
from typing import Any

import click

from registra.errors import RegistraError
from registra.tasks import LABELLING

Command = Callable[..., None]
ANY_MODEL = "`shipped`, a version in --lake, a folder, an MLflow URI, a Hugging Face model or an entry point"
BUILT_IN_NAMES = ", ".join(task.name for task in LABELLING)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="registra")
def app() -> None:
    """Build a Delta corpus in which every text is labelled by how it is written."""


@app.group()
def train() -> None:
    """Train a model."""


@app.group()
def evaluate() -> None:
    """Measure a model."""


def with_settings(command: Command) -> Command:
    """Add --lake, --config and --set; the command receives them, validated, as `settings`."""

    @click.option("--lake", metavar="DIR_OR_URI", envvar="REGISTRA_LAKE", help="Where the tables live.")
    @click.option("--config", metavar="FILE", multiple=True, help="YAML settings; a later file wins.")
    @click.option("--set", "overrides", metavar="SECTION.KEY=VALUE", multiple=True, help="Change one setting.")
    @functools.wraps(command)
    def configured(lake: str | None, config: tuple[str, ...], overrides: tuple[str, ...], **arguments: Any) -> None:
        from registra.settings import load_settings

        command(settings=load_settings(config, overrides, lake=lake), **arguments)

    return configured


def print_json(result: Any) -> None:
    click.echo(json.dumps(result, ensure_ascii=False, default=str))


def fail_on(problems: Sequence[str]) -> None:
    """End with status 1 if part of the work could not be done."""
    if problems:
        raise RegistraError("\nerror: ".join(problems))
