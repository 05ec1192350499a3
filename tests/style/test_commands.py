"""The style commands, as a user runs them."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from registra import load_model
from registra.lake.store import Lake, Mark
from registra.lake.tables.style import STEL_ANSWERS
from registra.lake.tables.texts import CORPUS, DOCUMENTS
from registra.pipelines.incremental import INGEST
from registra.pipelines.papers import style as style_train
from registra.settings import load_settings

PAIRS = "informal,formal\nhoi,Goedendag.\ndoei,Tot ziens.\n"
DUTCH = ["Ik heb m'n fiets vandaag in de stad laten staan.", "Hij heeft z'n sleutels gisteren op het werk verloren."]


def add(lake, batch, comments, language="xx"):
    columns = {
        "doc_id": "id",
        "key": "id",
        "author": "author",
        "text": "body",
        "thread_id": "link_id",
        "community": "subreddit",
    }
    shared = {"language": language, "batch": batch, "changed_batch": batch}
    rows = [{name: one[key] for name, key in columns.items()} | shared for one in comments]
    Lake(lake).append_rows(DOCUMENTS, rows, Mark(INGEST, batch))
    Lake(lake).append_rows(CORPUS, rows)


@pytest.fixture
def lake(spark, comments, tmp_path_factory):
    folder = tmp_path_factory.mktemp("style")
    add(folder, 1, comments)
    add(folder, 2, [comments[12 * n] | {"id": f"nl{n}", "body": body} for n, body in enumerate(DUTCH)], "nl")
    return folder


@pytest.fixture
def ask(registra, lake):
    def command(*arguments, status=0, **settings):
        changes = [part for key, value in settings.items() for part in ("--set", f"{key.replace('__', '.')}={value}")]
        done = registra(*arguments, *changes, "--lake", lake)
        assert done.status == status, done.err
        return done.err if status else [json.loads(line) for line in done.out.splitlines()]

    return command


def test_what_cannot_work_is_refused_before_any_triplet_is_built(ask, lake):
    assert "no such folder" in ask("train", "style", style__encoder="./absent", status=1)
    assert "GPU" in ask("train", "style", style__device=f"cuda:{torch.cuda.device_count()}", status=2)
    assert "too few authors" in ask("train", "style", triplets__languages="ja", status=1)
    assert "registra embed" in ask("similar", "hello", status=1)
    assert not (lake / "style_texts").exists()


def test_from_comments_to_similar_texts_and_forgetting(ask, lake, comments, tmp_path, read_alike):
    (tmp_path / "pairs.csv").write_text(PAIRS)
    [tasks] = ask("stel", "--output", tmp_path / "stel", "--formality", tmp_path / "pairs.csv")
    assert tasks == {"contraction": {"pairs": 2, "items": 4}, "formality": {"pairs": 2, "items": 4}}

    sheet = tmp_path / "stel" / "formality-review.csv"
    sheet.write_text(sheet.read_text() + "formality,yo,Hallo.,,,yes\n")
    assert ask("stel", "--output", tmp_path / "stel") == [tasks]
    assert ask("stel", "--output", tmp_path / "stel", "--reviewed", sheet)[0]["formality"]["pairs"] == 3

    [counts] = ask("triplets", triplets__mismatches="random")
    assert sum(split["authors"] for split in counts.values()) == 60
    [report] = ask("train", "style", style__encoder="scratch", style__epochs=8)
    tables = Lake(lake)
    assert tables.delta("triplets").count() == sum(split["triplets"] for split in counts.values())
    assert {"writer0", "writer1"}.isdisjoint(row["author"] for row in tables.rows("style_authors"))
    [measured], recorded = ask("evaluate", "style"), tables.rows("evaluations", experiment="evaluate")
    assert ask("evaluate", "style") == [measured]
    assert tables.rows("evaluations", experiment="evaluate") == recorded != []
    assert measured["scores"]["test/random"] == report["runs"][0]["scores"]["test/random"]
    assert measured["scores"]["test/random"]["accuracy"] > 0.85
    answers = tables.rows("stel_answers", experiment="evaluate", task="formality")
    assert sorted(row["item"] for row in answers) == list(range(6))
    assert np.mean([row["stel"] for row in answers]) == measured["scores"]["stel/formality"]["stel"]
    [stel] = ask("evaluate", "stel", tmp_path / "stel" / "formality.tsv", "--json")
    assert stel["formality"]["stel"] == measured["scores"]["stel/formality"]["stel"]

    assert [ask("embed")[0]["embedded"] for _ in range(2)] == [722, 0]
    add(lake, 3, [comments[0] | {"id": "new", "body": "Tuin baak - soon xD"}])
    assert ask("embed") == [{"model_version": report["model_version"], "embedded": 1, "vectors": 723, "communities": 3}]
    found = ask("similar", "> quoted\nTuin baak - soon xD", "--top", 4)
    assert (found[0]["text"], found[0]["similarity"]) == ("Tuin baak - soon xD", 1)
    vectors = {row["doc_id"]: np.array(row["vector"]) for row in tables.rows("style_vectors")}
    assert [row["doc_id"] for row in found] == sorted(vectors, key=lambda one: -vectors[one] @ vectors["new"])[:4]
    nearest = """SELECT b.community FROM style_profiles a, style_profiles b WHERE a.community = 'lower'
        ORDER BY list_cosine_similarity(a.vector, b.vector) DESC"""
    assert tables.sql(nearest)["community"].to_pylist() == ["lower", "quiet", "capitals"]

    read_alike(lake, "style")
    [forgotten] = ask("forget", "--author", tables.rows("style_authors")[0]["author"], "--author", "writer0")
    assert {"style_authors", "style_vectors"} <= set(forgotten["deleted"])
    kept = tables.count("style_vectors")
    assert sum(row["texts"] for row in tables.rows("style_profiles")) == kept < 723
    assert [row["texts"] for row in tables.rows("group_profiles", grouped_by="corpus")] == [kept]
    # Of the contraction's two sentences, writer0's is the anchor or the alternative of every item.
    assert {row["task"] for row in tables.rows("stel_answers")} == {"formality"}
    read_alike(lake, tables=Lake(lake).tables().keys() & forgotten["deleted"])


@pytest.mark.long
def test_an_encoder_learns_its_authors_from_the_shipped_one(ask, lake):
    [report] = ask("train", "style", style__encoder="shipped", style__epochs=2, triplets__mismatches="random")
    untuned, tuned = (each["test/random"]["auc"] for each in (report["untuned"]["capped"], report["runs"][0]["scores"]))
    assert 0.6 < untuned < tuned
    shipped, own = load_model("style"), load_model(report["folder"])
    assert set(own.cues.keys) > set(shipped.cues.keys)


def test_the_grid_of_the_thesis_resumes_and_is_analysed(ask, lake, tiny_roberta, monkeypatch, notebook, tmp_path):
    (tmp_path / "pairs.csv").write_text(PAIRS)
    ask("stel", "--output", tmp_path / "stel", "--formality", tmp_path / "pairs.csv")
    paper = {"preset": "paper", "style__encoder": tiny_roberta, "triplets__meaning": tiny_roberta}
    paper |= {"style__layers": 1, "style__epochs": 1, "style__learning_rate": 0.01, "style__batch_triplets": 16}
    launch, seeds = style_train.launch_tracked, []

    def launch_or_fail(job, run, training, *rest):
        seeds.append(training.seed)
        if len(seeds) == 20:
            raise style_train.RegistraError("the power went")
        return launch(job, run, training, *rest)

    monkeypatch.setattr(style_train, "launch_tracked", launch_or_fail)
    # Thirty dev triplets are too few to tell which seeds learn.
    monkeypatch.setattr(style_train, "has_learned", lambda tuned, untuned: len(seeds) != 2)
    assert "the power went" in ask("train", "style", **paper, status=1)
    [report] = ask("train", "style", **paper)
    assert seeds == [8, 1409, 1812] * 6 + [8, 1409] + [1409, 1812] + [8, 1409, 1812] * 5
    assert len({(run["setting"], run["seed"]) for run in report["runs"]}) == 36
    assert len(report["anova"]["test/random accuracy"]["effects"]) == 7
    assert report["not_learning"] == ["uncapped triplet 0.4, seed 1409"]
    best = max(report["runs"], key=lambda run: run["scores"]["dev"]["accuracy"])
    assert report["model_version"] == best["model_version"]
    assert Path(report["folder"], "modules.json").exists()

    answers = Lake(lake).rows("stel_answers", task="contraction")
    assert len(answers) == (36 + 2) * 4
    # Training changes none of these few answers, so some are changed here.
    # The first two items have z'n in their anchors, and the last two m'n.
    for row in answers:
        row["stel"] = float(row["item"] == 0 if "untuned" in row["setting"] else row["item"] >= 2)
    Lake(lake).replace_rows(STEL_ANSWERS, answers)
    shown = notebook(
        "style-paper",
        lake,
        mean="table_6.loc[('capped', 'contrastive', '0.5'), TEST]",
        p="p_values[TEST].to_dict()",
        rho="table_8.rho.dropna().to_dict()",
        table_10="table_10.values.tolist()",
    )
    expected = report["means"]["capped contrastive 0.5"]["test/random"]["accuracy"]
    assert shown["mean"] == "{mean:.3f} ± {deviation:.3f}".format(**expected)
    for effect, found in report["anova"]["test/random accuracy"]["effects"].items():
        assert shown["p"][effect] == pytest.approx(found["p"])
    assert shown["rho"] == pytest.approx({name: found["rho"] for name, found in report["spearman"].items()})
    assert shown["figures"] == 6
    assert shown["table_10"] == [["m'n", "z'n", 2, "z'n", "m'n", 1]]


def test_the_recipe_of_the_thesis_is_valid():
    settings = load_settings([str(Path(__file__).parents[2] / "conf" / "style-paper.yaml")])
    assert (settings.language.method, settings.style.margins) == ("langdetect", (0.4, 0.5, 0.6))
    assert "thenetherlands" in settings.reddit.subreddits
