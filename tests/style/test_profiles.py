"""Profiles, on lakes whose vectors and habits are laid out by hand."""

import json
from datetime import UTC, datetime
from itertools import chain

import numpy as np
import pytest
from selectolax.lexbor import LexborHTMLParser

from registra.lake.store import Lake
from registra.lake.tables.style import STYLE_VECTORS
from registra.lake.tables.texts import CORPUS
from registra.pipelines.style.profiles import sums
from registra.pipelines.style.profiles.tables import compare_groups
from registra.style.comparison import Comparison, Group
from registra.style.profiles import Profile, average_group, likeness, pooled
from registra.style.traits import TRAITS, differences

NO_TRAITS = dict.fromkeys(trait.name for trait in TRAITS)
PLAIN, LOUD = "It was fine.", "great! 🎉"


def texts(count, offset, text=PLAIN, month=1, **columns):
    """Every vector is 0.96 along a shared axis, and 0.28 along a compass direction in the other two."""
    vector = offset and [0.96, *(0.28 * np.array({"N": (0, 1), "E": (1, 0), "S": (0, -1), "W": (-1, 0)}[offset]))]
    written = {"text": text, "word_count": 3, "created_at": month and datetime(2024, month, 28, tzinfo=UTC)}
    return [written | {"dataset": "forum", "vector": vector} | columns] * count


def add(lake, *groups):
    rows = [row | {"doc_id": str(number)} for number, row in enumerate(chain(*groups), lake.count(CORPUS))]
    lake.append_rows(CORPUS, rows)
    lake.append_rows(STYLE_VECTORS, [row for row in rows if row["vector"]])


@pytest.fixture
def lake(tmp_path):
    """`cats` and `law` stay put, while `dogs` and `tax` swap sides between January and February."""
    add(
        lake := Lake(tmp_path / "lake"),
        *(texts(40, "E", LOUD, month, community="cats") for month in (1, 2)),
        *(texts(40, "W", PLAIN, month, community="law") for month in (1, 2)),
        texts(40, "W", PLAIN, 1, community="dogs"),
        texts(40, "E", LOUD, 2, community="dogs"),
        texts(20, "E", LOUD, None, community="dogs"),
        texts(40, "E", PLAIN, 1, community="tax"),
        texts(40, "W", PLAIN, 2, community="tax"),
        texts(20, "W", PLAIN, None, community="tax"),
    )
    return lake


def profiles(registra, lake, *options):
    done = registra("profiles", "--lake", lake.uri, "--json", *options)
    assert done.status == 0, done.err
    return {group["name"]: group for group in map(json.loads, done.out.splitlines())}


def test_it_says_who_writes_alike_what_sets_them_apart_and_what_changed(registra, lake, read_alike, notebook):
    found = profiles(registra, lake)
    assert {name: (group["closest"], group["likeness"]) for name, group in found.items()} == {
        "dogs": ("cats", 1),
        "tax": ("law", 1),
        "cats": ("dogs", 1),
        "law": ("tax", 1),
    }
    # 80 texts of cats and 60 of dogs are loud, among 360.
    loud = ("exclamation marks", "lower-case openings", "emoji")
    assert set(found["cats"]["apart"]) == {f"more {marks} (100% of texts against 39%)" for marks in loud}
    assert "fewer emoji (0% of texts against 39%)" in found["law"]["apart"]
    assert [name for name, group in found.items() if group["changes"]] == ["dogs"]
    assert "since 2024-02: more emoji (100.0% of texts against 0.0%)" in registra("profiles", "--lake", lake.uri).out

    [cats] = lake.rows("style_profiles", community="cats")
    assert (cats["texts"], cats["vector"]) == (80, pytest.approx([0.96, 0.28, 0], abs=1e-5))
    [january] = lake.rows("group_profiles", name="dogs", month="2024-01")
    assert (january["texts"], january["vector"]) == (40, pytest.approx([0, -0.28, 0], abs=1e-5))
    read_alike(lake.uri, "profiles")

    shown = notebook("communities", lake.uri, first="pairs.likeness.max()", change="moved.change['dogs', 'cats']")
    assert shown == {"figures": 3, "first": pytest.approx(1), "change": pytest.approx(2, abs=1e-3)}


def test_the_report_needs_no_stored_profiles_and_never_takes_old_ones(registra, lake, tmp_path):
    assert registra("report", "--lake", lake.uri, "-o", tmp_path / "report.html").status == 0
    section = LexborHTMLParser((tmp_path / "report.html").read_text()).css_first("#alike")
    assert not lake.delta("group_profiles")
    assert "dogs and cats: +1.00" in [cell.attributes["title"] for cell in section.css(".likeness td[title]")]
    pairs = [" ".join(node.text(separator=" ") for node in pair.css("span, b")) for pair in section.css(".pair")]
    assert "dogs cats −1.00 → +1.00" in pairs
    assert "The clearest change is" in section.text()

    profiles(registra, lake)
    add(lake, texts(200, "N", community="birds"))
    assert [group.name for group in compare_groups(lake, 2)["community"].groups] == ["birds", "dogs"]


def test_only_texts_with_a_vector_that_are_no_junk_count_and_only_changes_are_written(registra, tmp_path):
    lake = Lake(tmp_path / "lake")
    add(lake, texts(1, None, LOUD, domain="a.example"))
    assert "registra embed" in registra("profiles", "--lake", lake.uri).err
    add(lake, texts(2, "E", LOUD, domain="a.example", quality="junk"))
    add(lake, texts(3, "N", domain="a.example", formality_score=0.75))
    add(lake, texts(1, "S", domain="a.example", created_at=datetime(9999, 12, 31, tzinfo=UTC)))
    assert profiles(registra, lake).keys() == {"all"}
    rows = lake.rows("group_profiles", grouped_by="domain")
    found = {row["month"]: (row["texts"], row["emoji"], row["formality"]) for row in rows}
    assert found == {None: (4, 0, 0.75), "2024-01": (3, 0, 0.75)}
    version = lake.delta("group_profiles").version()
    assert "a style vector and a community" in registra("profiles", "--lake", lake.uri, "--by", "community").err
    assert lake.delta("group_profiles").version() == version


def test_beyond_the_largest_groups_only_communities_get_a_profile_and_none_by_month(tmp_path, monkeypatch):
    lake = Lake(tmp_path / "lake")
    add(lake, texts(2, "E", community="large", domain="large.example"))
    add(lake, texts(1, "W", community="small", domain="small.example"))
    monkeypatch.setattr(sums, "MOST_GROUPS", 1)
    assert {cell[1:] for cell in sums.cell_profiles(lake, by_month=1)} == {
        *((name, "2024-01") for name in ("large", "large.example", "forum", "all")),
        ("small", None),
    }


@pytest.mark.parametrize(
    ("text", "traits"),
    [
        ("See https://a.example/?q=1,2#!/x at UCLA: (it opens at 8:00).", set()),
        ("https://a.example", set()),
        ("well, really?! NOT THAT one... :)", {trait.name for trait in TRAITS if trait.pattern}),
        ("真的吗？太好了！", {"questions", "exclamations"}),
        ("это ОЧЕНЬ ПЛОХО ❤", {"lower_case", "capitals", "emoji"}),
    ],
)
def test_traits_are_found_in_any_script_and_not_in_addresses(tmp_path, text, traits):
    add(lake := Lake(tmp_path / "lake"), texts(1, "N", text))
    found = sums.cell_profiles(lake)["corpus", "all", "2024-01"].traits
    assert {trait.name for trait in TRAITS if trait.pattern and found[trait.name]} == traits


def test_a_difference_is_said_if_it_is_neither_slight_nor_chance():
    own = NO_TRAITS | {"formality": 0.3, "words": 99, "commas": 0.51}
    usual = NO_TRAITS | {"formality": 0.4, "words": 9, "commas": 0.5, "emoji": 0.5}
    longer, casual = "longer (99 words against 9)", "more casual (score 0.30 against 0.40)"
    assert [differences(own, usual, count) for count in (10**9, 10, 2)] == [[longer, casual], [longer], []]


def test_likeness_does_not_shrink_with_the_number_of_texts():
    random = np.random.default_rng(0)

    def drawn(count, direction):
        vectors = random.normal(size=(count, 100)) + np.pad(direction, (0, 98))
        mean = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).mean(axis=0)
        return Profile.of_mean(count, mean, NO_TRAITS)

    # Their plain cosine is about 0.8 × 0.64.
    assert np.mean([likeness(drawn(180, (1, 0)), drawn(180, (0.8, 0.6))) for _ in range(50)]) == pytest.approx(
        0.8, 0.05
    )
    assert likeness(drawn(20, (1, 0)), drawn(1000, (1, 0))) is None
    assert pooled([drawn(90, (1, 0)), drawn(90, (1, 0))]).noise == pytest.approx(1 / 180, 0.05)


def test_a_giant_is_not_the_average_group():
    sizes = {10**6: 1, 1000: -1, 500: 0}
    groups = [Profile(count, np.array([place]), 0, NO_TRAITS) for count, place in sizes.items()]
    assert average_group(groups).vector == pytest.approx([0])


@pytest.mark.parametrize(("noise", "later", "is_clear"), [(0.001, 0.2, True), (0.02, 0.2, False), (0, 0.03, False)])
def test_a_change_in_likeness_is_clear_if_it_is_neither_slight_nor_noise(noise, later, is_clear):
    east, north, turned = (Profile(100, np.array(place), noise, NO_TRAITS) for place in ((1, 0), (0, 1), (later, 1)))
    steady, turning = Group("steady", east, [], {}, east, east), Group("turning", north, [], {}, north, turned)
    assert (Comparison([steady, turning, steady], [], "2024-02").pair(steady, turning).clearness > 1) == is_clear
