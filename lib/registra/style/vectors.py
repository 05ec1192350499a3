"""Style vectors as a table stores them: a list of floats a row."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registra.learning.model import Encoder


def compact(vectors: np.ndarray, encoder: Encoder) -> np.ndarray:
    """Rounded to the encoder's step. Parquet then lists the few values that occur, and spends a byte on each number."""
    step = encoder.stored_step
    return np.round(vectors / step) * step + 0 if step else vectors  # Adding 0 turns -0 into 0.


def vector_column(vectors: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])


def vector_matrix(stored: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """One float32 row of unit length for each stored vector, of which none may be null."""
    matrix, lengths = _with_lengths(stored)
    return matrix / lengths[:, None]


def cosines(stored: pa.Array | pa.ChunkedArray, other: np.ndarray) -> np.ndarray:
    matrix, lengths = _with_lengths(stored)
    return np.einsum("ij,j->i", matrix, other / np.linalg.norm(other)) / lengths


def _with_lengths(stored: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    matrix = np.asarray(pc.list_flatten(stored), np.float32).reshape(len(stored), -1 if len(stored) else 0)
    return matrix, np.sqrt(np.einsum("ij,ij->i", matrix, matrix)).clip(min=1e-12)
