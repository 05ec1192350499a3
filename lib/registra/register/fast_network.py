"""Training the fast model's network, and folding it into a lookup table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from registra.learning.ngram_training import quantise
from registra.learning.reading import Layers, Reading, reading_of
from registra.learning.subwords import SURFACE
from registra.register.embeddings import Embeddings
from registra.register.examples import Examples
from registra.register.head import LANGUAGE_BIAS_SCALE, Launch, Top
from registra.register.pooled_job import DIMENSIONS, PooledJob
from registra.register.refining import RefiningJob

# In standard deviations: under 4 bits a weight once deflated. Pooling averages the rounding out.
_STEP = 0.45


def fit_network(
    examples: Examples, tokens: Sequence[np.ndarray], embeddings: Embeddings, units: int, seed: int, launch: Launch
) -> tuple[Reading, Layers]:
    """With `units`, a network of that width refines each subword's embedding."""
    arguments = (examples, tokens, embeddings.matrix, seed)
    job = RefiningJob(*arguments, units) if units else PooledJob(*arguments)
    network = launch(job, job.rows(examples, tokens)).network
    if units:
        embeddings = replace(embeddings, matrix=network.refiner.table(embeddings.matrix))
    return fold(network.head, embeddings, job.signal)


def fold(head: Top, embeddings: Embeddings, signal: float, step: float = _STEP) -> tuple[Reading, Layers]:
    """The hidden layer reads few directions of the embeddings, so only those are kept.

    Every subword gets a vector, whether or not training met it: that is what carries to other languages."""
    weights = {name: tensor.cpu().numpy() for name, tensor in head.state_dict().items()}
    deviation = np.sqrt(weights["standardise.running_var"] + head.standardise.eps)[:, None]
    of_embeddings, of_surface = np.split(weights["hidden.weight"].T, [-SURFACE])
    directions = np.linalg.svd(of_embeddings, full_matrices=False)[0][:, :DIMENSIONS]
    of_vectors = directions.T @ of_embeddings
    vectors = embeddings.matrix @ (directions / deviation[:-SURFACE])
    steps = vectors.std(axis=0) * step
    kept = np.vstack([directions @ of_vectors, of_surface]) / deviation
    table = {"table": quantise(vectors / steps), "signal": np.array(signal, np.float32)}
    return reading_of({"subwords": embeddings.subwords.model, **table}), Layers(
        hidden=np.vstack([of_vectors * steps[:, None], kept[-SURFACE:]]),
        hidden_bias=weights["hidden.bias"] - weights["standardise.running_mean"] @ kept,
        output=np.ascontiguousarray(weights["output.weight"].T),
        output_bias=weights["output.bias"] + LANGUAGE_BIAS_SCALE * weights["language_bias.weight"],
    )
