import shutil
import sys
import tomllib
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "docs" / "sample" / "shouting"


@pytest.fixture(scope="session")
def site(spark, tmp_path_factory):
    """The tutorial's package as an installer lays it out, where this process and Spark's workers find it."""
    folder = tmp_path_factory.mktemp("site")
    shutil.copy(PACKAGE / "shouting.py", folder)
    groups = tomllib.loads((PACKAGE / "pyproject.toml").read_text())["project"]["entry-points"]
    (info := folder / "shouting-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: shouting\nVersion: 1.0\n")
    entries = (f"[{group}]\n{name} = {value}\n" for group, names in groups.items() for name, value in names.items())
    (info / "entry_points.txt").write_text("".join(entries))
    spark.sparkContext.addPyFile(shutil.make_archive(str(folder), "zip", folder))
    return folder


@pytest.fixture
def shouting(site, monkeypatch):
    monkeypatch.syspath_prepend(site)
    yield site / "shouting.py"
    sys.modules.pop("shouting", None)
