import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "docs" / "sample" / "shouting"


@pytest.fixture(scope="session")
def site(spark, tmp_path_factory):
    """The tutorial's package, installed where this process and Spark's workers find it."""
    source, folder = shutil.copytree(PACKAGE, tmp_path_factory.mktemp("source") / "it"), tmp_path_factory.mktemp("site")
    offline = ["--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", *offline, "--target", folder, source], check=True
    )
    spark.sparkContext.addPyFile(shutil.make_archive(str(folder), "zip", folder))
    return folder


@pytest.fixture
def shouting(site, monkeypatch):
    monkeypatch.syspath_prepend(site)
    yield site / "shouting.py"
    sys.modules.pop("shouting", None)
