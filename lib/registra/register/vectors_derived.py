"""Aligned word vectors from a multilingual encoder, for those who cannot use MUSE's."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from tqdm import tqdm
from transformers import AutoModel, AutoTokenizer

from registra.errors import RegistraError
from registra.learning.batching import pad, token_batches
from registra.learning.devices import choose_device, fast_dtype
from registra.register.vectors import Vectors, tokenise

_BATCH_TOKENS = 2048
_WORD_TOKENS = 16


def derive_aligned(corpus: pa.Table, name: str, folder: Path, limit: int) -> dict[str, int]:
    """Write LANGUAGE.vec for each language of a corpus, and count the words in each."""
    device = choose_device()
    try:
        tokenizer = AutoTokenizer.from_pretrained(name)
        encoder = AutoModel.from_pretrained(name, dtype=fast_dtype(device)).to(device)
    except (OSError, ValueError) as error:
        raise RegistraError(f"cannot load the encoder {name}: {str(error).splitlines()[0]}") from error
    counts = {}
    for language in sorted(set(corpus["language"].drop_null().to_pylist())):
        if not re.fullmatch("[a-z]{2,3}", language):
            raise RegistraError(f"{language!r} is not a language code such as fi: correct it, or give --language")
        texts = corpus.filter(pc.field("language") == language)["text"].to_pylist()
        vectors = _derive(texts, tokenizer, encoder, limit)
        vectors.write(folder / f"{language}.vec")
        counts[language] = len(vectors.words)
    return counts


def _derive(texts: Iterable[str], tokenizer: Any, encoder: Any, limit: int) -> Vectors:
    """The `limit` most frequent words of one language's texts, each encoded on its own."""
    words = [word for word, _ in Counter(word for text in texts for word in tokenise(text)).most_common(limit)]
    pieces = tokenizer(words, truncation=True, max_length=_WORD_TOKENS)["input_ids"]
    matrix = np.empty((len(words), encoder.config.hidden_size), np.float32)
    for batch in tqdm(token_batches([len(word) for word in pieces], _BATCH_TOKENS), "Encoding words", disable=None):
        padded = pad([pieces[row] for row in batch], tokenizer.pad_token_id)
        ids, mask = (torch.from_numpy(part).to(encoder.device) for part in padded)
        with torch.inference_mode():
            states = encoder(input_ids=ids, attention_mask=mask).last_hidden_state.float()
        matrix[batch] = ((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)).cpu()
    # The mean is what tells the languages apart. MUSE's vectors have unit length.
    matrix -= matrix.mean(axis=0)
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-9)
    return Vectors(words, matrix)
