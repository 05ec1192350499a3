"""Style vectors in a lake: what `run` stores, which encoder it takes, and what `similar` finds."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from registra import load_model
from registra.lake.models import StoredModel, store_model
from registra.lake.store import Lake
from registra.lake.tables.style import STYLE_VECTORS
from registra.pipelines.analysis.similar import _nearest
from registra.pipelines.choosing import chosen_models
from registra.pipelines.corpus.embedding import claim_vectors
from registra.pipelines.incremental import claim
from registra.pipelines.upkeep.check import check
from registra.settings import load_settings
from registra.style.normalise import normalise

from ..faults.material import lines

TEXTS = {
    "loud": "WHY IS THE BRIDGE STILL CLOSED AFTER A WHOLE YEAR!!!",
    "loud in Dutch": "WAAROM RIJDT DE TREIN NAAR UTRECHT VANDAAG WEER NIET!!!",
    "calm": "The bridge is still closed after a whole year, according to https://news.example/bridge.",
    "junk": "BUY NOW!!! " * 40,
}


def test_run_gives_vectors_that_similar_searches(spark, registra, tmp_path):
    def ask(*arguments):
        done = registra(*arguments, "--lake", lake.uri)
        assert done.status == 0, done.err
        return [json.loads(line) for line in done.out.splitlines()]

    def found(*arguments):
        return [names[row["text"]] for row in ask("similar", *arguments)]

    lake, names = Lake(tmp_path / "lake"), {text: name for name, text in TEXTS.items()}
    posts = [{"text": text, "url": f"https://site{number}.example"} for number, text in enumerate(TEXTS.values())]
    ask("run", lines(tmp_path / "posts.jsonl", posts), "--set=models.formality=none")
    stored = lake.sql("SELECT doc_id, text, vector FROM corpus JOIN style_vectors USING (doc_id)").to_pydict()
    exact = load_model("style").encode([normalise(text) for text in stored["text"]])
    assert len(exact) == len(TEXTS)
    assert np.array_equal(np.array(stored["vector"]) * 256, (exact * 256).round())

    ids = {names[text]: doc_id for doc_id, text in zip(stored["doc_id"], stored["text"], strict=True)}
    assert ask("similar", TEXTS["calm"])[0]["similarity"] == 1
    assert found(TEXTS["loud"]) == ["loud", "loud in Dutch", "calm"]
    assert found(ids["loud"]) == ["loud in Dutch", "calm"]
    assert found(ids["loud"], "--language", "en") == ["calm"]
    assert found("help", "--quality", "junk") == ["junk"]
    assert found("help", "--where", "word_count > 1000") == []
    assert "no document" in registra("similar", "0" * 32, "--lake", lake.uri).err

    assert check(lake) == []
    lake.create(STYLE_VECTORS).delete(f"doc_id = '{ids['calm']}'")
    assert check(lake) == ["1 documents lack their style vector"]


def test_vectors_give_way_only_to_an_encoder_that_is_named_or_promoted_or_ships_anew(registra, tmp_path):
    def chosen(*overrides):
        model = chosen_models(load_settings(overrides=overrides, lake=lake.uri)).get("style")
        return model and model.version

    def variant(factor):
        habits = encoder.habits._replace(output=encoder.habits.output * factor)
        model = StoredModel.in_folder(replace(encoder, habits=habits).save(tmp_path / str(factor)))
        store_model(lake, model, "style")
        return model

    lake, encoder = Lake(tmp_path / "lake"), load_model("style")
    shipped, first, second = chosen(), variant(2), variant(3)
    claim(lake, STYLE_VECTORS, "shipped-of-an-earlier-release")
    assert chosen() == shipped
    assert registra("promote", first.version, "--lake", lake.uri).status == 0
    assert chosen() == first.version
    claim_vectors(lake, second)  # As `embed --model` does.
    assert [chosen(), chosen("models.style=shipped"), chosen("models.style=none")] == [second.version, shipped, None]


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(0, 60)), min_size=1, max_size=8), st.integers(1, 3))
def test_the_shortlist_finds_what_sorting_everything_would(groups, count):
    """Each group is a selected document behind many better ones that are not."""
    rows = [(-score, f"{number}-0") for number, (score, _) in enumerate(groups)]
    rows += [(-score - 1, f"{n}-{place}") for n, (score, size) in enumerate(groups) for place in range(1, 5 * size)]
    scored = pa.table({"doc_id": [name for _, name in rows], "similarity": [-key / 4 for key, _ in rows]})
    selected = pa.chunked_array([[name for _, name in rows[: len(groups)]]])
    expected = [name for _, name in sorted(rows[: len(groups)])[:count]]
    assert [row["doc_id"] for row in _nearest(scored, selected, count)] == expected
