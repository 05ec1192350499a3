"""Every tier, trained through the commands on a made-up language with a tiny random encoder."""

import io
import json
import random

import numpy as np
import pytest
import sentencepiece
import torch
import transformers

from registra.catalog import load_folder
from registra.lake.store import Lake
from registra.lake.tables.texts import CORPUS
from registra.learning.subwords import bag
from registra.register.corpora import read_corpus
from registra.register.decision import Rule
from registra.register.embeddings import load_embeddings
from registra.register.examples import Examples
from registra.register.fast_network import fold
from registra.register.head import Top

WORDS = {
    "NA ne": "minister yesterday police said",
    "OP": "believe honestly wrong awful",
    "HI": "stir press step then",
    "MT": "casino slot bonus crusher",
}
FILLER = "the a of and to in that it for with on as"
LABELS = ("--set", "registers.labels=ne,OP,HI,MT")


def made_up(count, seed):
    """One in five is a hybrid."""
    draw = random.Random(seed)
    for number in range(count):
        labels = draw.sample(sorted(WORDS), 1 + (number % 5 == 0))
        words = " ".join([FILLER, *(WORDS[label] for label in labels * 2)]).split()
        yield {"text": " ".join(draw.choices(words, k=draw.randint(25, 50))), "labels": " ".join(labels), "lang": "en"}


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    place = tmp_path_factory.mktemp("register")
    for name, count in (("train", 240), ("dev", 60)):
        (place / f"{name}.jsonl").write_text("\n".join(map(json.dumps, made_up(count, name))))
    texts, stored = iter([row["text"] for row in made_up(100, 0)]), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=texts, model_writer=stored, vocab_size=80, hard_vocab_limit=False, minloglevel=2
    )
    pieces = sentencepiece.SentencePieceProcessor(model_proto=stored.getvalue())
    vocabulary = [(token, 0.0) for token in ("<s>", "<pad>", "</s>", "<unk>")]
    vocabulary += [(pieces.id_to_piece(n), pieces.get_score(n)) for n in range(3, len(pieces))] + [("<mask>", 0.0)]
    sizes = {"hidden_size": 48, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 48}
    config = transformers.XLMRobertaConfig(vocab_size=len(vocabulary), max_position_embeddings=520, **sizes)
    torch.manual_seed(0)
    transformers.XLMRobertaModel(config).save_pretrained(place / "encoder")
    transformers.XLMRobertaTokenizer(vocab=vocabulary).save_pretrained(place / "encoder")
    (place / "encoder" / "sentencepiece.bpe.model").write_bytes(stored.getvalue())

    config.id2label = {0: "Opinion (OP)", 1: "ne", 2: "Narrative"}
    ready = transformers.XLMRobertaForSequenceClassification(config)
    ready.classifier.out_proj.weight.data.zero_()
    ready.classifier.out_proj.bias.data = torch.tensor([-2.0, 2.0, 1.0])
    ready.save_pretrained(place / "ready")
    return place


@pytest.fixture
def train(registra, place):
    def command(*arguments):
        encoders = [f"--set=registers.{name}={place / 'encoder'}" for name in ("encoder", "embeddings")]
        outcome = registra("train", "register", *encoders, "--set=registers.layers=2", *arguments)
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return command


@pytest.fixture
def accurate(train, place):
    if not (place / "accurate").exists():
        train(place, "--tier", "accurate", "--output", place / "accurate", *LABELS)
    return place / "accurate"


def reader_accuracy(model, dev):
    likeliest = model.reader.logits(dev)[:, :4].argmax(axis=1)
    return np.mean([model.classes[n] in labels for n, labels in zip(likeliest, dev["labels"].to_pylist(), strict=True)])


def test_the_accurate_tier_and_its_parts_learn_hybrids(registra, accurate, place):
    for folder in (accurate, accurate / "fast"):
        scores = json.loads(registra("evaluate", "register", place, "--model", folder).out)
        assert scores["en"]["f1_all_labels"] > 0.95
    model = load_folder(accurate)
    assert reader_accuracy(model, read_corpus([place], "dev")) > 0.9
    assert len(model.reader.encoder.encoder.layer) == 2


def test_tuning_changes_only_the_upper_layers(train, accurate, place, tmp_path):
    tuning = ["--set=registers.tuned_layers=1", "--set=registers.tuned_epochs=10", "--set=registers.learning_rate=1e-3"]
    train(place, "--tier", "accurate", "--output", tmp_path, *LABELS, *tuning)
    tuned, frozen = load_folder(tmp_path), load_folder(accurate).reader.encoder.state_dict()
    changed = {name for name, weight in tuned.reader.encoder.state_dict().items() if not weight.equal(frozen[name])}
    assert {name[:15] for name in changed} == {"encoder.layer.1"}
    assert reader_accuracy(tuned, read_corpus([place], "dev")) > 0.8


def test_a_cascade_sends_on_only_the_texts_that_leave_most_doubt(train, registra, accurate, place, tmp_path):
    train("--tier", "cascade", "--accurate", accurate, "--fast", accurate / "fast", "--output", tmp_path)
    cascade, dev = load_folder(tmp_path), read_corpus([place], "dev")
    fast, slow, mixed = (model.probabilities(dev) for model in (cascade.fast, cascade.accurate, cascade))
    kept, doubt = (mixed == fast).all(axis=1), cascade.rule.doubt(fast)
    assert 0.4 < kept.mean() < 0.95
    assert doubt[kept].max() < doubt[~kept].min()
    assert mixed[~kept] == pytest.approx(slow[~kept], abs=0.02)
    cascade.accurate.rule = Rule(cascade.classes, 0, 0)
    assert [len(answer.labels) == len(cascade.classes) for answer in cascade.classify(dev)] == (~kept).tolist()

    curve = json.loads(registra("evaluate", "register", place, "--model", tmp_path, "--curve").out)["curve"]
    sent = [point["sent"] for point in curve]
    assert (sent[0], sent[-1], sorted(sent)) == (0, 1, sent)


def test_a_ready_classifier_keeps_its_own_order_of_labels(train, registra, place, tmp_path):
    ready = ["--tier", "ready", "--output", tmp_path, f"--set=registers.classifier={place / 'ready'}"]
    assert "registers.tokenizer" in registra("train", "register", *ready).err
    train(*ready, f"--set=registers.tokenizer={place / 'encoder'}")
    [answer] = load_folder(tmp_path).predict(["police said the road was closed"], ["en"])
    assert answer.labels == ["NA", "ne"]
    assert answer.probabilities == {"NA": 0.7311, "OP": 0.1192, "ne": 0.7311}


def test_a_student_learns_from_a_teacher_on_the_lake_and_is_registered(spark, train, accurate, place, tmp_path):
    lake = Lake(tmp_path / "lake")
    rows = [{"doc_id": f"{n:03}", "text": row["text"], "language": "en"} for n, row in enumerate(made_up(200, 1))]
    lake.append_rows(
        CORPUS, [row | {"batch": 1} for row in [*rows, {"doc_id": "", "text": "Bore da", "language": "cy"}]]
    )

    limit = "--set=registers.teacher_documents=151"
    web = ["--web", place / "dev.jsonl", "--set=models.quality=none"]
    report = train("--teacher", accurate / "fast", "--lake", lake.uri, "--dev", place, limit, *web)

    assert report["texts"] == 150 + 60
    assert report["dev"]["mean"]["f1"] > 0.9
    [stored] = lake.rows("models", model_version=report["model_version"])
    [recorded] = lake.rows("evaluations", setting="mean", metric="f1")
    assert (stored["registry_version"], stored["mlflow_run_id"]) == (1, recorded["mlflow_run_id"])
    assert recorded["value"] == pytest.approx(report["dev"]["mean"]["f1"], abs=1e-4)


def test_the_lookup_table_computes_what_the_trained_network_does(place):
    embeddings = load_embeddings(str(place / "encoder"))
    [tokens] = embeddings.subwords(["police said that it is wrong"])
    head = Top(48 + 5, 3, 1)
    head(torch.randn(50, 53) * 3 + 1, torch.zeros(50, dtype=torch.long))
    head.language_bias.weight.data[1] = 0.3
    expected = head.eval()(torch.from_numpy(bag(tokens).features(embeddings.matrix, 0.1))[None], torch.tensor([1]))
    reading, network = fold(head, embeddings, 0.1, 0.05)
    assert network.logits(reading(["police said that it is wrong"])[0].vector, 1) == pytest.approx(
        expected[0].tolist(), abs=0.02
    )


def test_the_held_out_texts_do_not_depend_on_order_and_have_no_copies_left_behind(place):
    corpus = read_corpus([place, place])
    training, held_out = Examples.labelled(corpus, ["OP"]).split(0.1)
    _, again = Examples.labelled(corpus.sort_by("text"), ["OP"]).split(0.1)
    held = set(held_out.texts["text"].to_pylist())
    assert (len(held), held) == (24, set(again.texts["text"].to_pylist()))
    assert held.isdisjoint(training.texts["text"].to_pylist())


def test_translations_stay_with_their_original_and_say_nothing_about_machine_translation(place, tmp_path):
    rows = [
        row | {"text": f"{language} {row['text']}", "lang": language, "source": f"en:{line}"}
        for line, row in enumerate(made_up(240, "train"), 1)
        for language in ("es", "pt")
    ]
    (tmp_path / "translated.jsonl").write_text("\n".join(map(json.dumps, rows)))
    examples = Examples.labelled(read_corpus([place, tmp_path / "translated.jsonl"]), ["MT", "OP"])

    held = set(examples.split(0.1)[1].texts["text"].to_pylist())
    originals = {text for text in held if text[:3] not in ("es ", "pt ")}
    assert len(originals) == 24
    assert held == {prefix + text for text in originals for prefix in ("", "es ", "pt ")}
    assert examples.trained_on == ["en"]
    assert examples.counted(examples.known()).tolist() == [[True, True]] * 240 + [[False, True]] * 480
    assert examples.chances().tolist() == [1] * 240 + [0.5] * 480


def test_a_student_with_refined_subwords_learns_a_language_from_unlabelled_passages(train, accurate, place, tmp_path):
    passages = [{"text": row["text"], "language": "cy"} for row in made_up(200, 2)]
    (tmp_path / "web.jsonl").write_text("\n".join(map(json.dumps, passages)))
    teacher = load_folder(accurate / "fast")
    teacher.languages = None

    taught = ["--teacher", teacher.save(tmp_path / "teacher"), "--web", tmp_path / "web.jsonl"]
    train(*taught, "--set=registers.subword_units=16", "--set=models.quality=none", "--output", tmp_path / "student")

    texts, labels = zip(*((row["text"], row["labels"]) for row in made_up(60, 3)), strict=True)
    answers = load_folder(tmp_path / "student").predict(texts, ["cy"] * 60)
    assert np.mean([each.label in given for each, given in zip(answers, labels, strict=True) if given != "MT"]) > 0.9


def test_machine_translation_is_a_label_only_in_a_language_that_has_examples_of_it(accurate):
    texts = [f"{FILLER} {WORDS['MT']} {WORDS['MT']}"] * 2
    for folder in (accurate, accurate / "fast"):
        assert ["MT" in each.labels for each in load_folder(folder).predict(texts, ["en", "de"])] == [True, False]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("{place}", 2, "say where the model goes"),
        ("{place} --output {new}", 1, "no example of LY, SP, ID, IN, IP in"),
        ("{place} --output {place}", 2, "is an input, and writing"),
        ("{place} --output {new} --set registers.labels=XX", 2, "unknown label 'XX'"),
        ("{place} --web {place}/dev.jsonl --output {new}", 2, "--web needs a --teacher"),
        ("--tier cascade --output {new}", 2, "needs --accurate"),
        ("--tier ready --output {new} --set registers.classifier={place}/encoder", 1, "has no trained head"),
    ],
)
def test_mistakes_are_refused_before_training(registra, place, tmp_path, arguments, status, message):
    outcome = registra("train", "register", *arguments.format(place=place, new=tmp_path / "new").split())
    assert (outcome.status, message in outcome.err) == (status, True), outcome.err
