"""The reading that models share: a text is cut into subwords once, and their vectors are averaged once."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self
from weakref import WeakValueDictionary

import numpy as np
import xxhash

from registra.errors import RegistraError
from registra.learning.model import read_manifest
from registra.learning.subwords import Counts, Subwords, count, opening
from registra.shipped import SHIPPED

_SHIPPED = SHIPPED / "reading"
_FILE = "reading-{}.npz"
# So many texts are kept for the next model, or a larger batch whole.
_KEPT_TEXTS = 2048


class ReadText(NamedTuple):
    tokens: np.ndarray
    counts: Counts
    vector: np.ndarray
    """The mean of its subwords' vectors, then the figures of `Bag.surface`."""


class Layers(NamedTuple):
    """A trained network with one hidden layer, from a text's vector to a logit for each class."""

    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray
    """One row for any other language, then one per training language."""

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(*(arrays[name] for name in cls._fields))

    def logits(self, vector: np.ndarray, language: int = 0) -> np.ndarray:
        return np.maximum(vector @ self.hidden + self.hidden_bias, 0) @ self.output + self.output_bias[language]


class Reading:
    """Get one from `reading_of`, so that a process holds each only once."""

    def __init__(self, digest: str, subwords: Subwords, table: np.ndarray, signal: np.ndarray) -> None:
        """`table` has one int8 vector per subword. `signal` is the mean square of a long text's mean embedding."""
        self.digest, self.subwords, self.table, self.signal = digest, subwords, table, signal
        self._recent: dict[str, ReadText] = {}

    def __call__(self, texts: Sequence[str]) -> list[ReadText]:
        """Text by text, so that none affects another's numbers."""
        known, texts = self._recent, list(map(opening, texts))
        new = [text for text in dict.fromkeys(texts) if text not in known]
        if new and len(known) + len(new) > _KEPT_TEXTS:
            known = self._recent = {text: known[text] for text in texts if text in known}
        for text, tokens in zip(new, self.subwords(new), strict=True):
            counts = count(tokens)
            known[text] = ReadText(tokens, counts, counts.bag().features(self.table, self.signal))
        return [known[text] for text in texts]

    def write(self, folder: Path) -> str:
        """Return the hash for a model's manifest. Only a reading that does not ship is stored beside the model."""
        for earlier in folder.glob(_FILE.format("*")):
            earlier.unlink()
        if not self._ships():
            np.savez_compressed(folder / _FILE.format(self.digest), **self._arrays())
        return self.digest

    def __reduce__(self) -> tuple[Any, ...]:
        return (load_reading, (self.digest, _SHIPPED)) if self._ships() else (reading_of, (self._arrays(),))

    def _ships(self) -> bool:
        return (_SHIPPED / _FILE.format(self.digest)).exists()

    def _arrays(self) -> dict[str, Any]:
        return {"subwords": np.frombuffer(self.subwords.model, np.uint8), "table": self.table, "signal": self.signal}


_in_memory: WeakValueDictionary[str, Reading] = WeakValueDictionary()


def reading_of(arrays: Mapping[str, Any]) -> Reading:
    """From the bytes of a SentencePiece model under `subwords`, a `table` and a `signal`."""
    model, table, signal = bytes(arrays["subwords"]), arrays["table"], arrays["signal"]
    digest = xxhash.xxh3_64_hexdigest(b"".join(map(xxhash.xxh3_128_digest, (model, table, signal.tobytes()))))
    return _in_memory.get(digest) or _in_memory.setdefault(digest, Reading(digest, Subwords(model), table, signal))


def load_reading(digest: str, folder: Path) -> Reading:
    """The reading that the model in `folder` names."""
    if (own := folder / _FILE.format(digest)).exists() and folder != _SHIPPED:
        with stored_arrays(own) as arrays:
            return reading_of(arrays)
    if digest != shipped_reading().digest:
        raise RegistraError(
            f"the model in {folder} needs the reading {digest}, which is neither in that folder nor in this release: "
            "copy the whole folder, use the release that trained the model, or train it again"
        )
    return shipped_reading()


@cache
def shipped_reading() -> Reading:
    [path] = _SHIPPED.glob(_FILE.format("*"))
    with stored_arrays(path) as arrays:
        return reading_of(arrays)


def genre_layers() -> Layers:
    """The network that the shipped reading was trained with, which tells web genres apart in any of its languages."""
    with stored_arrays(SHIPPED / "register" / "weights.npz") as arrays:
        return Layers.of(arrays)


def levelled_languages() -> set[str]:
    """The languages that the shipped reading makes look alike, so that what is learnt in one carries to the others."""
    return set(read_manifest(SHIPPED / "register")["languages"])


@contextmanager
def stored_arrays(path: Path) -> Iterator[Mapping[str, np.ndarray]]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            yield arrays
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error):
        raise RegistraError(f"{path} is missing or damaged: copy the model again") from None
