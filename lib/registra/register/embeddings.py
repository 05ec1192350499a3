"""Subword embeddings from a multilingual encoder, with what tells languages apart taken out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import wordfreq
from transformers.utils import cached_file

from registra.errors import RegistraError
from registra.learning.hub import load_encoder, load_tokenizer, loading
from registra.learning.subwords import Subwords, bag

_UNSPACED = ("ja", "zh")
_TEXTS, _WORDS = 100, 300
# Where wordfreq's codes are not those of language identification.
_CODES = {"fil": ("tl",), "nb": ("no",), "sh": ("hr", "bs")}


@dataclass(frozen=True)
class Embeddings:
    subwords: Subwords
    matrix: np.ndarray
    """One row per subword, with values of about unit variance."""


def load_embeddings(name: str, samples: Mapping[str, Sequence[str]] | None = None) -> Embeddings:
    """A classifier over raw embeddings takes a new language's mean for evidence, which costs 15 points of F1.

    A language's mean comes from words drawn by their frequency or, if wordfreq lacks it, from its `samples`."""
    subwords, matrix = _read(name)
    matrix -= matrix.mean(axis=0)
    matrix /= np.sqrt(np.einsum("ij,ij->i", matrix, matrix) / matrix.shape[1]).clip(1e-9)[:, None]
    texts: list[Sequence[str]] = [_drawn_texts(language) for language in sorted(wordfreq.available_languages("small"))]
    texts += [sample for language, sample in (samples or {}).items() if language not in frequency_languages()]
    means = np.array([np.mean([b.shares @ matrix[b.ids] for b in map(bag, subwords(each))], axis=0) for each in texts])
    # A narrow encoder cannot spare a direction for every language.
    directions = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)[2]
    directions = directions[: min(len(means) - 1, matrix.shape[1] // 8)]
    for part in np.array_split(matrix, 64):
        part -= part @ directions.T @ directions
    return Embeddings(subwords, matrix)


def frequency_languages() -> set[str]:
    """The languages that embeddings make look alike without any text, so that what is learnt carries to them."""
    return {code for given in wordfreq.available_languages("small") for code in _CODES.get(given, (given,))}


def _read(name: str) -> tuple[Subwords, np.ndarray]:
    with loading(name):
        model = cached_file(name, "sentencepiece.bpe.model", _raise_exceptions_for_missing_entries=False)
    if not model:
        raise RegistraError(f"{name} has no sentencepiece.bpe.model: set registers.embeddings to an XLM-R model")
    weights = load_encoder(name, torch.float32).get_input_embeddings().weight.detach()
    subwords, tokenizer = Subwords(Path(model).read_bytes()), load_tokenizer(name)
    pieces = subwords.processor.id_to_piece(list(range(subwords.processor.get_piece_size())))
    return subwords, weights[tokenizer.convert_tokens_to_ids(pieces)].numpy()


def _drawn_texts(language: str) -> list[str]:
    # The frequency list is in bands of a hundredth of a power of ten, and is not kept in memory when read this way.
    bands = wordfreq.read_cBpack(wordfreq.available_languages("small")[language])
    words = np.array([word for band in bands for word in band], object)
    frequencies = np.repeat(10 ** (-np.arange(len(bands)) / 100), [len(band) for band in bands])
    drawn = np.random.default_rng(0).choice(words, (_TEXTS, _WORDS), p=frequencies / frequencies.sum())
    return [("" if language in _UNSPACED else " ").join(row) for row in drawn]
