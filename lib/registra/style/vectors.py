"""Style vectors as a table stores them: a list of floats a row."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def vector_matrix(stored: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """One float32 row of unit length for each stored vector, of which none may be null."""
    if not len(stored):
        return np.empty((0, 0), np.float32)
    matrix = np.asarray(pc.list_flatten(stored), np.float32).reshape(len(stored), -1)
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return matrix / np.maximum(lengths, 1e-12)[:, None]
