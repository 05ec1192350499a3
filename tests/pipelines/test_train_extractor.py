import csv
import json
import random

import pytest

from registra.catalog import load_folder
from registra.errors import RegistraError
from registra.extraction.options import ExtractionOptions
from registra.extraction.page import extract


def page_and_gold(number):
    """Its owner wants the short notes, and not the long paragraphs that the shipped model would take."""
    generator = random.Random(number)

    def sentence(length):
        return " ".join(f"w{generator.randrange(5000)}" for _ in range(length)) + "."

    notes = [sentence(6) for _ in range(8)]
    html = "".join(f'<div class="link"><a href="/{n}">Section {n}</a></div>' for n in range(15))
    html += "<article>" + "".join(f"<p>{sentence(40)}</p>" for _ in range(8)) + "</article>"
    return html + '<div class="sidebar">' + "".join(f"<div>{note}</div>" for note in notes) + "</div>", notes


@pytest.fixture
def pages(tmp_path):
    folder = tmp_path / "pages"
    folder.mkdir()
    with (tmp_path / "gold.jsonl").open("w") as gold:
        for number in range(40):
            html, notes = page_and_gold(number)
            (folder / f"{number}.html").write_text(html)
            print(json.dumps({"url": f"{number}.html", "text": "\n".join(notes)}), file=gold)
    return folder


def rows(outcome):
    assert outcome.status == 0, outcome.err
    return [json.loads(line) for line in outcome.out.splitlines()]


def test_a_model_trained_on_ones_own_pages_replaces_the_shipped_one(registra, pages, tmp_path):
    arguments = ["train", "extractor", pages, "--gold", tmp_path / "gold.jsonl", "--output"]
    [trained], [again] = rows(registra(*arguments, tmp_path / "model")), rows(registra(*arguments, tmp_path / "again"))
    assert (trained["pages"], trained["version"]) == (40, again["version"])
    assert load_folder(tmp_path / "model").task == "extractor"
    html, notes = page_and_gold(99)
    assert extract(html, options=ExtractionOptions(model=tmp_path / "model")).text.split("\n") == notes

    (tmp_path / "again" / "first.onnx").write_text("cut off")
    with pytest.raises(RegistraError, match="damaged"):
        extract(html, options=ExtractionOptions(model=tmp_path / "again"))


def test_evaluation_scores_the_current_model_or_held_out_sites(registra, pages, tmp_path):
    arguments = ["evaluate", "extractor", pages, "--gold", tmp_path / "gold.jsonl"]
    [shipped], [held_out] = rows(registra(*arguments)), rows(registra(*arguments, "--hold-out", "sites"))
    assert shipped["f1"] < 0.3
    assert (held_out["f1"], held_out["pages"]) == (1, 40)
    assert "needs two or more" in registra(*arguments, "--hold-out", "sources").err


def test_snippets_may_come_from_a_spreadsheet(registra, tmp_path):
    (tmp_path / "a.html").write_text("<p>Kept, as it should be.</p><p>Kept too.</p>")
    with (tmp_path / "gold.csv").open("w", newline="") as gold:
        csv.writer(gold, delimiter=";").writerows([["URL", "With", "Without"], ["a.html", "Kept, as\nAbsent", "Menu"]])
    [row] = rows(registra("evaluate", "extractor", tmp_path / "a.html", "--gold", tmp_path / "gold.csv"))
    assert (row["unit"], row["precision"], row["recall"]) == ("snippets", 1, 0.5)


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        ('{"url": "other.html", "text": "a"}', "no page has a row"),
        ('{"url": "1.html"}', "line 1: a row needs"),
        ('{"url": "1.html", "text": "a"}\n{"url": "1.html", "text": "b"}', "line 2: 1.html already has other gold"),
        ('{"url": "1.html", "text": "a"}', "at least 10 pages"),
    ],
)
def test_unusable_gold_is_explained(registra, pages, tmp_path, gold, message):
    (tmp_path / "bad.jsonl").write_text(gold)
    outcome = registra("train", "extractor", pages, "--gold", tmp_path / "bad.jsonl", "--output", tmp_path / "model")
    assert outcome.status == 1
    assert message in outcome.err
    assert not (tmp_path / "model").exists()


def test_the_shipped_model_still_fits_the_features(registra, data):
    arguments = [data / "pages" / "news.warc.gz", "--gold", data / "pages" / "news-gold.jsonl.gz"]
    [row] = rows(registra("evaluate", "extractor", *arguments))
    assert row["f1"] > 0.95
