import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from registra.cli.main import main

pytest_plugins = ["tests.plugins.cards", "tests.plugins.engines", "tests.plugins.notebooks"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests that take minutes")


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not item.config.getoption("--long", False):
        pytest.skip("takes minutes: run with --long")


@pytest.fixture(scope="session")
def data():
    """The folder of outside data sets, which the repository does not hold."""
    folder = Path(os.environ.get("REGISTRA_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the outside data sets: set REGISTRA_DATA to their folder")
    return folder


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def registra(capfd):
    """Run a command in this process, so that it shares the Spark session of the tests."""

    def command(*arguments):
        capfd.readouterr()
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stopped:
            return Outcome(stopped.code, *capfd.readouterr())
        return Outcome(0, *capfd.readouterr())

    return command


@pytest.fixture(scope="session")
def spark():
    """The one Spark session of the tests, which jobs pick up too."""
    from registra.spark.options import SparkOptions
    from registra.spark.platform import SPARK_LINE, nlp_jars
    from registra.spark.session import spark_session

    # Short jobs never earn back the JVM's optimising compiler.
    quick = {"spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
    annotators = nlp_jars(neural=False) if SPARK_LINE == "3.5" else {}
    return spark_session(SparkOptions(master="local[2]", conf=quick | annotators))
