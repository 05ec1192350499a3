import json
import os
import subprocess
import sys
from pathlib import Path

import conllu
import pytest

from registra import open_lake
from registra.lake.store import Lake
from registra.lake.tables.texts import CORPUS
from registra.pipelines.analysis.taggers import from_pipeline
from registra.spark.platform import SPARK_LINE

TINY = Path(__file__).with_name("tiny.conllu")
on_spark_35 = pytest.mark.skipif(SPARK_LINE != "3.5", reason="the tests load Spark NLP's jar on Spark 3.5")
on_spark_4 = pytest.mark.skipif(SPARK_LINE == "3.5", reason="on Spark 3.5 the tests have the jar")

PAGES = {
    "https://a.example/chat": "L’enfant parle du jardin. Il dit qu'elle porte des fleurs.\n\n😀 ╦ Le chat dort-il ?",
    "https://b.example/porte": "La porte des voisins est ouverte aujourd'hui, mais le jardin est petit.",
    "https://c.example/kettle": "The kettle boils quickly and the handle stays cool.",
}


@pytest.fixture
def lake(tmp_path):
    """Only `corpus`, which is all that the job reads."""
    rows = [{"doc_id": url[8], "url": url, "text": text, "word_count": 9} for url, text in PAGES.items()]
    languages = ["fr", "fr", "en"]
    Lake(tmp_path / "lake").append_rows(CORPUS, [r | {"language": c} for r, c in zip(rows, languages, strict=True)])
    return tmp_path / "lake"


@pytest.fixture
def annotate(registra):
    def command(lake, *arguments):
        outcome = registra("annotate", "--lake", lake, *arguments)
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return command


def words(sentence):
    return " ".join(f"{word['form']}/{word['lemma']}/{word['upos']}" for word in sentence)


@pytest.mark.spark35
@on_spark_35
def test_a_treebank_annotates_what_is_new_and_forget_erases_it(spark, registra, annotate, read_alike, tmp_path):
    lake, pages, output = tmp_path / "lake", tmp_path / "pages.jsonl", tmp_path / "out.conllu"
    pages.write_text("\n".join(json.dumps({"url": url, "text": text}) for url, text in PAGES.items()))
    no_models = [f"--set=models.{task}=none" for task in ("formality", "registers", "quality", "style")]
    assert registra("run", pages, "--lake", lake, *no_models).status == 0

    first = annotate(lake, "--treebank", TINY, "--where", "domain = 'a.example'", "--output", output)
    assert (first["languages"], first["new"]) == (["fr"], {"documents": 1, "sentences": 3})
    child, flowers, cat = conllu.parse(output.read_text())
    assert words(child) == (
        "L’/le/DET enfant/enfant/NOUN parle/parler/VERB du/_/_ de/de/ADP le/le/DET jardin/jardin/NOUN ././PUNCT"
    )
    assert [word["id"] for word in child][2:6] == [3, (4, "-", 5), 4, 5]
    assert [word["form"] for word in child if word["misc"] == {"SpaceAfter": "No"}] == ["L’", "jardin"]
    assert "qu'/que/SCONJ elle/lui/PRON porte/porter/VERB des/un/DET" in words(flowers)
    assert [word["form"] for word in cat] == ["😀", "╦", "Le", "chat", "dort", "-il", "?"]
    assert child.metadata["url"] == "https://a.example/chat"
    assert ["newpar" in sentence.metadata for sentence in (child, flowers, cat)] == [True, False, True]

    assert annotate(lake, "--treebank", TINY)["new"] == {"documents": 1, "sentences": 1}
    assert annotate(lake, "--treebank", TINY)["new"] == {"documents": 0, "sentences": 0}
    steps = open_lake(lake).sql("SELECT map_keys(timings) FROM runs WHERE command = 'annotate' ORDER BY started_at")
    assert steps[0].to_pylist() == [["tagger", "annotate"], ["annotate"], []]
    read_alike(lake, "annotate")

    assert registra("forget", "--lake", lake, "--domain", "a.example").status == 0
    assert annotate(lake, "--output", output)["exported_sentences"] == 1
    assert "porte/porte/NOUN des/_/_ de/de/ADP les/le/DET" in words(conllu.parse(output.read_text())[0])
    assert open_lake(lake).table("sentences")["text"].to_pylist() == [PAGES["https://b.example/porte"]]
    assert registra("status", "--lake", lake, "--check").status == 0


@pytest.mark.spark35
@on_spark_35
def test_a_named_or_saved_pipeline_replaces_an_earlier_one(spark, annotate, lake, tmp_path, monkeypatch):
    from pyspark.ml import Pipeline
    from sparknlp.annotator import PerceptronApproach, SentenceDetector, Tokenizer
    from sparknlp.base import DocumentAssembler, Finisher
    from sparknlp.pretrained import ResourceDownloader
    from sparknlp.training import POS

    tagged = "The|DT kettle|NN boils|VBZ quickly|RB and|CC the|DT handle|NN stays|VBZ cool|JJ .|."
    (examples := tmp_path / "tagged.txt").write_text(f"{tagged}\n" * 20)
    stages = [
        DocumentAssembler().setInputCol("text").setOutputCol("d").setCleanupMode("shrink"),
        SentenceDetector().setInputCols("d").setOutputCol("s"),
        Tokenizer().setInputCols("s").setOutputCol("t"),
        PerceptronApproach().setInputCols("s", "t").setOutputCol("p").setPosColumn("tags"),
        Finisher().setInputCols("p"),
    ]
    pipeline = Pipeline(stages=stages).fit(POS().readDataset(spark, str(examples)))
    # Stands for the download, and prints as it does.
    download = staticmethod(lambda *asked: print("download started") or (pipeline if asked == ("tags", "en") else None))
    monkeypatch.setattr(ResourceDownloader, "downloadPipeline", download)

    named = annotate(lake, "--pipeline", "tags", "--language", "en")
    pipeline.save(str(folder := tmp_path / "saved pipeline"))
    assert not from_pipeline(str(folder), ["en"]).neural
    saved = annotate(lake, "--pipeline", folder, "--language", "en")
    [row] = open_lake(lake).table("sentences").to_pylist()
    assert named["tagger"] != saved["tagger"] == row["tagger"]
    assert " ".join(f"{word['form']}|{word['xpos']}" for word in row["words"]) == tagged
    assert {(word["upos"], word["lemma"]) for word in row["words"]} == {(None, None)}
    (next(folder.glob("stages/1_*")) / "sentence_tensorflow").touch()
    assert from_pipeline(str(folder), ["en"]).neural


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give either --treebank or --pipeline"),
        (["--treebank", "missing.conllu"], "cannot read missing.conllu"),
        (["--treebank", TINY, "--formality", "polite"], "unknown formality polite"),
        (["--treebank", TINY, "--language", "fre"], "unknown language fre"),
        (["--pipeline", "./missing"], "is no saved Spark NLP pipeline"),
        (["--pipeline", "explain_document_md"], "name the one language"),
        (["--output", "never.conllu"], "no annotated document is selected"),
    ],
)
def test_mistakes_are_refused_before_spark_starts(registra, lake, arguments, message, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    outcome = registra("annotate", "--lake", lake, *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert list(tmp_path.iterdir()) == [lake]


@on_spark_4
def test_the_session_of_the_other_jobs_lacks_the_jar_and_says_how_to_add_it(spark, registra, lake):
    outcome = registra("annotate", "--lake", lake, "--treebank", TINY)
    assert outcome.status == 1
    assert "has no Spark NLP: submit with --packages" in outcome.err
    assert "com.johnsnowlabs.nlp:spark-nlp_2.13:" in outcome.err


@on_spark_4
def test_a_jar_that_does_not_resolve_leads_to_spark_35(lake, tmp_path):
    (empty := tmp_path / "ivy.xml").write_text(
        f"""<ivysettings><settings defaultResolver="empty"/><resolvers>
        <ibiblio name="empty" m2compatible="true" root="{tmp_path.as_uri()}"/></resolvers></ivysettings>"""
    )
    ivy = [f"--set=spark.conf.spark.jars.{setting}" for setting in (f"ivySettings={empty}", f"ivy={tmp_path}")]
    command = [sys.executable, "-m", "registra", "annotate", "--lake", lake, "--treebank", TINY, *ivy]
    failed = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert (failed.returncode, failed.stdout) == (1, "")
    assert "com.johnsnowlabs.nlp:spark-nlp_2.13:" in failed.stderr
    assert "pip install pyspark==3.5.10 delta-spark==3.3.3 spark-nlp==5.5.3 && registra annotate" in failed.stderr
