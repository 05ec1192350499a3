import runpy
from pathlib import Path

import pytest

from registra.errors import UsageError
from registra.settings import Settings, load_settings

ROOT = Path(__file__).parents[1]


def test_set_beats_files_which_beat_the_preset(tmp_path):
    (file := tmp_path / "s.yaml").write_text("preset: paper\nself_training: {rounds: 2, threshold: 0.8}\nspark:\n")
    options = load_settings([str(file)], ["self_training.rounds=3"]).self_training
    assert (options.rounds, options.threshold, options.dev_share) == (3, 0.8, 0.2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_no_is_norwegian_and_names_stay_as_written(tmp_path, encoding):
    (file := tmp_path / "s.yaml").write_bytes(
        "language:\r\n  keep: [no]\r\ningest: {dataset: 007}\r\n".encode(encoding)
    )
    settings = load_settings([str(file)])
    assert (settings.language.keep, settings.ingest.dataset) == (("no",), "007")


def test_spark_properties_keep_their_dots():
    settings = load_settings(overrides=["spark.conf.spark.sql.shuffle.partitions=7"])
    assert settings.spark.conf == {"spark.sql.shuffle.partitions": "7"}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("segments.sise=10", "unknown setting segments.sise: did you mean size"),
        ("self_training.threshold=1.5", "self_training.threshold='1.5'.*less than or equal to 1"),
        ("language.keep=[eng]", "unknown language eng.*such as en"),
        ("preset", "write it as section.key=value"),
    ],
)
def test_a_wrong_setting_is_named(override, message):
    with pytest.raises(UsageError, match=message):
        load_settings(overrides=[override])


def test_the_commented_defaults_are_the_defaults():
    assert load_settings([str(ROOT / "conf" / "defaults.yaml")]) == Settings()


@pytest.mark.parametrize("recipe", sorted((ROOT / "conf").glob("*-*.yaml")), ids=lambda path: path.name)
def test_each_recipe_is_valid_and_changes_something(recipe):
    assert load_settings([str(recipe)]) != Settings()


def test_the_written_references_are_current():
    for path, content in runpy.run_path(str(ROOT / "docs" / "reference.py"))["FILES"].items():
        assert path.read_text(encoding="utf-8") == content(), "run `make reference`"
