"""Aligned word vectors from a multilingual encoder, for those who cannot use MUSE's."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from registra.errors import RegistraError
from registra.learning.batching import pad
from registra.learning.devices import choose_device, fast_dtype
from registra.learning.examples import find_files
from registra.learning.hub import in_batches, load_encoder, load_tokenizer
from registra.register.cnn.options import CnnOptions
from registra.register.cnn.vectors import Vectors, tokenise
from registra.register.corpora import COLUMNS, read_corpus
from registra.sources.formats import split_name
from registra.sources.rows import read_rows
from registra.text.language import identify_languages
from registra.text.options import iso_code, known_languages

_WORD_TOKENS = 16


def read_texts(paths: Sequence[str], language: str | None) -> dict[str, list[str]]:
    """Texts by language, from CORE's tab-separated files or from other tables, which need no labels."""
    texts: dict[Any, list[str]] = defaultdict(list)
    for file in find_files(paths, "train"):
        is_core = split_name(str(file))[1] == "tsv"
        rows = read_corpus([file], language=language).to_pylist() if is_core else read_rows(file, COLUMNS, ["text"])
        for row in rows:
            if text := row["text"]:
                code = row["language"] or language or identify_languages([text])[0]
                texts[code and iso_code(code)].append(text)
    texts.pop(None, None)
    if not texts:
        raise RegistraError(f"{', '.join(paths)} holds no text whose language can be told: give --language")
    if unknown := sorted(texts.keys() - known_languages()):
        raise RegistraError(f"{', '.join(paths)}: unknown language {unknown[0][:20]!r}: use a code such as fi")
    return dict(sorted(texts.items()))


def derive_aligned(corpus: Mapping[str, Sequence[str]], name: str, folder: Path, options: CnnOptions) -> dict[str, int]:
    """Write LANGUAGE.vec for each language of a corpus, and count the words in each."""
    device = choose_device(options.device)
    tokenizer, encoder = load_tokenizer(name), load_encoder(name, fast_dtype(device)).to(device)
    counts = {}
    for language, texts in corpus.items():
        vectors = derive(texts, tokenizer, encoder, options.vocabulary)
        vectors.write(folder / f"{language}.vec")
        counts[language] = len(vectors.words)
    return counts


def derive(texts: Iterable[str], tokenizer: Any, encoder: Any, limit: int) -> Vectors:
    """The `limit` most frequent words of one language's texts, each encoded on its own."""
    words = [word for word, _ in Counter(word for text in texts for word in tokenise(text)).most_common(limit)]
    pieces = tokenizer(words, truncation=True, max_length=_WORD_TOKENS)["input_ids"]

    def mean_states(batch: np.ndarray) -> torch.Tensor:
        padded = pad([pieces[row] for row in batch], tokenizer.pad_token_id)
        ids, mask = (torch.from_numpy(part).to(encoder.device) for part in padded)
        states = encoder(input_ids=ids, attention_mask=mask).last_hidden_state.float()
        return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    matrix = in_batches(mean_states, [len(word) for word in pieces], encoder.device)
    # The mean is what tells the languages apart. MUSE's vectors have unit length.
    matrix -= matrix.mean(axis=0)
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-9)
    return Vectors(words, matrix)
