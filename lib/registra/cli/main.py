"""The entry point of `registra`, `python -m registra` and the spark-submit scripts."""

import io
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
from registra.credentials import without_credentials
from registra.errors import RegistraError, UsageError

# A full disk, a lost executor or wrong credentials are for the user to mend, and a traceback would not help.
_PLATFORM_MODULES = ("py4j", "pyspark", "delta", "_internal", "mlflow", "botocore")

# The modules that each extra of pyproject.toml brings.
EXTRAS = {
    "train": (
        *("huggingface_hub", "lightgbm", "matplotlib", "mlflow", "onnx", "safetensors", "scipy", "sklearn"),
        *("sentence_transformers", "statsmodels", "tokenizers", "torch", "transformers", "wordfreq"),
    ),
    "fasttext": ("fasttext",),
    "nlp": ("conllu", "sparknlp"),
    "s3": ("s3fs",),
}

# Each module of this package adds its commands to `app` when imported.
for module in pkgutil.iter_modules(cli.__path__):
    import_module(f"{cli.__name__}.{module.name}")


class _WithoutCredentials(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return without_credentials(super().format(record))


def main(arguments: Sequence[str] | None = None) -> None:
    """Results go to standard output, progress and errors to standard error."""
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        from registra.spark.submitted import separate_standard_error

        separate_standard_error()
    # With a tracking server, MLflow would print its links among the results.
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    progress = logging.getLogger("registra")
    progress.handlers = [logging.StreamHandler()]
    progress.handlers[0].setFormatter(_WithoutCredentials())
    progress.setLevel(logging.INFO)
    progress.propagate = False
    try:
        if status := app.main(arguments, prog_name="registra", standalone_mode=False):
            sys.exit(status)
    except click.ClickException as error:  # Its message may quote an argument.
        error.show(shown := io.StringIO())
        click.echo(without_credentials(shown.getvalue()), err=True, nl=False)
        sys.exit(error.exit_code)
    except click.Abort:
        click.echo("Aborted!", err=True)
        sys.exit(1)
    except SystemExit as stop:
        if stop.code:  # Success returns, since a notebook or a Databricks task takes any exit for an error.
            raise
    except Exception as error:
        message = _missing_extra(error) or _explanation(error)
        if message is None:
            raise
        click.echo(f"error: {without_credentials(message)}", err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _missing_extra(error: BaseException) -> str | None:
    """What to install, if an import failed: here, under another error, or in a Spark task."""
    from_task = type(error).__module__.startswith(("py4j", "pyspark"))
    if from_task or isinstance(error, ModuleNotFoundError):
        for extra, modules in EXTRAS.items():
            if found := re.search(rf"No module named '({'|'.join(modules)})'", str(error)):
                place = " on Spark's executors" if from_task else ""
                return f"this needs {found[1]}{place}: pip install 'registra[{extra}]'"
    return _missing_extra(error.__context__) if error.__context__ else None


def _explanation(error: Exception) -> str | None:
    if isinstance(error, RegistraError):
        return str(error)
    from_platform = isinstance(error, OSError) or type(error).__module__.startswith(_PLATFORM_MODULES)
    if from_platform and not os.environ.get("REGISTRA_TRACEBACK"):
        return f"{_root_cause(error)} (REGISTRA_TRACEBACK=1 shows where)"
    return None


def _root_cause(error: Exception) -> str:
    """Spark wraps what went wrong in pages of Java and Python stacks; the innermost message comes last."""
    messages = re.findall(r"^(?:Caused by: |: )?[\w.$]+(?:Error|Exception): (.+)", str(error), re.MULTILINE)
    return messages[-1] if messages else str(error).strip().partition("\n")[0]
