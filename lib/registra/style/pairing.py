"""Choosing matches among one author's texts, and mismatches among other people's."""

import math
import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

Similarity = Callable[[int, int], float]
"""The cosine in meaning of two texts, by their positions."""

# Shorter words are mostly function words, which carry style and no topic.
_CONTENT_WORD = re.compile(r"(?<![\[\w])\w{4,}")


def shared_words(texts: Sequence[str]) -> Similarity:
    sets = [set(_CONTENT_WORD.findall(text.lower())) or {text.lower()} for text in texts]
    return lambda one, other: len(sets[one] & sets[other]) / math.sqrt(len(sets[one]) * len(sets[other]))


def centred_cosine(vectors: np.ndarray, centre: np.ndarray) -> Similarity:
    """An untuned encoder puts all texts in a narrow cone. Seen from their mean, unrelated texts are near 0."""
    centred = vectors - centre
    centred /= np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-9)
    return lambda one, other: float(centred[one] @ centred[other])


def pair_up(threads: Sequence[str | None], similarity: Similarity, below: float) -> Iterator[tuple[int, int, float]]:
    """Each free text with the next free one that is far enough in meaning and shares no thread with it."""
    free = list(range(len(threads)))
    while free:
        anchor = free.pop(0)
        for match in free:
            apart = threads[anchor] is None or threads[anchor] != threads[match]
            if apart and (cosine := similarity(anchor, match)) < below:
                free.remove(match)
                yield anchor, match, cosine
                break


def deal_mismatches(anchors: Sequence[str], spares: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Given their authors, each anchor with an unused spare text of someone else, in linear time."""
    remaining = iter(range(len(spares)))
    passed: list[int] = []  # Always of one author.
    for anchor, author in enumerate(anchors):
        if passed and spares[passed[-1]] != author:
            yield anchor, passed.pop()
            continue
        for spare in remaining:
            if spares[spare] != author:
                yield anchor, spare
                break
            passed.append(spare)
