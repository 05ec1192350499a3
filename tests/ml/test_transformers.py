import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.linalg import Vectors

from registra import load_model, open_lake
from registra.errors import RegistraError, UsageError
from registra.ml import (
    FormalityClassifier,
    FormalityFeatures,
    LanguageIdentifier,
    RegisterClassifier,
    Segmenter,
    StyleEmbedder,
    register_functions,
)
from registra.shipped import SHIPPED
from registra.spark.platform import SPARK_LINE

pytestmark = pytest.mark.spark35

SAMPLE = Path(__file__).parents[2] / "docs" / "sample" / "texts" / "texts.jsonl"
TEXTS = {row["id"]: row["text"] for row in map(json.loads, SAMPLE.read_text().splitlines())}
FORUM, NOVEL, RECIPE, EMPTY, NULL = 1, 5, 7, 11, 12


@pytest.fixture(scope="module")
def texts(spark):
    rows = [(number, text, Vectors.dense([number])) for number, text in (TEXTS | {NULL: None}).items()]
    return spark.createDataFrame(rows, ["id", "text", "own"]).coalesce(1).localCheckpoint()


def by_id(frame):
    return {row.id: row for row in frame.collect()}


@pytest.fixture(scope="module")
def labelled(texts):
    stages = [LanguageIdentifier(), FormalityFeatures(), FormalityClassifier(), RegisterClassifier()]
    return by_id(PipelineModel(stages).transform(texts))


@pytest.mark.parametrize("task", ["formality", "register"])
def test_the_labels_are_those_of_the_label_command(labelled, registra, task):
    lines = [json.loads(line) for line in registra("label", SAMPLE, "--task", task).out.splitlines()]
    assert len(lines) == len(TEXTS)
    for number, line in zip(TEXTS, lines, strict=True):
        for name in line.keys() - {"id"}:
            assert labelled[number][task][name] == line[name]


def test_every_row_stays_with_its_own_columns(labelled):
    assert {number: (row.text, row.own[0]) for number, row in labelled.items()} == {
        number: (text, number) for number, text in (TEXTS | {NULL: None}).items()
    }
    assert [labelled[number].language for number in (FORUM, RECIPE, 9)] == ["fr", "en", "de"]
    assert [labelled[number].formality.label for number in (FORUM, NOVEL)] == ["casual", "formal"]
    assert labelled[RECIPE].features is None
    for row in (labelled[EMPTY], labelled[NULL]):
        assert (row.language, row.features) == (None, None)
        assert tuple(row.formality) == (*row.register, None) == ("undetermined", [], None, {}, None)


@pytest.mark.skipif(SPARK_LINE == "3.5", reason="the main job is compared once, on the default line")
def test_segments_features_and_labels_are_those_of_the_main_job(texts, registra, tmp_path):
    assert registra("run", SAMPLE, "--lake", tmp_path, "--set", "segments.size=150").status == 0
    stored = open_lake(tmp_path).sql("""
        SELECT source_id::INT AS id, segments.position, segments.text, segments.language, label, confidence, features
        FROM segments JOIN documents USING (doc_id)
        LEFT JOIN labels USING (segment_id) LEFT JOIN features USING (segment_id)""")
    on_segments = {"inputCol": "segment", "languageCol": "language", "lake": tmp_path}
    stages = [Segmenter(size=150), LanguageIdentifier(inputCol="segment")]
    stages += [FormalityFeatures(**on_segments), FormalityClassifier(**on_segments)]
    ours = {(row.id, row.position): row for row in PipelineModel(stages).transform(texts).collect()}

    assert ours.pop((EMPTY, None)).segment is ours.pop((NULL, None)).segment is None
    assert len(ours) == stored.num_rows > len(TEXTS)
    for expected in stored.to_pylist():
        row = ours[expected["id"], expected["position"]]
        assert (row.segment, row.language) == (expected["text"], expected["language"])
        assert (row.formality.label, row.formality.confidence) == (
            expected["label"] or "undetermined",
            expected["confidence"],
        )
        if row.language == "fr":
            assert row.features.tolist() == [expected["features"][name] for name in FormalityFeatures.names]


def test_sql_functions_take_a_text_and_perhaps_its_language(spark, texts, labelled):
    register_functions(spark)
    texts.createOrReplaceTempView("posts")
    name = FormalityFeatures.names[-1]
    rows = by_id(
        spark.sql(f"""
            SELECT id, registra_segments(text) AS pieces, registra_language(text) AS language,
                registra_register(text).labels AS registers, registra_features(text).{name} AS feature,
                registra_formality(text).label AS formality, registra_formality(text, 'yo').label AS as_yoruba
            FROM posts""")
    )
    expected = labelled[FORUM]
    assert rows[FORUM][1:] == (
        *([TEXTS[FORUM]], "fr", expected.register.labels, expected.features[-1]),
        *("casual", "undetermined"),
    )
    assert rows[NULL][1:] == ([], None, [], None, "undetermined", "undetermined")


def test_a_saved_pipeline_holds_its_model(texts, labelled, tmp_path):
    folder, saved = shutil.copytree(SHIPPED / "formality", tmp_path / "mine"), tmp_path / "a pipeline"
    classifier = FormalityClassifier().setModel(folder).setInputCol("segment").setOutputCol("tone")
    Pipeline(stages=[Segmenter(positionCol="place"), classifier]).fit(texts).save(str(saved))
    shutil.rmtree(folder)

    loaded = PipelineModel.load(str(saved))
    loaded.write().overwrite().save(str(saved))
    rows = by_id(loaded.transform(texts))
    assert (rows[NOVEL].place, rows[NOVEL].tone) == (0, labelled[NOVEL].formality)

    stage = next(saved.glob("stages/1_*"))
    with pytest.raises(RegistraError, match="FormalityClassifier, not a RegisterClassifier"):
        RegisterClassifier.load(str(stage))
    (stage / "model" / "network.onnx").unlink()
    with pytest.raises(RegistraError, match="is not the model that was saved"):
        FormalityClassifier.load(str(stage))


def test_style_vectors_are_those_of_the_normalised_texts(spark, tmp_path):
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers

    from registra.style.encoder import StyleEncoder
    from registra.style.network import Parts
    from registra.style.scratch import scratch_network

    tokenizer = Tokenizer(models.WordLevel({"?": 0, "Hi": 1, "USER": 2, "anna": 3, "!": 4}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    torch.manual_seed(0)
    folder = StyleEncoder(Parts(tokenizer=tokenizer, network=scratch_network(tokenizer).eval())).save(tmp_path / "e")
    plain, normalised = load_model(folder).encode(["Hi @anna !", "Hi [USER] !"])
    StyleEmbedder(model=folder).save(str(tmp_path / "stage"))
    shutil.rmtree(folder)

    frame = spark.createDataFrame([(0, None), (1, "Hi @anna !"), (2, " ")], ["id", "text"]).coalesce(1)
    embedder = StyleEmbedder.load(str(tmp_path / "stage"))
    embedder.register(spark, "voice")
    rows = by_id(embedder.transform(frame).selectExpr("*", "voice(text) AS listed", "voice(NULL) AS nothing"))
    assert rows[0].style is rows[2].style is rows[1].nothing is None
    assert np.allclose([rows[1].style.toArray(), rows[1].listed], normalised, atol=1e-6)
    assert not np.allclose(plain, normalised, atol=1e-3)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: LanguageIdentifier(outputCol="OWN"), "there is a column OWN already"),
        (lambda: Segmenter(positionCol="id"), "another positionCol"),
        (lambda: LanguageIdentifier(inputCol="id"), "holds bigint, where text is needed"),
        (lambda: Segmenter(length=3), "no parameter length"),
        (lambda: RegisterClassifier(model=SHIPPED / "formality"), "a register model is needed"),
    ],
)
def test_mistakes_are_named_before_any_task_runs(texts, build, message):
    with pytest.raises(UsageError, match=message):
        build().transform(texts)


@pytest.mark.skipif(SPARK_LINE != "3.5", reason="the tests load Spark NLP's jar on Spark 3.5")
def test_one_pipeline_with_spark_nlp_saves_and_loads(spark, tmp_path):
    from sparknlp.annotator import SentenceDetector, Tokenizer
    from sparknlp.base import DocumentAssembler

    sentences = [
        "The kettle boils quickly and the handle stays cool.",
        "Ouais c'est trop ouf, j'ai grave kiffé ce truc !",
    ]
    frame = spark.createDataFrame([(" ".join(sentences),)], ["text"]).coalesce(1)
    stages = [
        Segmenter(),
        DocumentAssembler().setInputCol("segment").setOutputCol("document"),
        SentenceDetector().setInputCols("document").setOutputCol("sentence").setExplodeSentences(True),
        LanguageIdentifier(inputCol="sentence"),
        Tokenizer().setInputCols("sentence").setOutputCol("token"),
        FormalityClassifier(inputCol="sentence", languageCol="language"),
    ]
    Pipeline(stages=stages).fit(frame).save(str(tmp_path / "mixed"))
    rows = PipelineModel.load(str(tmp_path / "mixed")).transform(frame).collect()
    assert [(row.token[1].result, row.language) for row in rows] == [("kettle", "en"), ("c'est", "fr")]
    assert rows[1].formality.label == "casual"
    assert rows[0].formality.score > rows[1].formality.score


@pytest.mark.parametrize("stage", [Segmenter, FormalityClassifier])
def test_overwrite_replaces_a_saved_stage_and_nothing_else(spark, tmp_path, stage):
    for name in ("first", "second"):
        stage(outputCol=name).write().overwrite().save(str(tmp_path / "stage"))
    (tmp_path / "stage" / "notes.txt").write_text("mine")
    for path in (tmp_path, tmp_path / "stage", tmp_path / "stage" / "notes.txt"):
        with pytest.raises(UsageError, match="no part of a saved stage"):
            stage().write().overwrite().save(str(path))
    assert stage.load(str(tmp_path / "stage")).getOutputCol() == "second"
