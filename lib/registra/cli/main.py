"""The entry point of `registra`, `python -m registra` and the spark-submit scripts."""

import logging
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

import click

from registra import cli
from registra.cli.app import app
from registra.errors import RegistraError, UsageError

# Each module of this package adds its commands to `app` when imported.
for module in pkgutil.iter_modules(cli.__path__):
    import_module(f"{cli.__name__}.{module.name}")


def main(arguments: Sequence[str] | None = None) -> None:
    """Results go to standard output, progress and errors to standard error."""
    progress = logging.getLogger("registra")
    progress.handlers = [logging.StreamHandler()]
    progress.setLevel(logging.INFO)
    progress.propagate = False
    try:
        app.main(arguments, prog_name="registra")
    except RegistraError as error:
        click.echo(f"error: {error}", err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
