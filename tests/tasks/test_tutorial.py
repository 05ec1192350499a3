"""docs/tutorial.md, command by command."""

import re
import shlex
from pathlib import Path

from deltalake import DeltaTable

from .conftest import PACKAGE

DOCS = Path(__file__).parents[2] / "docs"
BLOCKS = re.findall(r"^```(\w+)\n(.*?)```", (DOCS / "tutorial.md").read_text("utf-8"), re.MULTILINE | re.DOTALL)


def test_the_commands_print_what_the_page_shows(registra, spark, shouting, tmp_path, monkeypatch):
    (tmp_path / "docs").symlink_to(DOCS)
    monkeypatch.chdir(tmp_path)
    printed = []
    for kind, block in BLOCKS:
        for line in block.splitlines():
            if kind == "text":
                assert line.split() in printed
            elif line.startswith("pip install"):  # The fixture has done that, into a folder of its own.
                assert Path(line.split()[-1]).resolve() == PACKAGE
            elif kind == "sh":
                outcome = registra(*shlex.split(line.removeprefix("registra ")))
                assert outcome.status == 0, f"{line}\n{outcome.err}"
                printed = [each.split() for each in outcome.out.splitlines()]
    assert DeltaTable("out/labels").count() == 11


def test_the_classifier_on_the_page_is_the_samples():
    shown = dict(BLOCKS)
    assert shown["python"] == (PACKAGE / "shouting.py").read_text()
    assert shown["toml"] == (PACKAGE / "pyproject.toml").read_text()
