"""The paper's data: texts with exactly one of six registers, split 70/10/20 within each register."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from registra.errors import RegistraError
from registra.learning.splits import places
from registra.register.corpora import read_corpus, require_examples
from registra.register.scheme import MAIN, PAPER_CLASSES

log = logging.getLogger(__name__)

_SENTENCE_END = re.compile(r"[.!?]")
_NOT_LETTERS = re.compile(r"\W+")
_RANGES = ((0, 0.7), (0.7, 0.8), (0.8, 1))


@dataclass(frozen=True)
class Splits:
    train: pa.Table
    dev: pa.Table
    test: pa.Table


def without_hybrids(corpus: pa.Table) -> pa.Table:
    """The texts whose only main register is one of the six, with its number in PAPER_CLASSES as `label`."""
    mains = [[code for code in labels if code in MAIN] for labels in corpus["labels"].to_pylist()]
    kept = [row for row, codes in enumerate(mains) if len(codes) == 1 and codes[0] in PAPER_CLASSES]
    if not kept:
        raise RegistraError(f"{corpus['source'][0]} holds no text with exactly one of {', '.join(PAPER_CLASSES)}")
    hybrids = sum(len(codes) > 1 for codes in mains)
    log.info("kept %d of %d texts; left out %d hybrids and the other registers", len(kept), len(mains), hybrids)
    labels = pa.array([PAPER_CLASSES.index(mains[row][0]) for row in kept], pa.int64())
    return corpus.take(pa.array(kept, pa.int64())).append_column("label", labels)


def _places(texts: pa.Table, seed: int) -> np.ndarray:
    return places(texts["text"].to_pylist(), texts["label"].cast(pa.string()).to_pylist(), seed)


def stratified_sample(texts: pa.Table, share: float, seed: int) -> pa.Table:
    """Never empty, and for one seed inside every larger sample."""
    place = _places(texts, seed)
    return texts.filter(place <= max(share, place.min()))


def paper_splits(corpus: pa.Table, seed: int, test: pa.Table | None = None) -> Splits:
    """Split a corpus; or, given a test set, train on all of the corpus that is not in it, with no dev set."""
    if test is None:
        texts = _unseen(without_hybrids(corpus), set())
        place = _places(texts, seed)
        splits = Splits(*(texts.filter((low <= place) & (place < high)) for low, high in _RANGES))
    else:
        texts = _unseen(without_hybrids(corpus), set().union(*map(_sentences, test["text"].to_pylist())))
        splits = Splits(texts, texts[:0], without_hybrids(test))
    for name, part in (("training", splits.train), ("test", splits.test)):
        require_examples(part, PAPER_CLASSES, f"the {name} set needs texts of each register that are not hybrids")
    return splits


def read_splits(corpus: Sequence[str], test: Sequence[str], language: str | None, seed: int) -> Splits:
    held_out = read_corpus(test, "test", language) if test else None
    return paper_splits(read_corpus(corpus, "train", language), seed, held_out)


def _sentences(text: str) -> set[str]:
    return {_NOT_LETTERS.sub("", sentence) for sentence in _SENTENCE_END.split(text.lower())}


def _unseen(texts: pa.Table, seen: set[str]) -> pa.Table:
    """Releases of a corpus differ in tokenising and cutting, so a copy is a text that is mostly known sentences."""
    new = []
    for sentences in map(_sentences, texts["text"].to_pylist()):
        new.append(sum(map(len, sentences - seen)) > sum(map(len, sentences & seen)))
        seen |= sentences
    if not all(new):
        log.info("left out %d texts that mostly repeat an earlier text or a test text", new.count(False))
    return texts.filter(pa.array(new, pa.bool_()))
