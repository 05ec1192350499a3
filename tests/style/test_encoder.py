import json
import pickle
import sys

import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from registra.catalog import load_folder
from registra.errors import RegistraError
from registra.learning.launcher import train
from registra.learning.model import model_version
from registra.style.encoder import StyleEncoder
from registra.style.folders import read_parts
from registra.style.losses import edit_loss, in_batch_loss, margin_loss
from registra.style.options import StyleOptions, TripletOptions
from registra.style.stel import make_items, score_tasks
from registra.style.tokens import tokenise
from registra.style.training import AuthorJob, by_author, start_from
from registra.style.verification import verify

TEXTS = ["Baak soon, tuin!", "", " spaced  out \n", "ÉÉN 😂 漢字", "baak " * 3000, "Baak soon, tuin!"]


def trained(name, comments, **options):
    """An encoder trained on 45 writers, its untuned start, and triplets of the other 15."""
    seen, unseen = comments[:540], [one["body"] for one in comments[540:]]
    dev = [(unseen[text], unseen[text + 1], unseen[(text + 12 * (1 + text % 13)) % 180]) for text in range(0, 180, 2)]
    columns = {"author": "author", "text": "body", "thread_id": "link_id"}
    texts = pa.table({name: [one[key] for one in seen] for name, key in columns.items()} | {"language": ["nl"] * 540})
    settings = StyleOptions(max_tokens=64, **options)
    start = start_from(name, settings, texts["text"].to_pylist(), ["nl"] * 540)
    job = pickle.loads(pickle.dumps(AuthorJob(start, settings, 0, dev, TripletOptions())))
    return start.tuned(train(job, by_author(texts)).network, "cpu"), start.untuned(0, "cpu"), dev


@pytest.fixture(scope="module")
def scratch(comments):
    return trained("scratch", comments, epochs=8)


@pytest.fixture(scope="module")
def transformer(comments, tiny_roberta):
    return trained(tiny_roberta, comments, epochs=8, layers=1, learning_rate=5e-3)


def test_the_shipped_encoder_goes_on_learning_from_authors(comments):
    tuned, untuned, dev = trained("shipped", comments, epochs=4)
    assert verify(tuned.encode, dev)["auc"] > verify(untuned.encode, dev)["auc"] > 0.6


@pytest.mark.parametrize("kind", ["scratch", "transformer"])
def test_training_tells_unseen_writers_apart(kind, request):
    tuned, untuned, dev = request.getfixturevalue(kind)
    assert verify(tuned.encode, dev)["accuracy"] > max(0.85, verify(untuned.encode, dev)["accuracy"])


def test_edited_pairs_put_style_before_content(scratch):
    tuned, untuned, dev = scratch
    bare = [text.rstrip(".!?:;-)xD ") for text, _, _ in dev]
    tasks = {"punctuation": make_items([(f"{text}!!!", f"{text}.") for text in bare])}
    assert score_tasks(untuned.encode, tasks)["punctuation"]["stel_or_content"] < 0.1
    assert score_tasks(tuned.encode, tasks)["punctuation"]["stel_or_content"] > 0.9


@pytest.mark.parametrize("kind", ["scratch", "transformer"])
def test_a_saved_encoder_gives_the_same_vectors_in_sentence_transformers(kind, request, tmp_path):
    from sentence_transformers import SentenceTransformer

    encoder = request.getfixturevalue(kind)[0]
    theirs = SentenceTransformer(str(encoder.save(tmp_path / "ours")), device="cpu")
    expected = theirs.encode(TEXTS)
    np.testing.assert_allclose(encoder.encode(TEXTS, exact=True), expected, atol=1e-5)
    assert (load_folder(tmp_path / "ours").encode(TEXTS) * expected).sum(axis=1).min() > 0.999
    theirs.save(str(tmp_path / "theirs"), create_model_card=False)
    np.testing.assert_allclose(
        StyleEncoder.pretrained(str(tmp_path / "theirs")).encode(TEXTS, True), expected, atol=1e-5
    )


@given(text=st.text() | st.text("baak _,.\n²é\u0301😂"))
def test_the_quick_way_to_tokenise_gives_the_ids_of_the_library(scratch, text):
    tokenizer = scratch[0].parts.tokenizer
    assert tokenise(tokenizer, [text])[0].tolist() == tokenizer.encode(text).ids


def test_no_texts_give_no_vectors(scratch):
    assert scratch[0].encode([]).shape == (0, 128)


def test_copies_of_one_model_have_one_version(tiny_roberta, tmp_path):
    first, second = (StyleEncoder.pretrained(tiny_roberta).save(tmp_path / name) for name in "ab")
    assert model_version(first) == model_version(second)


def test_texts_packed_into_shared_rows_get_the_vectors_that_they_get_alone(tiny_roberta, comments):
    parts = read_parts(tiny_roberta)
    rows = tokenise(parts.tokenizer, [*TEXTS, *(one["body"] for one in comments[:30])])
    alone = torch.cat([parts.network([row]) for row in rows])
    torch.testing.assert_close(parts.network.train()(rows), alone, atol=1e-5, rtol=0)


def test_a_module_that_is_not_known_is_refused_rather_than_skipped(scratch, tmp_path):
    listing = scratch[0].save(tmp_path) / "modules.json"
    modules = json.loads(listing.read_text())
    modules[1]["type"] = "someone.elses.Code"
    listing.write_text(json.dumps(modules))
    with pytest.raises(RegistraError, match="its Code module"):
        StyleEncoder.pretrained(str(tmp_path))


def test_a_static_encoder_of_someone_elses_gives_the_vectors_of_sentence_transformers(tiny_roberta, tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense, StaticEmbedding
    from transformers import AutoTokenizer

    # This tokenizer adds <s> and </s>, which a bag leaves out.
    bag = StaticEmbedding(AutoTokenizer.from_pretrained(tiny_roberta), embedding_dim=8)
    theirs = SentenceTransformer(modules=[bag, Dense(8, 4)], device="cpu")
    theirs.save(str(tmp_path / "theirs"), create_model_card=False)
    ours = StyleEncoder.pretrained(str(tmp_path / "theirs"))
    for encoder in (ours, load_folder(ours.save(tmp_path / "ours"))):
        np.testing.assert_allclose(encoder.encode(TEXTS), theirs.encode(TEXTS, normalize_embeddings=True), atol=1e-4)


@pytest.mark.parametrize("listed", [False, True], ids=["as older releases save it", "with modules.json"])
def test_a_model2vec_folder_is_read_as_model2vec_reads_it(tmp_path, listed):
    from safetensors.numpy import save_file
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    (folder := tmp_path / "theirs").mkdir()
    tokenizer = Tokenizer(models.WordLevel({"[UNK]": 0, "[CLS]": 1, "east": 2, "north": 3}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A", special_tokens=[("[CLS]", 1)])
    tokenizer.save(str(folder / "tokenizer.json"))
    rows = np.array([[0, 1], [1, 0], [-9, 9]], np.int8)
    tensors = {"embeddings": rows, "mapping": np.array([2, 2, 1, 0]), "weights": np.array([1.0, 1, 3, 4])}
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text('{"model_type": "model2vec", "max_length": 3}')
    if listed:
        (folder / "modules.json").write_text('[{"path": ".", "type": "sentence_transformers.models.StaticEmbedding"}]')
    ours = StyleEncoder.pretrained(str(folder))
    for encoder in (ours, load_folder(ours.save(tmp_path / "ours"))):
        vectors = encoder.encode(["east unheard north", "east east east north"])
        np.testing.assert_allclose(vectors, [[0.6, 0.8], [1, 0]], atol=1e-6)


def test_a_scratch_encoder_loads_without_the_slow_libraries(scratch, tmp_path, monkeypatch):
    expected = scratch[0].encode(TEXTS)
    scratch[0].save(tmp_path)
    for name in ("registra.style.folders", "sentence_transformers", "transformers"):
        monkeypatch.setitem(sys.modules, name, None)
    np.testing.assert_allclose(load_folder(tmp_path).encode(TEXTS), expected, atol=1e-5)


def test_losses_have_their_textbook_values():
    east, north, slant = torch.tensor([[1.0, 0]]), torch.tensor([[0.0, 1]]), torch.tensor([[0.8, 0.6]])
    assert margin_loss("triplet", east, north, slant, 0.5) == pytest.approx(1 - 0.2 + 0.5)
    assert margin_loss("contrastive", east, north, slant, 0.5) == pytest.approx((1**2 + 0.3**2) / 4)
    # The lone writer is a mismatch for both others, and no anchor.
    expected = (np.log1p(np.exp(-8)) + np.log1p(np.exp(-2))) / 2
    three, authors = torch.cat([east, slant, north]), torch.tensor([0, 0, 1])
    assert in_batch_loss(three, authors, threads=torch.tensor([0, 1, 0])) == pytest.approx(expected, rel=1e-4)
    assert in_batch_loss(three, authors, threads=torch.tensor([0, 0, 1])) == 0
    by_content = torch.stack([torch.cat([east, north])] * 2)[None]
    assert edit_loss(by_content) == pytest.approx(10, rel=1e-4)
    assert edit_loss(by_content.transpose(1, 2)) == pytest.approx(0, abs=1e-4)
