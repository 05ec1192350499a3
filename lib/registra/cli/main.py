"""The entry point of `registra`, `python -m registra` and the spark-submit scripts."""

import logging
import os
import pkgutil
import re
import sys
from collections.abc import Sequence
from importlib import import_module

import click

from registra import cli
from registra.cli.app import app
from registra.errors import RegistraError, UsageError

# A full disk, a lost executor or wrong credentials are for the user to mend, and a traceback would not help.
_PLATFORM_MODULES = ("py4j", "pyspark", "delta", "_internal", "mlflow", "botocore")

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
    except Exception as error:
        from_platform = isinstance(error, OSError) or type(error).__module__.startswith(_PLATFORM_MODULES)
        if not from_platform or os.environ.get("REGISTRA_TRACEBACK"):
            raise
        click.echo(f"error: {_root_cause(error)} (REGISTRA_TRACEBACK=1 shows where)", err=True)
        sys.exit(1)


def _root_cause(error: Exception) -> str:
    """Spark wraps what went wrong in pages of Java and Python stacks; the innermost message comes last."""
    messages = re.findall(r"^(?:Caused by: |: )?[\w.$]+(?:Error|Exception): (.+)", str(error), re.MULTILINE)
    return messages[-1] if messages else str(error).strip().partition("\n")[0]
