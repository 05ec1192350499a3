"""The encoder that ships, and the parts that it is made of. The texts are model-written."""

import gzip
import json
import subprocess
import sys
from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from registra import load_model
from registra.style.cues import lessons, pretraining
from registra.style.cues.network import CueBag
from registra.style.cues.wording import _aligned
from registra.style.network import StyleNetwork
from registra.style.vectors import compact

TEXTS = st.text(st.sampled_from("aB é.!'’\n1😂字") | st.characters(codec="utf-8"), max_size=400)
# Two subjects in each language.
SENTENCES = {
    "nl": ("De trein naar Utrecht heeft vandaag weer vertraging", "Morgen bakken wij samen een grote appeltaart"),
    "ru": ("Поезд в город сегодня снова опаздывает", "Завтра мы вместе испечём большой пирог"),
    "el": ("Το τρένο για την πόλη άργησε πάλι σήμερα", "Αύριο θα φτιάξουμε μαζί μια μεγάλη πίτα"),
    "ar": ("تأخر القطار إلى المدينة مرة أخرى اليوم", "سنخبز غدا كعكة كبيرة مع الأطفال"),
}


@pytest.fixture(scope="module")
def encoder():
    return load_model("style")


@given(st.lists(TEXTS, max_size=5))
def test_any_text_has_a_unit_vector_that_its_batch_does_not_change(encoder, texts):
    vectors = encoder.encode(texts)
    assert vectors.shape == (len(texts), encoder.dimensions)
    assert np.array_equal(vectors, np.reshape([encoder.encode([text]) for text in texts], vectors.shape))
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(np.ones(len(texts)), abs=1e-5)
    assert (compact(vectors, encoder) * vectors).sum(axis=1) == pytest.approx(np.ones(len(texts)), abs=0.01)


def test_a_batch_of_several_chunks_gives_what_each_text_gives_alone(encoder):
    texts = [f"{'Nou, ' * (number % 7)}dat is {number}{'!' * (number % 4)}" for number in range(300)] + ["a! " * 9000]
    assert np.array_equal(encoder.encode(texts)[-180:], np.concatenate([encoder.encode([one]) for one in texts[-180:]]))


@pytest.mark.parametrize("language", SENTENCES)
def test_a_sentence_is_closer_to_another_in_its_style_than_to_itself_in_another(encoder, language):
    one, other = SENTENCES[language]
    loud, loud_too, calm = encoder.encode([f"{one.upper()}!!!", f"{other.upper()}!!!", f"{one}."])
    assert loud @ loud_too > loud @ calm


def test_long_texts_are_told_apart_by_their_small_words_and_not_by_their_subject(encoder):
    def text(frame, things):
        return " ".join(frame.format(*Random(number).sample(things.split(), 2)) for number in range(25))

    own, impersonal = "But I think that my {} is not like your {}.", "The use of the {} in the {} has been noted."
    birds, tools = "heron falcon sparrow magpie pigeon", "chisel hammer spanner pliers shovel"
    anchor, same_wording, same_subject = encoder.encode([text(own, birds), text(own, tools), text(impersonal, birds)])
    wording = slice(encoder.habits.table.shape[1], None)
    assert anchor[wording] @ same_wording[wording] > 0.4 > 0.1 > anchor[wording] @ same_subject[wording]


def test_a_subword_keeps_its_column_in_every_language_that_has_it():
    columns = _aligned([np.arange(1, 129), np.arange(192, 64, -1)])
    assert [sorted(row) for row in columns.tolist()] == [[*range(1, 129)], [*range(65, 193)]]
    assert sorted(columns[0][columns[0] == columns[1]]) == [*range(65, 129)]


def test_the_network_that_trains_gives_what_the_encoder_gives(encoder):
    texts = ["omg noooo 😭", "Geachte heer, dank voor uw bericht."]
    with torch.no_grad():
        trained = StyleNetwork(CueBag.of(encoder.habits))(encoder.cues.bags(texts)).numpy()
    np.testing.assert_allclose(trained, encoder.encode(texts)[:, : trained.shape[1]], atol=1e-5)


def test_it_scores_without_torch():
    code = "import sys, registra; registra.load_model('style').encode(['hi']); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_it_is_rebuilt_from_web_pages_and_ratings(registra, data, tmp_path, monkeypatch):
    with gzip.open(data / "web" / "passages.jsonl.gz") as file:
        pages = [line for line, _ in zip(file, range(120), strict=False)]
    rated = ({"text": f"Zin {number}.", "language": "af", "score": number} for number in range(60))
    (tmp_path / "scores.jsonl").write_text("\n".join(map(json.dumps, rated)))
    monkeypatch.setattr(lessons, "_WRITERS", 100)
    monkeypatch.setattr(pretraining, "STEPS", 40)

    def rebuild(count):
        (tmp_path / "web.jsonl").write_bytes(b"".join(pages[:count]))
        files = ("--web", tmp_path / "web.jsonl", "--scores", tmp_path / "scores.jsonl")
        return registra("train", "style", *files, "--output", tmp_path / "model")

    assert "too few web pages" in rebuild(10).err
    assert json.loads(rebuild(120).out)["languages"] == 1
    one, other = SENTENCES["nl"]
    loud, loud_too, calm = load_model(tmp_path / "model").encode([one.upper(), other.upper(), one])
    assert loud @ loud_too > loud @ calm
    assert "go together" in registra("train", "style", "--output", tmp_path / "model").err
