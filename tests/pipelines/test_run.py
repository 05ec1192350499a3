"""The life of one lake, as one test in named steps: two kills, reruns, a refresh, promotion and forgetting."""

import json
import shutil
from pathlib import Path

import mlflow
import polars
import pyarrow.parquet as pq
import pytest

from registra import load_model, open_lake
from registra.lake.store import Lake
from registra.lake.tables.records import INPUTS
from registra.pipelines.training import self_train

ROOT = Path(__file__).parents[2]
SEED = ROOT / "docs" / "sample" / "seed.jsonl"
SETTINGS = ["--set", "self_training.rounds=2", "--set", "self_training.threshold=0.6"]
SECRET = (
    "Zygomatique, mon pote, franchement j'ai trop kiffé ta soirée d'hier, on s'est bien marrés et la bouffe était "
    "super bonne, faut qu'on remette ça vite fait avec toute la bande, hein, tu me diras quand t'es dispo."
)

pytestmark = pytest.mark.usefixtures("spark")


class Killed(BaseException):
    pass


@pytest.fixture
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("à part") / "mes données"
    shutil.copytree(ROOT / "docs" / "sample" / "texts", home / "in")
    lines = [json.dumps({"id": 1, "url": "https://blog.example.org/a", "text": SECRET}), "{not json"]
    lines += [
        json.dumps({"id": row["id"], "text": row["text"]}) for row in map(json.loads, SEED.read_text().splitlines())
    ]
    (home / "in" / "more.jsonl").write_text("\n".join(lines))
    return home


@pytest.fixture
def command(registra, home):
    return lambda *arguments: registra(*arguments, "--lake", home / "lake", *SETTINGS)


@pytest.fixture
def query(home):
    return lambda text: [tuple(row.values()) for row in open_lake(home / "lake").sql(text).to_pylist()]


def versions(home):
    return {name: delta.version() for name, delta in Lake(home / "lake").tables().items() if name != "runs"}


def test_the_parent_run_shows_the_registered_model_and_not_a_dropped_round(registra, home, tmp_path, monkeypatch):
    shared = ["--lake", tmp_path / "lake", *SETTINGS, "--set=models.registers=none", "--set=duplicates.enabled=false"]
    monkeypatch.setattr(self_train.loop, "accuracy", lambda *_, scores=[0.25, 0.75]: scores.pop())
    outcome = registra("run", home / "in" / "texts.jsonl", "--seed", SEED, *shared)
    assert "round 2: dev accuracy 0.250, worse, so dropped" in outcome.err

    [model] = Lake(tmp_path / "lake").rows("models", round=None, task="formality")
    client = mlflow.MlflowClient(*[f"sqlite:///{tmp_path}/lake/mlflow.db"] * 2)
    shown = client.get_run(model["mlflow_run_id"]).data.metrics
    assert (shown["dev_accuracy"], shown["kept"], shown["best_round"]) == (0.75, 1, 1)
    assert model["metrics"].items() <= shown.items()


def test_the_life_of_a_lake(home, command, query, monkeypatch, notebook, read_alike):
    the_main_job_survives_kills_and_labels_the_corpus(home, command, query, monkeypatch)
    a_label_leads_to_its_model_its_run_and_what_it_learned_from(home, query)
    the_same_command_again_changes_no_table(home, command)
    only_new_and_changed_files_are_read_and_an_unreadable_one_is_named(home, command, query)
    the_notebook_and_other_engines_read_the_lake(home, notebook, read_alike)
    maintain_leaves_one_file_a_table_and_every_row(home, command, query)
    after_promotion_the_same_run_relabels_with_the_promoted_model_and_old_labels_stay(home, command, query)
    a_forgotten_site_leaves_no_trace_and_does_not_come_back(home, command, query)
    other_engines_read_what_maintain_and_forget_left(home, read_alike)
    the_check_notices_a_lost_row(home, command)


def the_main_job_survives_kills_and_labels_the_corpus(home, command, query, monkeypatch):
    append_rows, update_model = Lake.append_rows, self_train.update_model

    def die_before_the_batch_is_done(lake, table, *rest):
        if table is INPUTS:
            raise Killed
        append_rows(lake, table, *rest)

    def die_before_round_two_is_done(lake, version, **columns):
        if version.endswith("-r2"):
            raise Killed
        update_model(lake, version, **columns)

    for place, name, death in [
        (Lake, "append_rows", die_before_the_batch_is_done),
        (self_train, "update_model", die_before_round_two_is_done),
    ]:
        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(place, name, death)
            command("run", home / "in", "--seed", SEED)
    outcome = command("run", home / "in", "--seed", SEED)

    assert outcome.status == 0, outcome.err
    assert "round 1:" not in outcome.err
    assert "round 2:" in outcome.err
    assert query("SELECT dataset, records, rows, rejects, present FROM inputs ORDER BY 1") == [
        ("market", 1, 1, 0, 0),
        ("more", 20, 19, 1, 0),
        ("texts", 11, 10, 1, 0),
    ]
    assert query("SELECT parse_filename(source), position, reason FROM rejects ORDER BY 1") == [
        ("more.jsonl", 2, "malformed"),
        ("texts.jsonl", 11, "no_text"),
    ]
    assert json.loads(outcome.out)["tables"]["corpus"] == 29
    formality = dict(query("SELECT metadata['kind'], formality FROM corpus WHERE dataset = 'texts'"))
    assert [formality[kind] for kind in ("forum", "guide", "novel", "recipe")] == [
        "casual",
        "neutral",
        "formal",
        "neutral",
    ]
    assert query("SELECT 'HI' IN registers FROM corpus WHERE metadata['kind'] = 'recipe'") == [(True,)]
    assert query("SELECT title, text LIKE '%Mentions%' FROM corpus WHERE dataset = 'market'") == [
        ("Le marché couvert rouvre samedi", False)
    ]
    assert command("status", "--check").status == 0
    assert polars.read_delta(str(home / "lake" / "corpus")).height == 29


def a_label_leads_to_its_model_its_run_and_what_it_learned_from(home, query):
    [(version, parent)] = query("SELECT model_version, mlflow_run_id FROM models WHERE promoted_at IS NOT NULL")
    client = mlflow.MlflowClient(*[f"sqlite:///{home}/lake/mlflow.db"] * 2)
    children = client.search_runs([client.get_run(parent).info.experiment_id], f"tags.mlflow.parentRunId = '{parent}'")
    rounds = {run.info.run_name: run.info.run_id for run in children}
    assert sorted(run.info.run_name for run in children) == ["round 1", "round 2"]
    assert client.get_model_version_by_alias("registra-formality", "current").tags["model_version"] == version

    trained_on = pq.read_table(
        client.download_artifacts(rounds["round 2"], "trained_on.parquet", str(home))
    ).to_pylist()
    accepted = query("SELECT segment_id, label FROM labels WHERE round = 1")
    assert accepted
    assert sorted((row["id"], row["label"]) for row in trained_on if not row["given"]) == sorted(accepted)
    dev_texts = pq.read_table(home / "lake" / "_dev" / "formality.parquet")["text"].to_pylist()
    assert not set(dev_texts) & {
        text for (text,) in query("SELECT text FROM segments JOIN labels USING (segment_id) WHERE round > 0")
    }

    [stored] = query(
        f"SELECT confidence FROM labels JOIN segments USING (segment_id) "
        f"WHERE model_version = '{version}' AND text LIKE 'Zygo%'"
    )
    for model in (load_model("formality", home / "lake"), load_model("models:/registra-formality/1", home / "lake")):
        assert model.predict([SECRET])[0].confidence == pytest.approx(stored[0], abs=1e-3)
    served = mlflow.pyfunc.load_model(client.get_model_version("registra-formality", "1").source)
    assert served.predict([SECRET])[0]["label"] == "casual"


def the_same_command_again_changes_no_table(home, command):
    before = versions(home)
    assert json.loads(command("run", home / "in", "--seed", SEED).out)["new"] == {}
    assert versions(home) == before


def only_new_and_changed_files_are_read_and_an_unreadable_one_is_named(home, command, query):
    texts = home / "in" / "texts.jsonl"
    texts.write_text(texts.read_text().replace("La marquise", "La duchesse"))
    (home / "in" / "2024").mkdir()
    (home / "in" / "2024" / "texts.csv").write_text(f'ID;Text\n1;"{SECRET}"\n')
    (broken := home / "in" / "broken.warc.gz").write_bytes(b"\x1f\x8b this is no archive")
    outcome = command("run", home / "in", "--seed", SEED)
    broken.unlink()

    assert outcome.status == 1
    assert "broken.warc.gz" in outcome.err.splitlines()[-1]
    assert "round" not in outcome.err
    assert query("SELECT dataset, rows, rejects, present FROM inputs WHERE batch = 2 ORDER BY 1") == [
        ("2024/texts.csv", 1, 0, 0),
        ("texts", 1, 1, 9),
    ]
    assert query("SELECT count(*) FROM rejects") == [(2,)]
    assert query("SELECT left(text, 11), formality FROM corpus WHERE metadata['kind'] = 'novel'") == [
        ("La duchesse", "formal")
    ]
    assert query("SELECT dataset FROM corpus WHERE text LIKE 'Zygo%'") == [("more",)]
    assert command("status", "--check").status == 0


def the_notebook_and_other_engines_read_the_lake(home, notebook, read_alike):
    shown = notebook("explore", home / "lake", standing="dict(standing.values.tolist())", labels="list(examples.label)")
    assert shown["standing"] == {"in the corpus": 29, "copy": 2, "replaced": 1}
    assert shown["figures"] == 4 and {"casual", "neutral", "formal"} <= set(shown["labels"])
    read_alike(home / "lake", "run")


def maintain_leaves_one_file_a_table_and_every_row(home, command, query):
    before = query("SELECT doc_id, formality FROM corpus ORDER BY 1")
    assert "segments" in json.loads(command("maintain", "--keep-hours", 0).out)["compacted"]
    assert len(list((home / "lake" / "segments").glob("*.parquet"))) == 1
    assert query("SELECT doc_id, formality FROM corpus ORDER BY 1") == before
    assert json.loads(command("run", home / "in", "--seed", SEED).out)["new"] == {}


def after_promotion_the_same_run_relabels_with_the_promoted_model_and_old_labels_stay(home, command, query):
    before, [(labels,)] = versions(home), query("SELECT count(*) FROM labels")
    assert command("promote", "shipped", "--task", "formality", "--force").status == 0
    assert json.loads(command("run", home / "in", "--seed", SEED).out)["new"] == {"labels": 32}
    client = mlflow.MlflowClient(*[f"sqlite:///{home}/lake/mlflow.db"] * 2)
    assert client.get_registered_model("registra-formality").aliases == {}
    assert query("SELECT count(*) FROM labels") == [(labels + 32,)]
    assert {name for name, version in versions(home).items() if version != before[name]} == {
        "models",
        "labels",
        "corpus",
    }
    [(confidence,)] = query("SELECT formality_confidence FROM corpus WHERE text LIKE 'Zygo%'")
    assert confidence == pytest.approx(load_model("formality").predict([SECRET])[0].confidence, abs=1e-3)


def a_forgotten_site_leaves_no_trace_and_does_not_come_back(home, command, query):
    [(forgotten,)] = query("SELECT doc_id FROM documents WHERE domain = 'blog.example.org'")
    [(learned,)] = query(f"SELECT count(*) FROM labels WHERE round = 1 AND doc_id = '{forgotten}'")
    outcome = command("forget", "--domain", "Example.org")
    assert outcome.status == 0, outcome.err
    assert learned
    assert any(version.endswith("-r2") for version in json.loads(outcome.out)["models_trained_on_it"])
    assert query("SELECT dataset, formality FROM corpus WHERE text LIKE 'Zygo%'") == [("2024/texts.csv", "casual")]
    for table in Lake(home / "lake").tables():
        for file in (home / "lake" / table).rglob("*.parquet"):
            stored = str(pq.read_table(file).to_pydict())
            assert forgotten not in stored and "blog.example.org" not in stored, file

    (home / "in" / "more.jsonl").touch()
    counts = json.loads(command("run", home / "in").out)["new"]
    assert (counts["rows"], counts["present"], counts["forgotten"]) == (0, 18, 1)
    assert command("status", "--check").status == 0


def other_engines_read_what_maintain_and_forget_left(home, read_alike):
    read_alike(home / "lake", "forget", Lake(home / "lake").tables())


def the_check_notices_a_lost_row(home, command):
    Lake(home / "lake").delta("documents").delete("dataset = 'market'")
    outcome = command("status", "--check")
    assert outcome.status == 1
    assert "1 segments have no document" in outcome.err
