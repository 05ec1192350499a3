"""The report, on small lakes whose figures are worked out by hand."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from registra.lake.dev_sets import fix_dev_set
from registra.lake.store import Lake
from registra.lake.tables.records import EVALUATIONS, INPUTS, MODELS, REJECTS
from registra.lake.tables.style import STYLE_VECTORS
from registra.lake.tables.texts import CORPUS, DOCUMENTS
from registra.learning.model import Prediction
from registra.pipelines.analysis.report import examples, mixes, quality, styles
from registra.pipelines.analysis.report.page import axis_top, brief, percent
from registra.style.comparison import Group
from registra.style.profiles import Profile
from registra.tasks import LABELLING, task_named

SAMPLE = Path(__file__).parents[2] / "docs" / "sample" / "texts" / "texts.jsonl"
TEXTS = [json.loads(line)["text"] for line in SAMPLE.read_text("utf-8").splitlines()]
MARKUP = "\"'></style><script>alert(1)</script><img src=x onerror=y>{{7*7}}"


def day(*parts):
    return datetime(*parts, tzinfo=UTC)


def page_of(registra, lake):
    output = Path(lake.uri).parent / "report.html"
    outcome = registra("report", "--lake", lake.uri, "--output", output)
    assert outcome.status == 0, outcome.err
    return LexborHTMLParser(output.read_text("utf-8"))


def shown(page, selector):
    return [" ".join(node.text(separator=" ").split()) for node in page.css(selector)]


def titles(page, selector):
    return [node.attributes["title"] for node in page.css(f"{selector} [title]")]


def add_rounds(lake, label="casual"):
    lake.append_rows(MODELS, [{"task": "formality", "training": "t", "pool_batch": 1, "created_at": day(2025, 1, 1)}])
    curves = {
        ("pool", "dev_accuracy"): (0.8, 0.75),
        ("test", "accuracy"): (0.7, 0.72),
        ("pool", "kept"): (1, 0),
        ("pool", "accepted"): (5, 0),
        ("pool", f"accepted_{label}"): (5, 0),
    }
    rows = [
        {"experiment": "t-1", "dataset": dataset, "metric": metric, "step": step, "value": values[step - 1]}
        for (dataset, metric), values in curves.items()
        for step in (2, 1)
    ]
    lake.append_rows(EVALUATIONS, rows)


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path / "lake")


def test_every_section_shows_the_lakes_own_figures(registra, lake):
    labels = [("casual", "ID"), ("casual", "NA"), ("neutral", "NA"), ("undetermined", "HI"), ("formal", "NA")]
    rows = [
        {"text": text, "language": "fr", "formality": formality, "formality_confidence": 1.0, "register": register}
        | {"dataset": "forum", "created_at": day(2024, 1, 10), "fetched_at": day(2025, 1, 1)}
        for text, (formality, register) in zip(TEXTS, labels, strict=False)
    ]
    rows += [{"text": TEXTS[6], "language": "en", "register": "HI", "dataset": "web", "fetched_at": day(2024, 12, 31)}]
    lake.append_rows(
        CORPUS, [row | {"doc_id": str(n), "word_count": 250, "quality": "clean"} for n, row in enumerate(rows)]
    )
    lake.append_rows(DOCUMENTS, [*[{}] * 6, {"duplicate_of": "0"}, {"duplicate_of": "0", "superseded_by": "1"}])
    lake.append_rows(INPUTS, [{"source": "f", "records": 14, "rows": 8, "rejects": 3, "present": 2, "forgotten": 1}])
    lake.append_rows(REJECTS, [{"reason": "bot"}, {"reason": "no_text"}, {"reason": "no_text"}])
    lake.append_rows(STYLE_VECTORS, [{"doc_id": str(n), "vector": [n, n % 2, 1]} for n in range(7)])
    add_rounds(lake)
    given = ["casual", "neutral", "neutral", "formal"]
    fix_dev_set(lake, "formality", pa.table({"text": TEXTS[:3] + TEXTS[4:5], "language": ["fr"] * 4, "label": given}))
    fix_dev_set(lake, "register", pa.table({"text": TEXTS[6:7], "language": ["en"], "labels": [["LY", "HI"]]}))
    fix_dev_set(lake, "quality", pa.table({"text": TEXTS[6:7], "language": ["en"], "label": ["clean"]}))

    page = page_of(registra, lake)
    assert shown(page, "header dd") == ["6", "1.5k", "2", "1"]
    assert shown(page, "#funnel .step") == [
        "Records read 14",
        "Documents stored 8 −3 rejected, −2 already present, −1 forgotten or read anew",
        "In the corpus 6 −1 copies, −1 replaced by a later version",
        "Labelled for formality 4 −1 undetermined, −1 not labelled",
        "Labelled for register 6",
        "Labelled for quality 6",
        "no_text 2 The text is empty, or the page has no main text.",
        "bot 1 A bot wrote the comment.",
    ]
    assert shown(page, "#mix .share")[2:6] == ["casual 40%", "neutral 20%", "formal 20%", "undetermined 20%"]
    assert titles(page, "#mix .source")[-4:-1] == ["web", "en: 1 (100%)", "how-to (HI): 1 (100%)"]
    assert titles(page, "#time")[:12:11] == ["Jan 2024: 5", "Dec 2024: 1"]
    assert "Jan 2024, narrative (NA): 3 (60%)" in titles(page, "#time")
    assert shown(page, "#self-training .legend li") == ["dev: 80.0%, 75.0%", "test: 70.0%, 72.0%", "casual"]
    assert "Round 2 did worse" in shown(page, "#self-training")[0]
    formality = ["casual neutral formal", "casual 1 0 0", "neutral 1 1 0", "formal 0 0 1"]
    assert shown(page, ".confusion tr") == [*formality, "HI", "HI 1", "clean", "clean 1"]
    assert len(page.css_first("svg.map").css("circle")) == 6
    _, _, formal, *_ = shown(page, ".portrait")
    assert "Verbs in the simple past" in formal
    assert "répondit" in shown(page, "#examples blockquote mark")
    assert not page.css(".missing")


def test_the_funnel_adds_up_after_a_second_reading_and_during_a_run(registra, lake):
    first = {"source": "f", "records": 5, "rows": 3, "rejects": 2, "present": 0, "forgotten": 0}
    lake.append_rows(INPUTS, [first, first | {"records": 6, "rows": 1, "present": 3}])
    lake.append_rows(REJECTS, [{"reason": "bot"}] * 2)
    # The fourth document replaced the first, and `corpus` has yet to hear of either.
    lake.append_rows(DOCUMENTS, [{"superseded_by": "3"}, {"duplicate_of": "3"}, {}, {}])
    lake.append_rows(CORPUS, [{"doc_id": str(n)} for n in range(3)])
    page = page_of(registra, lake)
    assert shown(page, "#funnel .step")[:3] == [
        "Records read 11",
        "Documents stored 4 −2 rejected, −2 rejected again or since forgotten, −3 already present",
        "In the corpus 3 −1 copies, −1 replaced by a later version, +1 until the last run is finished",
    ]
    assert "read more than once" in shown(page, "#funnel .lead")[0]


def test_the_funnel_says_how_many_texts_were_junk(registra, lake):
    lake.append_rows(INPUTS, [{"source": "f", "records": 2, "rows": 2, "rejects": 0, "present": 0, "forgotten": 0}])
    rows = [{"quality": "junk"}, {"quality": "clean", "register": "NA"}]
    lake.append_rows(CORPUS, [row | {"doc_id": str(n), "text": TEXTS[n]} for n, row in enumerate(rows)])
    assert shown(page_of(registra, lake), "#funnel .step")[4:] == [
        "Labelled for register 1 −1 junk",
        "Labelled for quality 2",
    ]


def test_examples_are_in_the_lakes_main_language(lake):
    rows = [{"doc_id": code, "language": code, "formality": "casual", "register": "NA"} for code in ("en", "fr")]
    lake.append_rows(CORPUS, rows)
    sample = examples.sample_labels(lake, LABELLING, "en")
    assert (sample["formality"]["casual"][0]["doc_id"], sample["register"]["NA"][0]["doc_id"]) == ("en", "en")


def test_markup_in_any_string_stays_text_and_the_page_loads_nothing(registra, tmp_path):
    lake = Lake(tmp_path / "<img src=x>")
    columns = ["text", "title", "url", "dataset", "domain", "community", "language", "formality", "register"]
    row = dict.fromkeys(columns, MARKUP) | {"created_at": day(2024, 1, 1), "formality_confidence": 0.9}
    lake.append_rows(CORPUS, [row | {"doc_id": name} for name in "abc"])
    lake.append_rows(INPUTS, [{"records": 4, "source": MARKUP}])
    lake.append_rows(REJECTS, [{"reason": MARKUP}])
    # Three communities, each in two months, so that every card of profiles is drawn.
    members = [
        row | {"doc_id": str(n), "community": f"{MARKUP}{n % 3}", "created_at": day(2024, 1 + n % 2, 1)}
        for n in range(60)
    ]
    lake.append_rows(CORPUS, members)
    lake.append_rows(STYLE_VECTORS, [{"doc_id": str(n), "vector": [n % 3, 1]} for n in range(60)])
    add_rounds(lake, MARKUP)
    fix_dev_set(lake, "formality", pa.table({"text": TEXTS[:1], "language": ["fr"], "label": [MARKUP]}))

    page = page_of(registra, lake)
    assert not page.css("script, img, iframe, [onerror], [src]")
    assert {node.attributes["href"][0] for node in page.css("body [href]")} == {"#"}
    assert "url(" not in page.html
    assert shown(page, "h1") == ["<img src=x>"]
    assert {node.text() for node in page.css("blockquote p")} == {MARKUP}
    assert MARKUP in titles(page, "#mix")
    assert f"{MARKUP}0" in titles(page, "#alike") and page.css(".pair svg")


@pytest.mark.parametrize("rows", [[], [{"doc_id": "a", "text": TEXTS[6], "language": "en"}]])
def test_a_missing_section_names_the_command_that_fills_it(registra, lake, rows):
    lake.append_rows(CORPUS, rows)
    page = page_of(registra, lake)
    commands = {"funnel": "run INPUT", "time": "run INPUT", "self-training": "self-train", "styles": "embed"}
    for section, command in (commands | {"alike": "embed", "quality": "promote", "examples": "run INPUT"}).items():
        assert f"registra {command}" in shown(page, f"#{section} .missing code")[0]
    assert "199 model-labelled web passages" in shown(page, "#quality")[0]


def test_the_output_must_be_a_page_and_the_lake_must_exist(registra, tmp_path):
    assert "end the name in .html" in registra("report", "--lake", tmp_path, "-o", tmp_path / "seed.jsonl").err
    assert "there is no lake" in registra("report", "--lake", tmp_path, "-o", tmp_path / "r.html").err


def test_stray_dates_do_not_stretch_the_timeline_and_empty_periods_stay(lake):
    dates = [
        day(1970, 1, 1),
        day(2999, 1, 1),
        *[day(1, 1, 1), day(9999, 12, 31)] * 5,
        *[day(2024, 3, 1), day(2024, 3, 3) + timedelta(hours=23)] * 150,
    ]
    lake.append_rows(CORPUS, [{"created_at": date} for date in dates])
    timeline = mixes.over_time(lake)
    sizes = {name: mix.size for name, mix in timeline.periods.items()}
    assert (sizes, timeline.left_out) == ({"1 Mar 2024": 150, "2 Mar 2024": 0, "3 Mar 2024": 150}, 2)


def test_small_sources_are_merged(lake):
    lake.append_rows(CORPUS, [{"domain": domain} for domain in [*"aaabb", *"cdefghijk", None]])
    assert {name: mix.size for name, mix in mixes.by_source(lake, "domain").items()} == {"a": 3, "b": 2, None: 9}


def test_a_share_of_a_few_exceptions_is_marked_as_thin(lake):
    lake.append_rows(CORPUS, [{"language": "fr", "formality": "casual"}, *[{"language": "en"}] * 9])
    assert [mixes.overall(lake).is_thin(column) for column in ("language", "formality")] == [False, True]


def test_calibration_compares_confidence_with_accuracy_in_each_tenth():
    answers = [Prediction("a", ["a"], sure, {}) for sure in (0.9, 1.0, 0.65)] + [
        Prediction("undetermined", [], 0.4, {})
    ]
    found = quality.agreement(task_named("topic"), ["a", "b", "a", "a"], answers, on_own_texts=True)
    assert found.calibration == [(0.65, 1, 1), (0.95, 0.5, 2)]
    assert (found.accuracy, found.calibration_error) == (0.5, pytest.approx((0.35 + 2 * 0.45) / 3))


def test_the_map_spreads_styles_along_what_differs_most():
    vectors = {"a": [0, 0, 5], "b": [4, 0, 5], "c": [2, 1, 5], "d": [2, -1, 5]}
    profiles = {name: Profile(10, np.array(vector), 0, {}) for name, vector in vectors.items()}
    found = styles.community_map([Group(name, profile, [], {}, None, None) for name, profile in profiles.items()])
    offsets = [abs(point[axis] - 0.5) for point in found.points for axis in "xy"]
    # The width is 4 units, so the height is 3.
    assert offsets == pytest.approx([0.5, 0, 0.5, 0, 0, 1 / 3, 0, 1 / 3])


@given(st.integers(0, 10**10))
def test_an_axis_holds_its_values_without_much_waste(highest):
    assert highest <= axis_top([highest]) <= 2 * max(highest, 1)


def test_numbers_are_rounded_without_misleading():
    assert [percent(1, 1000), percent(999, 1000), percent(0, 0), percent(1, 3)] == ["<1%", ">99%", "0%", "33%"]
    assert [brief(0), brief(950), brief(2_840_000)] == ["0", "950", "2.8M"]


def test_a_report_from_before_records_were_kept_is_replaced(registra, tmp_path):
    Lake(tmp_path / "lake").create(CORPUS)
    footer = '<footer class="end">Made by Registra 0.2.0 on 2026-05-01 at 08:00 UTC. Models: none.</footer>'
    (page := tmp_path / "report.html").write_text(f"<html><body>last month{footer}\n</body>\n</html>")
    assert registra("report", "--lake", tmp_path / "lake", "--output", page).status == 0
    assert "last month" not in page.read_text()
