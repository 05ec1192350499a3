"""The quality model, on model-written texts."""

import base64
import csv
import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from registra import load_model, open_lake
from registra.quality import QUALITY

from ..faults.material import french, lines

SAMPLE = Path(__file__).parents[2] / "docs" / "sample"
MENU = (
    "Home About Services Products Blog Careers Contact Login Register Cart Search Men Women Kids Sale Shoes Bags "
    "Accessories New Arrivals Gift Cards"
)
JUNK = {
    "repetition": "立即下载 免费试用 " * 40,
    "encoded": base64.b64encode(random.Random(0).randbytes(600)).decode(),
    "garbled": "Сегодня в городе открылась новая библиотека для детей.".encode().decode("cp1252", "replace"),
    "code": "function add(a, b) { var sum = a + b; if (sum > max_sum) { log(sum); } return items[i].total(sum); }",
    "few_letters": " ".join(f"{n * 7919 % 1000}.{n:02d}" for n in range(60)),
    "gibberish": "sdkfjh weoiru xcmvn aslkdj qpwoei zmxncb lkjhsdf oiuwer mnbxcv",
    "word_list": MENU,
    "notice": "Diese Seite wurde leider nicht gefunden. Bitte kehren Sie zur Startseite zurück.",
}
CLEAN = [
    "lol",
    "10/10",
    "👍",
    "Mine gave a 404 too, but it came back after lunch and I got my tickets.",
    "You can find it here: https://example.org/undergraduate/academic-policies/graduation-requirements?id=58&type=major",
    "Set x = 1; then the loop ends after one pass, which is what you wanted in the first place (I think).",
    "今天天气很好，我们一家人去公园散步，孩子们在草地上放风筝，玩得很开心。",
    "เมื่อวานนี้ฉันไปตลาดกับแม่ เราซื้อผักและผลไม้มาหลายอย่าง แล้วกลับมาทำอาหารเย็นด้วยกัน",
    "O João não veio à reunião porque a irmã está doente, mas avisou a direção de manhã.",
]


@pytest.fixture(scope="module")
def model():
    return load_model("quality")


@pytest.mark.parametrize("reason", QUALITY.reasons)
def test_each_kind_of_junk_is_named(model, reason):
    [found] = model.predict([JUNK[reason]])
    assert (found.label, found.reason) == ("junk", reason)


@pytest.mark.parametrize("text", CLEAN + french()[:6])
def test_what_people_write_is_clean(model, text):
    [found] = model.predict([text])
    assert (found.label, found.reason) == ("clean", None)


@given(st.text() | st.text("ab {};=(\n", min_size=60))
def test_any_text_gets_the_same_answer_in_any_company(model, text):
    [alone] = model.predict([text], [None])
    assert model.predict([MENU, text], ["en", None])[1] == alone
    assert (alone.label == "undetermined") == (not text.strip())


@pytest.mark.parametrize(
    ("name", "task", "label"), [("junk", "quality", "junk"), ("scraps", "register", "undetermined")]
)
def test_the_reported_faults(registra, data, name, task, label):
    printed = registra("label", data.parent / "faults" / "tables" / f"{name}.jsonl", "--task", task).out
    assert {json.loads(line)["label"] for line in printed.splitlines()} == {label}


def test_junk_stays_in_the_corpus_without_other_labels_and_teaches_nothing(registra, spark, tmp_path):
    junk = "Ouais mdr trop cool ton truc, j'kiffe grave ! " * 30
    casual = "Ouais bof, j'sais pas trop, c'est chelou ton truc mdr. T'inquiète, on en reparle demain !"
    texts = lines(tmp_path / "texts.jsonl", [{"text": text} for text in (junk, casual, CLEAN[3])])
    lake = ("--lake", tmp_path / "lake")
    done = registra("run", texts, "--seed", SAMPLE / "seed.jsonl", "--set=self_training.rounds=1", *lake)
    assert done.status == 0, done.err

    def query(sql):
        return [tuple(row.values()) for row in open_lake(tmp_path / "lake").sql(sql).to_pylist()]

    others = "register IS NULL, registers IS NULL, formality IS NULL, formality_score IS NULL"
    assert query(f"SELECT quality, quality_reason, {others} FROM corpus ORDER BY length(text)") == [
        *[("clean", None, False, False, False, False)] * 2,
        ("junk", "repetition", True, True, True, True),
    ]
    assert query("SELECT text FROM labels JOIN documents USING (doc_id) WHERE round = 1") == [(casual,)]
    assert registra("export", "--quality", "Junk", "-o", tmp_path / "junk.jsonl", *lake).status == 0
    assert json.loads((tmp_path / "junk.jsonl").read_text())["text"].strip() == junk.strip()
    registra("review", "--task", "register", "--output", tmp_path / "sheet.csv", *lake)
    sheet = csv.DictReader((tmp_path / "sheet.csv").read_text("utf-8-sig").splitlines())
    assert {row["text"] for row in sheet} == {casual, CLEAN[3]}


def test_training_learns_what_the_inspectors_call_unnatural(registra, tmp_path, monkeypatch):
    monkeypatch.setattr("registra.quality.training._ORDINARY", 300)
    monkeypatch.setattr("registra.quality.training._OF_EACH_KIND", 60)
    chance, prose = random.Random(0), french()

    def page(unnatural):
        text = " ".join(chance.sample(prose, 3))
        return text.upper() if unnatural else text

    def table(name, header, rows):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=";").writerows([header, *rows])
        return tmp_path / name

    rows = [(page(n % 3 == 0), "fr", str(n % 3 == 0).upper()) for n in range(120)]
    web = table("web.csv", ["text", "language"], [(page(False), "fr") for _ in range(100)])
    command = ("train", "quality", "--web", web, "--output", tmp_path / "model")
    assert "needs `unnatural`" in registra(*command, web).err
    done = registra(*command, table("judged.csv", ["Text", "Language", "Unnatural"], rows))
    assert json.loads(done.out)["held_out"]["auc"] == 1
    found = load_model(tmp_path / "model").predict([page(True), page(False)])
    assert [each.label for each in found] == ["junk", "clean"]
