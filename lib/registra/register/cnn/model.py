"""The cross-lingual CNN of Laippala et al. (2019) as a classifier, and its training."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import safetensors.torch
import torch
import xxhash

from registra.errors import RegistraError
from registra.learning.checkpoints import learned_weights
from registra.learning.job import Job
from registra.learning.launcher import Trained, train
from registra.learning.metrics import auc
from registra.learning.model import Classifier
from registra.register.cnn.network import Network, Windows, windows
from registra.register.cnn.options import CnnOptions
from registra.register.cnn.vectors import Vectors
from registra.register.scheme import PAPER_CLASSES

_WEIGHTS, _WORDS = "weights.safetensors", "words.json"
_SCORING_BATCH = 32


class Cnn(Classifier):
    kind = "register-cnn"
    task = "register"
    classes = PAPER_CLASSES

    def __init__(self, vectors: Vectors, network: Network, options: CnnOptions) -> None:
        self.vectors, self.network, self.options = vectors, network.eval(), options

    def probabilities(self, batch: pa.Table) -> np.ndarray:
        return self.score(_look_up(batch, self.vectors, self.options))

    def score(self, words: Sequence[np.ndarray]) -> np.ndarray:
        """Probabilities for texts whose words are already looked up."""
        return _score(self.network, words, self.options.widths)

    def write(self, folder: Path) -> Mapping[str, Any]:
        safetensors.torch.save_file(self.network.state_dict(), folder / _WEIGHTS)
        (folder / _WORDS).write_text(json.dumps(list(self.vectors.words)), encoding="utf-8")
        return {"options": self.options.model_dump(mode="json", exclude={"device"})}

    @classmethod
    def read(cls, folder: Path, manifest: Mapping[str, Any], device: str) -> Self:
        options = CnnOptions.model_validate(manifest["options"])
        weights = safetensors.torch.load_file(folder / _WEIGHTS)
        vectors = Vectors(json.loads((folder / _WORDS).read_bytes()), weights.pop("vectors").numpy())
        return cls(vectors, _assemble(vectors.matrix, weights, options).to(device), options)


def encode(texts: pa.Table, vectors: Vectors, options: CnnOptions) -> pa.Table:
    """Labelled texts as `words`, their rows in `vectors`, and `label`."""
    return pa.table({"words": _lists(_look_up(texts, vectors, options)), "label": texts["label"]})


def word_rows(encoded: pa.Table) -> list[np.ndarray]:
    return list(encoded["words"].to_numpy())


def auc_by_register(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    """One-versus-rest AUC and its unweighted mean. A text that could not be read counts as a tie of all registers."""
    filled = np.nan_to_num(probabilities, nan=1 / len(PAPER_CLASSES))
    scorable = [number for number in range(len(PAPER_CLASSES)) if 0 < (labels == number).sum() < len(labels)]
    scores = {PAPER_CLASSES[n]: auc(labels == n, filled[:, n]) for n in scorable}
    return scores | {"average": float(np.mean(list(scores.values())))} if scores else {}


def fit_cnn(
    vectors: Vectors,
    training: pa.Table,
    dev: pa.Table,
    options: CnnOptions,
    seed: int,
    launch: Callable[[Job, pa.Table], Trained] = train,
) -> tuple[Cnn, Trained]:
    """Train on encoded texts. Only the vectors of their words go to the workers."""
    training = training.filter(np.array([len(words) > 0 for words in word_rows(training)], bool))
    if not training:
        raise RegistraError("no word of the training texts has a vector: check the languages of the texts and vectors")
    occurs = np.zeros(len(vectors.words), bool)
    occurs[np.concatenate([*word_rows(training), *word_rows(dev)])] = True
    renumbered = (occurs.cumsum() - 1).astype(np.int32)

    def compact(encoded: pa.Table) -> pa.Table:
        return encoded.set_column(0, "words", _lists([renumbered[words] for words in word_rows(encoded)]))

    trained = launch(CnnJob(vectors.matrix[occurs], compact(dev), options, seed), compact(training))
    weights = learned_weights(trained.network)
    if options.fine_tune:
        vectors = Vectors(vectors.words, vectors.matrix.copy())
        vectors.matrix[occurs] = weights.pop("vectors").numpy()
    return Cnn(vectors, _assemble(vectors.matrix, weights, options), options), trained


class CnnJob(Job):
    def __init__(self, matrix: np.ndarray, dev: pa.Table, options: CnnOptions, seed: int) -> None:
        self.matrix, self.dev, self.options, self.seed, self.epochs = matrix, dev, options, seed, options.epochs

    def describe(self) -> Mapping[str, Any]:
        options = self.options.model_dump(mode="json", exclude={"device"})
        return options | {"vectors": xxhash.xxh3_64_hexdigest(self.matrix.data)}

    def network(self) -> Network:
        options = self.options
        return Network(self.matrix, options.widths, options.filters, len(PAPER_CLASSES), options.fine_tune)

    def optimizer(self, network: Network) -> torch.optim.Optimizer:
        weights = [weight for weight in network.parameters() if weight.requires_grad]
        return torch.optim.Adam(weights, self.options.learning_rate, fused=True)

    def prepare(self, rows: pa.Table) -> tuple[list[Windows], torch.Tensor]:
        return [windows(words, self.options.widths) for words in word_rows(rows)], torch.tensor(
            rows["label"].to_numpy()
        )

    def batches(self, prepared: Any, random: np.random.Generator) -> Sequence[np.ndarray]:
        order, size = random.permutation(len(prepared[0])), self.options.batch_size
        return [order[start : start + size] for start in range(0, len(order), size)]

    def loss(self, network: Network, prepared: Any, batch: np.ndarray, device: str) -> torch.Tensor:
        texts, labels = prepared
        return torch.nn.functional.cross_entropy(network([texts[row] for row in batch]), labels[batch].to(device))

    def evaluate(self, network: Network, device: str) -> Mapping[str, float]:
        scores = auc_by_register(
            self.dev["label"].to_numpy(), _score(network, word_rows(self.dev), self.options.widths)
        )
        return {"dev_auc": scores["average"]} if scores else {}


def _look_up(batch: pa.Table, vectors: Vectors, options: CnnOptions) -> list[np.ndarray]:
    texts = zip(batch["text"].to_pylist(), batch["language"].to_pylist(), strict=True)
    return [vectors.look_up(text or "", language, options.max_tokens) for text, language in texts]


def _lists(rows: Sequence[np.ndarray]) -> pa.Array:
    return pa.array(rows, pa.list_(pa.int32()))


def _assemble(matrix: np.ndarray, weights: Mapping[str, torch.Tensor], options: CnnOptions) -> Network:
    network = Network(matrix, options.widths, options.filters, len(PAPER_CLASSES), fine_tune=False)
    network.load_state_dict(weights, strict=False)
    return network


@torch.no_grad()
def _score(network: Network, words: Sequence[np.ndarray], widths: Sequence[int]) -> np.ndarray:
    probabilities = np.full((len(words), len(PAPER_CLASSES)), np.nan, np.float32)
    readable = [row for row, found in enumerate(words) if len(found)]
    for start in range(0, len(readable), _SCORING_BATCH):
        batch = readable[start : start + _SCORING_BATCH]
        probabilities[batch] = network([windows(words[row], widths) for row in batch]).softmax(dim=1).cpu()
    return probabilities
