"""The texts are put together here from model-written phrases."""

import json
import pickle
import random
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from registra.errors import RegistraError
from registra.learning.head import Head
from registra.learning.head_training import fit_head
from registra.learning.options import HeadOptions
from registra.learning.task import Answer

WORDS = {
    "food": "stir the onions butter flour oven bake soup salt pepper recipe sauce dough simmer garlic",
    "sport": "match goal striker league coach season scored referee stadium team defeat champion tournament",
    "law": "court judge statute appeal contract liable tribunal clause verdict plaintiff lawyer article",
}
FILLER = "it was there and then we had one more of these again today"
GERMAN = {
    "food": "Zwiebeln in Butter anbraten, Mehl und Salz dazugeben, die Suppe kochen und den Teig im Ofen backen.",
    "sport": "Der Stürmer schoss im Stadion zwei Tore, und der Trainer lobte die Mannschaft nach dem Sieg in der Liga.",
    "law": "Das Gericht wies die Klage ab, weil der Vertrag nach dem Gesetz nichtig ist, so der Richter im Urteil.",
}
NO_DEV = pa.table({})


def text_on(topics, draw):
    sources = [FILLER, *(WORDS[topic] for topic in topics)]
    words = [word for source in sources for word in draw.choices(source.split(), k=8)]
    return " ".join(draw.sample(words, len(words)))


def examples(labels, seed=0):
    draw = random.Random(seed)
    texts = [text_on([label for label in row if label in WORDS], draw) for row in labels]
    return pa.table({"text": texts, "language": ["en"] * len(texts), "labels": labels})


def fit(train, answer=Answer.ONE_LABEL, dev=NO_DEV, **options):
    return fit_head(train, dev, 0, task="topic", answer=answer, options=HeadOptions(**options))


def labels_of(model, table):
    return [prediction.labels for prediction in model.classify(table)]


ONE_EACH = [["food"], ["sport"], ["law"]]


@pytest.fixture(scope="module")
def topic():
    return fit(examples(ONE_EACH * 20))


def test_it_learns_labels_and_carries_them_to_another_language(topic):
    assert topic.classes == ("food", "law", "sport")
    assert labels_of(topic, examples(ONE_EACH * 5, seed=1)) == ONE_EACH * 5
    answers = topic.predict(list(GERMAN.values()))
    assert [each.label for each in answers] == list(GERMAN)
    assert [sum(each.probabilities.values()) for each in answers] == pytest.approx([1] * 3, abs=1e-3)


def test_six_texts_are_enough():
    assert labels_of(fit(examples(ONE_EACH * 2)), examples(ONE_EACH, seed=1)) == ONE_EACH


def test_what_it_cannot_read_is_undetermined(topic):
    answers = topic.predict(["", None, "12 !", "Moien, wéi ass et haut?"], ["en", "en", None, "lb"])
    assert [(each.label, each.confidence) for each in answers] == [("undetermined", None)] * 4
    assert topic.predict([]) == []


def test_a_text_that_fits_no_class_is_undetermined():
    model = fit(examples([["food"], ["undetermined"]] * 20))
    assert model.classes == ("food",)
    assert labels_of(model, examples([["food"], []], seed=1)) == [["food"], []]


def test_a_text_may_get_several_labels_or_none():
    labels = [["food"], ["law", "sport"], [], ["food", "law"], ["sport"]]
    model = fit(examples(labels * 20), Answer.SEVERAL_LABELS)
    assert list(map(sorted, labels_of(model, examples(labels, seed=1)))) == labels


def test_confidence_is_the_share_of_right_answers_when_a_fifth_of_the_labels_are_wrong():
    table = examples([["food"], ["sport"]] * 200)
    noisy = table.set_column(2, "labels", [[["sport"], ["food"]] * 40 + [["food"], ["sport"]] * 160])
    fresh = examples([["food"], ["sport"]] * 50, seed=1)
    assert np.mean([each.confidence for each in fit(noisy).classify(fresh)]) == pytest.approx(0.8, abs=0.05)
    assert labels_of(fit(noisy, min_confidence=0.97), fresh) == [[]] * 100


def test_copies_of_a_text_do_not_make_it_sure():
    table = examples([["food"]] * 60).set_column(2, "labels", [[["a"], ["b"]] * 30])
    fresh = examples([["food"]] * 50, seed=1)
    assert np.mean([each.confidence for each in fit(pa.concat_tables([table] * 5)).classify(fresh)]) < 0.7


def test_a_row_counts_by_its_weight():
    wrong = examples(ONE_EACH * 30, seed=2).set_column(2, "labels", [[["law"], ["food"], ["sport"]] * 30])
    table = pa.concat_tables([examples(ONE_EACH * 10), wrong]).append_column("weight", [[1.0] * 30 + [0.01] * 90])
    model = fit(table.append_column("given", [[True] * 30 + [False] * 90]), dev=examples([["other"], ["law"]], 3))
    assert labels_of(model, examples(ONE_EACH, seed=1)) == ONE_EACH


def test_it_estimates_a_number(tmp_path):
    table = examples([["food"], ["food", "sport"], ["sport"]] * 30).append_column("score", [[10.0, 20.0, 30.0] * 30])
    model = Head.load(fit(table, Answer.NUMBER).save(tmp_path))
    answers = model.classify(examples([["food"], ["food", "sport"], ["sport"]], seed=1))
    assert [each.score for each in answers] == pytest.approx([10, 20, 30], abs=4)
    assert all(float(each.label) == each.score and each.confidence > 0.8 and not each.labels for each in answers)
    assert model.predict(["?"])[0].label == "undetermined"


@pytest.mark.parametrize("answer", [Answer.ONE_LABEL, Answer.NUMBER])
def test_one_answer_for_every_text_is_refused(answer):
    with pytest.raises(RegistraError, match=r"too few .* to learn topic"):
        fit(examples([["food"]] * 8).append_column("score", [[1.0] * 8]), answer)


def test_it_is_small_repeatable_and_the_same_once_stored_or_pickled(topic, tmp_path):
    folder, again = topic.save(tmp_path / "first"), fit(examples(ONE_EACH * 20)).save(tmp_path / "again")
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == {
        file.name: file.read_bytes() for file in again.iterdir()
    }
    assert sum(file.stat().st_size for file in folder.iterdir()) < 200_000
    assert json.loads((folder / "model.json").read_text())["answer"] == "one label"
    fresh, pickled = examples(ONE_EACH, seed=1), pickle.dumps(topic)
    assert len(pickled) < 300_000  # The shared reading, of megabytes, goes by name.
    assert Head.load(folder).classify(fresh) == pickle.loads(pickled).classify(fresh) == topic.classify(fresh)


def test_it_scores_without_the_training_libraries(topic, tmp_path):
    script = (
        "import sys; from registra.learning.head import Head; "
        f"Head.load({str(topic.save(tmp_path))!r}).predict(['Hello there'], ['en']); "
        "sys.exit(bool({'torch', 'sklearn', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.text(max_size=60), st.sampled_from(["en", "de", "lb", None])), min_size=1, max_size=6))
def test_a_text_gets_the_same_answer_in_any_batch(topic, rows):
    alone = [topic.predict([text], [language])[0] for text, language in rows]
    assert topic.predict(*zip(*rows, strict=True)) == alone
