"""Each kind of model that scores on a device, as a function from texts to numbers."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import torch
from tokenizers import Tokenizer

from registra.learning.devices import fast_dtype
from registra.learning.hub import first_position, load_encoder, load_tokenizer
from registra.learning.hub_classifier import HubClassifier
from registra.pipelines.gpu_check.material import Material
from registra.register import accurate
from registra.register.cnn.deriving import derive
from registra.register.cnn.model import Cnn
from registra.register.cnn.network import Network
from registra.register.cnn.options import CnnOptions
from registra.register.cnn.vectors import Vectors, tagged, tokenise
from registra.register.options import RegisterOptions
from registra.register.ready import ReadyModel
from registra.style.encoder import StyleEncoder
from registra.style.network import Parts, PooledTransformer, StyleNetwork
from registra.style.options import SCRATCH, StyleOptions
from registra.style.training import Start

Scorer = Callable[[list[str]], np.ndarray]


class TransformerStart(Start):
    """It reads its folder without sentence-transformers."""

    def parts(self) -> Parts:
        model = load_encoder(self.name, torch.float32, self.layers)
        tokenizer = Tokenizer.from_str(load_tokenizer(self.name).backend_tokenizer.to_str())
        return Parts(StyleNetwork(PooledTransformer(model, "mean", first_position(model))).eval(), tokenizer)


def scratch_start(material: Material) -> Start:
    texts = material.texts[:200]
    return Start(SCRATCH, StyleOptions(), texts, [None] * len(texts))


def word_vectors(material: Material) -> Vectors:
    words = sorted({tagged("nl", word) for text in material.texts[:500] for word in tokenise(text)})
    return Vectors(words, np.random.default_rng(0).normal(0, 0.06, (len(words), 300)).astype(np.float32))


def in_dutch(texts: list[str]) -> pa.Table:
    return pa.table({"text": texts, "language": ["nl"] * len(texts)})


def style(material: Material, device: str, exact: bool = False) -> Scorer:
    parts = TransformerStart(material.folder, StyleOptions(), [], []).parts()
    return partial(StyleEncoder(parts, device).encode, exact=exact)


def scratch_style(material: Material, device: str) -> Scorer:
    return scratch_start(material).untuned(0, device).encode


def hub_classifier(material: Material, device: str) -> Scorer:
    return HubClassifier.pretrained(material.folder, "own", device).logits


def ready_register(material: Material, device: str) -> Scorer:
    model = ReadyModel.from_hub(material.folder, RegisterOptions(), device)
    return lambda texts: model.estimate(in_dutch(texts))


def register_encoder(material: Material, device: str) -> Scorer:
    tokenizer, encoder = load_tokenizer(material.folder), load_encoder(material.folder, fast_dtype(device)).to(device)
    return lambda texts: accurate.pooled_in_batches(encoder, accurate.tokenise(tokenizer, texts, 256)).numpy()


def derived_vectors(material: Material, device: str) -> Scorer:
    """A word for each text, so that the rate is in words."""
    tokenizer, encoder = load_tokenizer(material.folder), load_encoder(material.folder, fast_dtype(device)).to(device)
    return lambda texts: derive(texts, tokenizer, encoder, len(texts)).matrix


def cnn(material: Material, device: str) -> Scorer:
    vectors, options = word_vectors(material), CnnOptions(widths=(1, 2))
    torch.manual_seed(0)
    network = Network(vectors.matrix, options.widths, options.filters, len(Cnn.classes), fine_tune=False)
    model = Cnn(vectors, network.to(device), options)
    return lambda texts: model.probabilities(in_dutch(texts))
