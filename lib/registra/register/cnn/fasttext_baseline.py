"""The paper's baseline: fastText, started from the CNN's word vectors, otherwise at its defaults."""

import tempfile
from pathlib import Path

import fasttext
import numpy as np
import pyarrow as pa

from registra.register.cnn.vectors import Vectors, tagged, tokenise
from registra.register.scheme import PAPER_CLASSES

_LABEL = "__label__"
_END_OF_LINE = "</s>"


def fasttext_probabilities(vectors: Vectors, training: pa.Table, test: pa.Table, epochs: int, seed: int) -> np.ndarray:
    """Train on one table of texts and score another; the columns are PAPER_CLASSES."""
    random = np.random.default_rng(seed)
    # fastText reads its input in order, and corpora are often sorted.
    training = training.take(random.permutation(len(training)))
    training_lines, test_lines = _lines(training), _lines(test)
    with tempfile.TemporaryDirectory() as folder:
        examples, initial = Path(folder, "examples.txt"), Path(folder, "initial.vec")
        labelled = zip(training["label"].to_pylist(), training_lines, strict=True)
        examples.write_text("".join(f"{_LABEL}{label} {line}\n" for label, line in labelled), encoding="utf-8")
        _initial_vectors(vectors, training_lines, test_lines, random).write(initial)
        model = fasttext.train_supervised(
            input=str(examples),
            pretrainedVectors=str(initial),
            dim=vectors.matrix.shape[1],
            epoch=epochs,
            seed=seed,
            thread=1,
            verbose=0,
        )
    probabilities = np.zeros((len(test), len(PAPER_CLASSES)))
    for row, labels, values in zip(probabilities, *model.predict(test_lines, k=-1), strict=True):
        row[[int(label.removeprefix(_LABEL)) for label in labels]] = values
    return probabilities


def _lines(texts: pa.Table) -> list[str]:
    """With its language tag, no word of a text can pass for a label."""
    rows = zip(texts["text"].to_pylist(), texts["language"].to_pylist(), strict=True)
    return [" ".join(tagged(language, word) for word in tokenise(text.replace("\0", " "))) for text, language in rows]


def _initial_vectors(vectors: Vectors, training: list[str], test: list[str], random: np.random.Generator) -> Vectors:
    """The vectors that can matter, which are quicker to load than all.

    On one thread fastText initialises only a tenth of its matrix, so words with no vector get its random start here.
    """
    trained = {word for line in training for word in line.split()} | {_END_OF_LINE}
    known = sorted((trained | {word for line in test for word in line.split()}) & vectors.rows.keys())
    new = sorted(trained - vectors.rows.keys())
    size = vectors.matrix.shape[1]
    starts = random.uniform(-1 / size, 1 / size, (len(new), size)).astype(np.float32)
    return Vectors(known + new, np.concatenate([vectors.matrix[[vectors.rows[word] for word in known]], starts]))
