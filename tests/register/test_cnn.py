import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from registra.catalog import load_folder
from registra.register.cnn.fasttext_baseline import fasttext_probabilities
from registra.register.cnn.model import auc_by_register, encode, fit_cnn
from registra.register.cnn.network import Network, windows
from registra.register.cnn.options import CnnOptions
from registra.register.cnn.vectors import Vectors
from registra.register.scheme import PAPER_CLASSES

ENGLISH = ["yesterday", "species", "awful", "thanks", "stir", "buy"]
FINNISH = ["eilen", "laji", "kamala", "kiitos", "sekoita", "osta"]
ALIGNED = Vectors(
    [*(f"en:{word}" for word in ENGLISH), *(f"fi:{word}" for word in FINNISH)], np.tile(np.eye(6, dtype="f"), (2, 1))
)


def labelled(words, language, copies=1):
    return pa.table({"text": words * copies, "language": [language] * 6 * copies, "label": list(range(6)) * copies})


def fit(rows, **settings):
    options = CnnOptions(**{"learning_rate": 0.05, "filters": 16, "epochs": 20} | settings)
    encoded = encode(rows, ALIGNED, options)
    return fit_cnn(ALIGNED, encoded, encoded, options, seed=0)


def textbook(network, texts, widths):
    """Kim's network as usually written, one text at a time so that nothing is padded."""
    pooled = []
    for text in texts:
        features = []
        for bank, width in zip(network.filters, widths, strict=True):
            sequence = torch.nn.functional.pad(network.vectors[text].T, (0, max(0, width - len(text))))
            kernel = bank.weight.unflatten(1, (width, -1)).mT
            features.append(torch.conv1d(sequence, kernel, bank.bias).relu().amax(dim=1))
        pooled.append(torch.cat(features))
    return network.output(torch.stack(pooled))


@given(
    texts=st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=12), min_size=1, max_size=4),
    widths=st.sampled_from([(1,), (2,), (1, 3)]),
)
def test_outputs_and_gradients_equal_those_of_a_plain_convolution(texts, widths):
    torch.manual_seed(0)
    network = Network(torch.randn(10, 4).numpy(), widths, filters=5, classes=3, fine_tune=True)
    ours, theirs = network([windows(np.array(text), widths) for text in texts]), textbook(network, texts, widths)
    torch.testing.assert_close(ours, theirs)
    gradients = [torch.autograd.grad(output.square().sum(), list(network.parameters())) for output in (ours, theirs)]
    torch.testing.assert_close(*gradients)


def test_a_model_trained_on_english_labels_finnish_and_reloads(tmp_path):
    model, trained = fit(labelled(ENGLISH, "en"))
    texts, languages = [*FINNISH, "tuntematon", "eilen", ""], ["fi"] * 7 + ["sv", "fi"]
    predictions = model.predict(texts, languages)
    assert [prediction.label for prediction in predictions] == [*PAPER_CLASSES, *["undetermined"] * 3]
    assert trained.metrics == {"dev_auc": 1}
    assert load_folder(model.save(tmp_path)).predict(texts, languages) == predictions


@pytest.mark.parametrize("fine_tune", [False, True])
def test_only_fine_tuning_moves_vectors_and_only_those_trained_on(fine_tune):
    model, _ = fit(labelled(FINNISH, "fi"), fine_tune=fine_tune)
    moved = (model.network.vectors.numpy() != np.tile(np.eye(6), (2, 1))).any(axis=1)
    assert moved.tolist() == [False] * 6 + [fine_tune] * 6
    assert (ALIGNED.matrix == np.tile(np.eye(6), (2, 1))).all()


@pytest.mark.parametrize(("widths", "auc"), [((1,), 0.5), ((2,), 1)])
def test_only_wider_filters_see_word_order(widths, auc):
    rows = pa.table({"text": ["buy stir", "stir buy"], "language": ["en", "en"], "label": [0, 1]})
    assert fit(rows, widths=widths)[1].metrics == {"dev_auc": auc}


def test_auc_is_one_versus_rest_and_unweighted():
    probabilities = np.zeros((4, 6))
    probabilities[:, :2] = [[0.9, 0.1], [0.8, 0.2], [0.3, 0.7], [0.4, 0.9]]
    assert auc_by_register(np.array([0, 0, 0, 1]), probabilities) == pytest.approx(
        {"NA": 2 / 3, "IN": 1, "average": 5 / 6}
    )


def test_fasttext_starts_from_the_vectors_and_is_repeatable():
    training = labelled([f"{word} unknown __label__0" for word in ENGLISH], "en", copies=30)
    first, second = (fasttext_probabilities(ALIGNED, training, labelled(FINNISH, "fi"), 10, seed=1) for _ in range(2))
    assert first.argmax(axis=1).tolist() == list(range(6))  # No Finnish word occurs in training.
    np.testing.assert_array_equal(first, second)
