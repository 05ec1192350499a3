"""The tutorial's classifier, from a package of its own, goes wherever a built-in one does."""

import json
from collections import Counter

import pytest
from pyspark.ml import Pipeline, PipelineModel
from selectolax.lexbor import LexborHTMLParser

from registra import load_model, open_lake
from registra.errors import RegistraError, UsageError
from registra.lake.tables.texts import CORPUS
from registra.ml import RegisterClassifier, TextClassifier, register_functions
from registra.pipelines.choosing import choose_model
from registra.pipelines.drift import measure_drift
from registra.pipelines.upkeep.status import status
from registra.settings import Settings, load_settings
from registra.tasks import LABELLING, task_named

from ..faults.material import lines

CALM, LOUD = "The bridge opens again on Monday morning.", "THE BRIDGE HAS BEEN CLOSED FOR A WHOLE YEAR"


def test_it_becomes_a_column_that_later_runs_keep_up(registra, spark, shouting, tmp_path):
    lake = tmp_path / "lake"

    def command(*arguments):
        outcome = registra(*arguments, "--lake", lake)
        assert outcome.status == 0, outcome.err
        return outcome.out

    def labelled():
        return dict(zip(*open_lake(lake).sql('SELECT text, "order" FROM corpus').to_pydict().values(), strict=True))

    command("run", lines(tmp_path / "first.jsonl", [{"text": text} for text in (CALM, LOUD, "1234")]))
    # The name is one of SQL's own words.
    added = json.loads(command("run", "--set=models.order=shouting"))
    assert added["new"] == {"labels": 3}
    assert labelled() == {CALM: "calm", LOUD: "shouting", "1234": "undetermined"}

    command("run", lines(tmp_path / "second.jsonl", [{"text": "GO HOME"}]))
    assert labelled()["GO HOME"] == "shouting"
    assert Counter(open_lake(lake).table("labels")["task"].to_pylist()) == dict.fromkeys(
        ["formality", "register", "quality", "order"], 4
    )
    assert "order      shouting 2, calm 1, undetermined 1" in command("status", "--check")
    options = Settings().refresh.drift.model_copy(update={"min_rows": 1})
    shifts = {drift.name: drift.shift for drift in measure_drift(open_lake(lake), 1, options)}
    assert shifts["order"] == pytest.approx(2 / 3, abs=1e-3)

    command("export", "-o", loud := tmp_path / "loud.jsonl", "--label", "order=Shouting", "--min-confidence", "0.9")
    assert sorted(json.loads(line)["text"] for line in loud.read_text().splitlines()) == ["GO HOME", LOUD]
    assert "unknown order shoutng" in registra("export", "-o", loud, "--label=order=shoutng", "--lake", lake).err
    command("report", "-o", page := tmp_path / "report.html")
    shares = [node.text(separator=" ").split() for node in LexborHTMLParser(page.read_text()).css("#mix .share")]
    assert shares[-3:] == [["shouting", "50%"], ["calm", "25%"], ["undetermined", "25%"]]
    assert load_model("order", lake).predict([LOUD])[0].label == "shouting"
    register_functions(spark, lake)
    assert spark.sql(f"SELECT registra_order('{LOUD}').label").first()[0] == "shouting"
    assert all(task_named(key) in LABELLING or key == "order" for key in status(open_lake(lake)) if is_free(key))

    command("run", "--set=models.order=none")
    assert open_lake(lake).dataset("corpus").schema.names == CORPUS.names


def is_free(name):
    try:
        return bool(task_named(name))
    except UsageError:
        return False


def test_no_task_can_take_the_name_of_a_column():
    assert {task_named(name).name for name in filter(is_free, CORPUS.names)} == {task.name for task in LABELLING}


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("models.formalty=none", "did you mean formality"),
        ("models.text=shouting", "own use for the name text"),
        ("models.my-topic=shouting", "cannot name a task"),
    ],
)
def test_a_wrong_task_is_refused(setting, message):
    with pytest.raises(UsageError, match=message):
        load_settings(overrides=[setting])


def test_label_applies_it_without_spark(registra, shouting, tmp_path):
    outcome = registra("label", lines(tmp_path / "texts.jsonl", [{"id": "a", "text": "ABc"}]), "--task", "shouting")
    answer = {"label": "shouting", "confidence": 0.6667, "probabilities": {"calm": 0.3333, "shouting": 0.6667}}
    assert json.loads(outcome.out) == {"id": "a", **answer}


@pytest.mark.spark35
def test_a_saved_pipeline_applies_it(spark, shouting, tmp_path):
    posts = spark.createDataFrame([(CALM,), (LOUD,), (None,)], "text string")
    Pipeline(stages=[TextClassifier(model="shouting")]).fit(posts).save(str(tmp_path / "saved"))
    labelled = PipelineModel.load(str(tmp_path / "saved")).transform(posts)
    assert [row[0] for row in labelled.select("shouting.label").collect()] == ["calm", "shouting", "undetermined"]


@pytest.mark.spark35
def test_a_filter_after_transform_runs_the_model_once_and_others_reach_the_files(spark, tmp_path):
    spark.createDataFrame([(CALM, 2020)], "text string, year int").write.parquet(str(tmp_path / "posts"))
    labelled = RegisterClassifier().transform(spark.read.parquet(str(tmp_path / "posts")))
    plan = labelled.where("register.confidence > 0 AND year = 2020")._jdf.queryExecution().executedPlan().toString()
    assert plan.count("ArrowEvalPython") == 1
    assert "EqualTo(year,2020)" in plan


def test_an_edit_to_its_code_or_another_task_name_gives_another_version(shouting):
    first = choose_model("shouting", "loud", Settings())
    assert choose_model(str(first.folder), "loud", Settings()) == first
    assert choose_model(str(first.folder), "noisy", Settings()).version != first.version
    source = shouting.read_text()
    try:
        shouting.write_text(f"{source}# edited\n")
        assert choose_model(str(first.folder), "loud", Settings()).version != first.version
    finally:
        shouting.write_text(source)
    with pytest.raises(UsageError, match="is a loud model, where a formality model is needed"):
        choose_model(str(first.folder), "formality", Settings())


def test_its_stored_model_says_what_to_install(tmp_path):
    (tmp_path / "model.json").write_text('{"format_version": 1, "kind": "whisper", "task": "loud"}')
    with pytest.raises(RegistraError, match=r"unknown kind 'whisper'.*install the package"):
        load_model(tmp_path)
