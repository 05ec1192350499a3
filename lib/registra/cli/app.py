"""The command groups, and the options that commands share."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, Any

import click

from registra.errors import RegistraError
from registra.tasks import LABELLING

if TYPE_CHECKING:
    from registra.pipelines.job import Job
    from registra.settings import Settings

Command = Callable[..., None]
OWN_TASK = "NAME"
"""The subcommand that serves every name without one of its own."""
ANY_MODEL = "`shipped`, a version in --lake, a folder, an MLflow URI, a Hugging Face model or an entry point"
BUILT_IN_NAMES = ", ".join(task.name for task in LABELLING)

model_option = click.option(
    "--model",
    default="current",
    show_default=True,
    help=f"{ANY_MODEL}.",
)


class TaskGroup(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = cmd_name.lower()
        if name in self.commands or name.startswith("-"):
            return self.commands.get(name)
        for known in self.commands.keys() - {OWN_TASK}:
            is_like = sorted(name) == sorted(known) or SequenceMatcher(None, name, known).ratio() > 0.85
            # formality2 and my_style are names of their own.
            if is_like and (known not in name or name == f"{known}s"):
                ctx.fail(f"did you mean {known}? A task of your own needs a name that is less like it than {cmd_name}")
        return self.commands[OWN_TASK]


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="registra")
def app() -> None:
    """Build a Delta corpus in which every text is labelled by how it is written."""


@app.group(cls=TaskGroup)
def train() -> None:
    """Train a model."""


@app.group(cls=TaskGroup)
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


def job_in_lake(command: str, settings: Settings) -> AbstractContextManager[Job]:
    """A job in a lake that must exist already."""
    from registra.pipelines.job import open_job

    return open_job(command, settings, existing=True)


def print_json(result: Any) -> None:
    click.echo(json.dumps(result, ensure_ascii=False, default=str))


def fail_on(problems: Sequence[str]) -> None:
    """End with status 1 if part of the work could not be done."""
    if problems:
        raise RegistraError("\nerror: ".join(problems))
