import gzip
import itertools
import json
from collections import Counter
from pathlib import Path

import pytest

from registra.collect.options import DriftOptions
from registra.lake.store import Lake
from registra.lake.tables.collection import FETCHES, SEARCH_HITS
from registra.lake.tables.records import FORGOTTEN, INPUTS
from registra.lake.tables.texts import CORPUS, DOCUMENTS, LABELS
from registra.pipelines.choosing import choose_model
from registra.pipelines.collect.crawl import erase_collected
from registra.pipelines.drift import measure_drift
from registra.pipelines.job import open_job
from registra.settings import load_settings
from registra.text.forgetting import url_digest

CONF = Path(__file__).parents[2] / "conf"
SENTENCES = {
    "casual": [
        "Ouais ben ça me saoule grave, j'ai pas de fric pour la bagnole là.",
        "Mon pote il vient pas bouffer, c'est trop relou ce truc mdr.",
        "Bah t'as vu le mec, il fout rien au boulot, ça craint quoi.",
        "Franchement j'en peux plus de ce bordel, on se casse direct.",
    ],
    "neutral": [
        "Le conseil municipal a voté le budget de la commune mardi soir.",
        "Les travaux de la gare doivent commencer au mois de septembre.",
        "La bibliothèque est ouverte au public du lundi au samedi.",
        "Le nombre de visiteurs a augmenté de dix pour cent cette année.",
    ],
    "formal": [
        "Il eût fallu que la marquise consentît derechef à le recevoir céans.",
        "Nous demeurâmes longtemps silencieux, et le crépuscule descendit sur la lande.",
        "Elle songea qu'il ne lui restait guère que le souvenir de sa splendeur.",
        "Nonobstant sa lassitude, le vieillard reprit le chemin de sa demeure.",
    ],
}


def texts(label):
    return [" ".join(order) for order in itertools.permutations(SENTENCES[label])]


def versions(lake):
    return {name: table.version() for name, table in lake.tables().items() if name != "runs"}


def test_the_papers_chain_in_one_command_then_nothing_new_drift_and_growth(
    spark, site, registra, tmp_path, notebook, read_alike
):
    # Half of a seed text each: a whole one would stay out of self-training as a copy of a test text.
    pages = {label: [f"{SENTENCES[label][3]} {end}" for end in SENTENCES[label][:3]] for label in ("casual", "formal")}
    sites = {
        label: site({f"/{n}": f"<html><body><article><p>{text}</p></article>" for n, text in enumerate(written)})
        for label, written in pages.items()
    }
    dictionary = site({})
    entries = {"slang": ["bagnole", "fric", "pote"], "literary": ["céans", "derechef", "nonobstant"]}

    def answer(request):
        web = sites["casual" if request.query["q"].split()[0] in entries["slang"] else "formal"]
        urls = [f"{dictionary.url}/word", *(web.url + path for path in web.routes)]
        return {"results": [{"url": url} for url in urls] if request.query["pageno"] == "1" else []}

    engine = site({"/search": answer})
    words = [
        {"word": word, "lang_code": "fr", "pos": "noun", "senses": [{"glosses": ["..."], "tags": [tag]}]}
        for tag, listed in entries.items()
        for word in listed
    ]
    (tmp_path / "words.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, words)).encode()))
    seed = [{"text": f"{text} {n}", "label": label} for label in SENTENCES for n, text in enumerate(texts(label)[:15])]
    (tmp_path / "seed.jsonl").write_text("\n".join(map(json.dumps, seed)))
    lake = Lake(tmp_path / "lake")
    changes = {
        "refresh.wiktionary": tmp_path / "words.jsonl.gz",
        "refresh.seed_file": tmp_path / "seed.jsonl",
        "refresh.drift.min_rows": 5,
        "search.endpoint": engine.url,
        "search.queries": 2,
        "search.delay": 0,
        "search.excluded_domains": f"[{dictionary.host}]",
        "crawl.delay": 0,
        "crawl.timeout": 600,
        "crawl.allow_private_hosts": "true",
        "duplicates.enabled": "false",
        "self_training.rounds": 2,
    }

    def refresh(*more, status=0):
        overrides = (f"--set={key}={value}" for key, value in changes.items())
        outcome = registra("refresh", "--config", CONF / "formality-paper.yaml", "--lake", lake.uri, *overrides, *more)
        assert outcome.status == status, outcome.err
        return json.loads(outcome.out)

    plan = refresh("--dry-run")
    assert (plan["rebuild_lexicon"], plan["search"]["queries"], plan["self_train_at_documents"]) == (True, 4, 0)
    assert engine.log == [] and not (tmp_path / "lake").exists()

    summary = refresh()
    assert summary["outcomes"] == {"fetched": 6} and dictionary.log == []
    labelled = {row["text"]: row["formality"] for row in lake.rows(CORPUS)}
    assert set(labelled) == {*pages["casual"], *pages["formal"]} and set(labelled.values()) <= set(SENTENCES)
    assert [row["round"] for row in lake.rows("models", model_version=summary["models"]["formality"])] == [None]
    assert lake.rows("models", round=1)[0]["metrics"]["accepted"] > 0 and lake.rows("models", round=2)
    table = Counter((labelled[text], register) for register, found in pages.items() for text in found)
    assert {(row["label"], row["query_register"]): row["segments"] for row in summary["labels_by_query"]} == table

    before, asked = versions(lake), [len(server.log) for server in (engine, *sites.values())]
    plan = refresh("--dry-run")
    assert (plan["rebuild_lexicon"], plan["search"]["queries"], plan["crawl"]["pages"]) == (False, 0, 0)
    assert (plan["ingest"]["files"], plan["self_train_at_documents"]) == (0, 8)
    assert refresh()["models"] == summary["models"]
    assert versions(lake) == before
    assert [len(server.log) for server in (engine, *sites.values())] == asked

    english = [{"text": f"The weather was fine on day {day}, so we all walked to the harbour."} for day in range(6)]
    (tmp_path / "english.jsonl").write_text("\n".join(map(json.dumps, english)))
    changes["refresh.inputs"] = tmp_path / "english.jsonl"
    for _ in range(2):  # A scheduler's retry must not hide it.
        assert "rejected went from 0% to 100%" in refresh(status=1)["problems"][0]
    assert refresh("--set=refresh.drift.reject_rate=1")["status"] == "succeeded"

    more = [{"text": f"{SENTENCES['neutral'][3]} {end}"} for end in SENTENCES["neutral"][:2]]
    (tmp_path / "french.jsonl").write_text("\n".join(map(json.dumps, more)))
    changes["refresh.inputs"] = tmp_path / "french.jsonl"
    grown = refresh()
    assert grown["drift"] == [] and len({row["pool_batch"] for row in lake.rows("models", round=1)}) == 2
    scores = {row["setting"]: row for row in lake.rows("evaluations", experiment="promote")}
    winner = max(scores["candidate"], scores["current"], key=lambda row: row["value"])
    assert grown["models"]["formality"] == winner["model_version"]

    shown = notebook("formality-paper", lake.uri, shares="by_query.to_dict()")["shares"]
    assert grown["labels_by_query"]
    for row in grown["labels_by_query"]:
        assert shown[row["query_register"]][row["label"]] == pytest.approx(row["share"], abs=0.006)
    read_alike(lake.uri, "refresh")
    hits = lake.count(SEARCH_HITS)
    lake.append_rows(FORGOTTEN, [{"digest": url_digest(f"{sites['casual'].url}/0")}])
    with open_job("forget", load_settings(lake=lake.uri)) as job:
        erase_collected(job)
    assert 0 < lake.count(SEARCH_HITS) < hits
    read_alike(lake.uri, tables=["fetches", "search_hits"])


def test_drift_is_the_rise_in_rejects_and_the_share_that_changed_class(tmp_path):
    lake = Lake(tmp_path)
    lake.append_rows(INPUTS, [{"batch": 1, "records": 20, "rejects": 10}, {"batch": 2, "records": 10, "rejects": 0}])
    before = [{"language": "fr", "formality": "casual", "register": "NA"}] * 8 + [{"language": "en"}] * 2
    now = [{"language": "fr", "formality": "formal"}] * 3 + [{"language": "en"}] * 6 + [{"language": None}]
    lake.append_rows(CORPUS, [row | {"batch": batch} for batch, rows in ((1, before), (2, now)) for row in rows])
    rejects, language = measure_drift(lake, 1, DriftOptions(min_rows=4))
    assert (rejects.shift, rejects.problem, language.shift) == (-0.5, None, 0.5)
    assert "en went from 20% to 60%" in language.problem and "refresh.drift.language_mix=1" in language.problem
    formality = measure_drift(lake, 1, DriftOptions(min_rows=3))[-1]
    assert (formality.name, formality.shift, formality.setting) == ("formality", 1, "label_mix")


def test_a_page_that_both_lexicons_found_counts_half_for_each(registra, tmp_path):
    lake, model = Lake(tmp_path), choose_model("shipped", "formality", load_settings()).version
    hits = [("a", "casual"), ("a", "casual"), ("b", "casual"), ("copy", "formal")]
    lake.append_rows(SEARCH_HITS, [{"url": url, "register": register} for url, register in hits])
    lake.append_rows(FETCHES, [{"requested_url": url, "key": url} for url in ("a", "a", "b", "copy")])
    copy = {"doc_id": "copy", "key": "copy", "duplicate_of": "b"}
    lake.append_rows(DOCUMENTS, [{"doc_id": "a", "key": "a"}, {"doc_id": "b", "key": "b"}, copy])
    labels = [{"doc_id": doc, "segment_id": f"{doc}-0", "label": "casual", "model_version": model} for doc in "ab"]
    lake.append_rows(LABELS, [*labels, labels[0] | {"label": "formal", "model_version": "older"}])
    rows = map(json.loads, registra("evaluate", "queries", "--lake", tmp_path).out.splitlines())
    assert [tuple(row.values()) for row in rows] == [("casual", "casual", 1.5, 0.75), ("casual", "formal", 0.5, 0.25)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "collects nothing"),
        (["--set=refresh.search=true"], "search.endpoint"),
        (["--config", CONF / "refresh.yaml"], "inbox"),
    ],
)
def test_a_faulty_recipe_is_refused_before_any_work(registra, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    outcome = registra("refresh", "--lake", tmp_path / "lake", *arguments)
    assert outcome.status == 2 and message in outcome.err


def test_an_empty_inbox_is_nothing_new(registra, tmp_path):
    (tmp_path / "inbox").mkdir()
    outcome = registra("refresh", "--lake", tmp_path / "lake", f"--set=refresh.inputs={tmp_path / 'inbox'}")
    assert (outcome.status, json.loads(outcome.out)["problems"]) == (0, [])


def test_a_crawl_that_reaches_nobody_fails_the_refresh(spark, site, registra, tmp_path):
    down = site({"*": (503, {}, b"")})
    (tmp_path / "urls.txt").write_text("\n".join(f"{down.url}/{n}" for n in range(20)))
    changes = [f"refresh.crawl={tmp_path / 'urls.txt'}", "crawl.allow_private_hosts=true", "crawl.retries=0"]
    outcome = registra("refresh", "--lake", tmp_path / "lake", *(f"--set={change}" for change in changes))
    assert outcome.status == 1
    assert json.loads(outcome.out)["problems"][0].startswith("no host could be reached")
