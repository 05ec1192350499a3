import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

from registra.errors import RegistraError
from registra.learning.reading import reading_of, shipped_reading
from registra.learning.subwords import Subwords
from registra.register.fast import FastModel
from registra.shipped import SHIPPED

TEXTS = ["Whisk the eggs, then fold in the flour.", "The council met on Tuesday and raised the tax."]


@pytest.fixture
def model():
    return FastModel.load(SHIPPED / "register")


def test_models_that_label_one_batch_cut_each_text_once(model, monkeypatch):
    other, cut, subwords = FastModel.load(SHIPPED / "register"), [], Subwords.__call__
    model.predict(["An earlier batch."], ["en"])
    monkeypatch.setattr(Subwords, "__call__", lambda self, texts: cut.extend(texts) or subwords(self, texts))
    model.predict(TEXTS, ["en", "en"])
    other.predict(TEXTS[:1], ["en"])
    other.predict(TEXTS * 2, ["en"] * 4)
    assert cut == TEXTS


def test_a_reading_that_does_not_ship_travels_with_its_model(model, tmp_path):
    shipped = shipped_reading()
    own = reading_of({"subwords": shipped.subwords.model, "table": np.sign(shipped.table), "signal": shipped.signal})
    model.scorer = replace(model.scorer, reading=own)
    assert FastModel.load(model.save(tmp_path)).scorer.reading is own
    assert pickle.loads(pickle.dumps(own)) is own

    (tmp_path / f"reading-{own.digest}.npz").unlink()
    with pytest.raises(RegistraError, match=f"needs the reading {own.digest}, which is neither in that folder nor"):
        FastModel.load(tmp_path)


def test_a_model_of_format_1_has_its_reading_among_its_weights(model, tmp_path):
    manifest, reading = json.loads((model.save(tmp_path) / "model.json").read_text()), shipped_reading()
    assert manifest.pop("reading") == reading.digest
    (tmp_path / "model.json").write_text(json.dumps(manifest | {"format_version": 1}))
    weights = model.scorer.network._asdict() | model.scorer.ngrams._asdict()
    subwords = np.frombuffer(reading.subwords.model, np.uint8)
    np.savez(tmp_path / "weights.npz", subwords=subwords, table=reading.table, signal=reading.signal, **weights)
    old = FastModel.load(tmp_path)
    assert old.scorer.reading is reading
    assert old.predict(TEXTS) == model.predict(TEXTS)
