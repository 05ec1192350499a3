import pickle

import numpy as np
import onnx
import pyarrow as pa
import pytest

from registra.catalog import load_folder
from registra.errors import RegistraError
from registra.formality import FORMALITY
from registra.formality.options import FormalityOptions
from registra.learning.method import method_of

PAPER = FormalityOptions(**FormalityOptions.PAPER).model_copy(update={"seed_steps": 600})


def clouds(centres, sizes, seed=0, spread=1.0):
    """Gaussian clouds along `x`, at the small scale of relative frequencies."""
    chance = np.random.default_rng(seed)
    x = np.concatenate(
        [chance.normal(centre, spread, size) for centre, size in zip(centres.values(), sizes, strict=True)]
    )
    return pa.table(
        {
            "label": np.repeat(list(centres), sizes),
            "weight": np.ones(len(x), np.float32),
            "given": np.ones(len(x), bool),
            "x": (x / 1000).astype(np.float32),
            "ngrams_casual": np.zeros(len(x), np.float32),
        }
    )


def at(*xs, unseen=0.0):
    return pa.table({"x": np.float32(xs) / 1000, "ngrams_casual": np.full(len(xs), unseen, np.float32)})


def trained(centres, sizes, spread=1.0, seed=0, **options):
    train, dev = (clouds(centres, sizes, part, spread) for part in (0, 1))
    return method_of(FORMALITY).learner(FormalityOptions(**options))(train, dev, seed)


@pytest.fixture(scope="module")
def network():
    return trained({"terse": -1, "wordy": 1}, (1000, 1000))


def test_probabilities_are_calibrated_for_any_label_set(network):
    xs = np.array([-1, -0.5, 0, 0.5, 1])
    assert network.classes == ("terse", "wordy")
    # Bayes' rule for unit Gaussians at -1 and 1.
    assert network.probabilities(at(*xs))[:, 1] == pytest.approx(1 / (1 + np.exp(-2 * xs)), abs=0.07)


def test_a_feature_that_never_varied_changes_nothing(network):
    assert network.probabilities(at(0.5, unseen=9)) == pytest.approx(network.probabilities(at(0.5)))


def test_a_row_without_features_has_no_answer(network):
    rows = pa.table({"x": pa.array([None, 0.002], pa.float32()), "ngrams_casual": np.zeros(2, np.float32)})
    assert [(each.label, each.confidence is None) for each in network.classify(rows)] == [
        ("undetermined", True),
        ("wordy", False),
    ]


def test_a_network_survives_saving_and_pickling(network, tmp_path):
    answers = network.classify(at(-2, 0, 1))
    assert load_folder(network.save(tmp_path)).classify(at(-2, 0, 1)) == answers
    assert pickle.loads(pickle.dumps(network)).classify(at(-2, 0, 1)) == answers


def test_the_seed_fixes_the_weights():
    first, again, other = (trained({"a": -1, "b": 1}, (30, 30), seed=seed, seed_steps=0).graph for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(("balance", "expected"), [(0, 0.1), (1, 0.5)])
def test_class_balance_sets_the_prior(balance, expected):
    network = trained({"common": -1, "rare": 1}, (1800, 200), class_balance=balance, calibrate=False)
    assert network.probabilities(at(0))[0, 1] == pytest.approx(expected, abs=0.1)


def test_texts_of_no_class_teach_the_network_to_doubt():
    network = trained({"a": -3, "b": 0, "undetermined": 3}, (200, 200, 200), spread=0.3, dropout=0)
    assert network.classes == ("a", "b")
    assert [each.label for each in network.classify(at(-3, 0, 3))] == ["a", "b", "undetermined"]


def test_one_label_is_refused():
    with pytest.raises(RegistraError, match="two labels"):
        trained({"a": 0, "undetermined": 1}, (5, 5))


def test_the_paper_preset_is_the_network_of_the_paper():
    rows = clouds({"casual": -3, "neutral": 0, "formal": 3}, (50, 50, 50), spread=0.3)
    network = method_of(FORMALITY).learner(PAPER)(rows, rows, 0)
    graph = onnx.load_from_string(network.graph).graph
    layers = [node.op_type for node in graph.node if node.op_type in ("Gemm", "LeakyRelu", "Tanh", "Softmax")]
    assert layers == ["Gemm", "LeakyRelu", "Gemm", "Tanh", "Gemm", "Softmax"]
    assert [list(each.dims) for each in graph.initializer if len(each.dims) == 2] == [[10, 1], [10, 10], [3, 10]]
    assert (network.reads, network.undetermined_below) == (("x",), 0)
    assert [each.label for each in network.classify(at(-3, 0, 3))] == ["casual", "neutral", "formal"]
