"""From texts to token ids, and the tokenizer of the `scratch` encoder."""

import re
from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers

VOCABULARY = 8000
# How a text starts and ends says much about its writer, so both ends are marked.
_START, _END = "\x02", "\x03"
# A word keeps the punctuation and spaces before it, so that ". i" and ".  I" are tokens of their own.
_PIECE = r"[^\p{L}\p{N}]*[\p{L}\p{N}]+|[^\p{L}\p{N}]+"
_PYTHON_PIECE = re.compile(r"[\W_]*+[^\W_]++|[\W_]++")
_BYTES = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
# No token is this long, so a huge text can be cut before it is tokenised.
_TOKEN_CHARACTERS = 100
_CHUNK = 4096


def learn_tokenizer(texts: Iterable[str]) -> Tokenizer:
    tokenizer = _blank()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY,
        min_frequency=2,
        initial_alphabet=_BYTES.alphabet(),
        max_token_length=24,
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def tokenise(tokenizer: Tokenizer, texts: Sequence[str]) -> list[np.ndarray]:
    limit = tokenizer.truncation["max_length"] if tokenizer.truncation else None
    cut = [text[: limit and limit * _TOKEN_CHARACTERS] for text in texts]
    if ids_of := _piece_cache(tokenizer):
        pieces = (_PYTHON_PIECE.findall(text and f"{_START}{text}{_END}") for text in cut)
        return [np.frombuffer(b"".join(map(ids_of, some)), np.int32)[:limit] for some in pieces]
    chunks = (tokenizer.encode_batch_fast(cut[start : start + _CHUNK]) for start in range(0, len(cut), _CHUNK))
    return [np.array(encoded.ids, np.int32) for chunk in chunks for encoded in chunk]


def is_learned(tokenizer: Tokenizer) -> bool:
    """Whether `learn_tokenizer` made it."""
    blank = _blank()
    return repr((tokenizer.normalizer, tokenizer.pre_tokenizer)) == repr((blank.normalizer, blank.pre_tokenizer))


def _blank() -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend(_START), normalizers.Replace(Regex(r"\z"), _END)])
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(_PIECE), "isolated"), _BYTES])
    return tokenizer


@lru_cache(4)
def _piece_cache(tokenizer: Tokenizer) -> Callable[[str], bytes] | None:
    """For a `scratch` tokenizer, a piece's ids. The library's bookkeeping of offsets costs more than the encoder."""
    if not is_learned(tokenizer):
        return None
    model = tokenizer.model

    @lru_cache(1 << 17)
    def ids_of(piece: str) -> bytes:
        [(spelled, _)] = _BYTES.pre_tokenize_str(piece)
        return array("i", [token.id for token in model.tokenize(spelled)]).tobytes()

    return ids_of
