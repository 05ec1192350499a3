from pathlib import Path

import pytest

from registra.errors import RegistraError
from registra.spark.platform import check_java, delta_jar


def test_without_java_the_remedy_is_one_line(monkeypatch, tmp_path):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(RegistraError, match=r"^Spark needs Java.*install Java 17.*JAVA_HOME to it$"):
        check_java()


@pytest.mark.parametrize(("banner", "name"), [("1.8.0_402", "Java 8"), ("25.0.1", "Java 25")])
def test_an_unsuitable_java_is_named(monkeypatch, tmp_path, banner, name):
    (java := tmp_path / "bin" / "java").parent.mkdir()
    java.write_text(f"#!/bin/sh\necho 'openjdk version \"{banner}\"' >&2\n")
    java.chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(RegistraError, match=f"is {name}, which Spark"):
        check_java()


@pytest.mark.spark35
def test_the_properties_file_names_the_jar_of_the_pinned_versions():
    assert delta_jar() in (Path(__file__).parents[1] / "conf" / "spark-defaults.conf").read_text()
