"""What a page's tags, classes and roles say about its boxes. They are English words in pages of any language."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np

_TAGS = {
    "paragraph": "p",
    "headline": "headline",
    "heading": "h",
    "item": "li dd dt",
    "cell": "td th",
    "code": "pre",
    "quotation": "blockquote",
    "link": "a",
    "article": "article",
    "main": "main",
    "navigation": "nav menu",
    "header": "header",
    "footer": "footer",
    "aside": "aside",
    "figure": "figure",
    "caption": "figcaption",
    "form": "form",
    "button": "button",
    "noscript": "noscript",
    "overlay": "dialog",
}
_WORDS = {
    "main": "main",
    "navigation": "nav navbar navigation navi menu submenu breadcrumb breadcrumbs pagination pager toc skip",
    "footer": "footer foot contentinfo colophon copyright",
    "aside": "sidebar aside complementary",
    "caption": "caption credit credits",
    "overlay": "cookie cookies consent gdpr modal popup dialog",
    "unseen": "unseen",
    "comments": "comment comments commentlist commentbody kommentar kommentare commentaire commentaires comentario "
    "comentarios commenti reacties disqus",
    "reply": "respond reply",
    "related": "related recommended recommendations teaser popular trending relatedposts",
    "promotion": "share sharing social newsletter subscribe subscription signup ad ads advert advertisement promo",
    "byline": "author byline bio meta metadata date time timestamp tags signature username avatar actions",
    "thread": "forum thread topic message postbody answer discussion",
    "product": "product products price",
    "review": "review reviews rating testimonial testimonials",
    "description": "description details specs specifications features",
    "gallery": "carousel slider swiper slide slick gallery",
    "card": "card tile",
}
FORUM_WORDS = ("forum", "thread", "topic", "discussion", "question", "community", "/comments/")
"""What a forum's pages have in their address or their body's classes."""
KINDS = tuple(_TAGS | _WORDS)
"""The kinds of box that get a feature of their own."""
_KIND_BITS: dict[bytes, int] = {}
for _bit, _kind in enumerate(KINDS):
    _tags = [f"tag{tag}" for tag in _TAGS.get(_kind, "").split()]
    for _word in _tags + _WORDS.get(_kind, "").split():
        _KIND_BITS[_word.encode()] = _KIND_BITS.get(_word.encode(), 0) | 1 << _bit

_BITS = 1 << np.arange(len(KINDS))
_HUMP = re.compile("[A-Z](?<=[a-z].)")
_LETTERS = bytes(
    byte if byte == 0 else ord(chr(byte).lower()) if byte < 128 and chr(byte).isalpha() else 32 for byte in range(256)
)


@dataclass(frozen=True)
class Names:
    """The distinct labels of a page, as words. Numbers are left out, so `post-17` and `post-18` are alike."""

    of_box: np.ndarray
    """For each box, the number of its label."""
    words: list[bytes]
    offsets: np.ndarray
    """Where each label's words begin. A label with none has the word `box`."""

    @classmethod
    def of(cls, labels: Sequence[str]) -> "Names":
        distinct = dict.fromkeys(labels, 0)
        joined = _HUMP.sub(lambda capital: f" {capital[0]}", "\0".join(distinct))
        numbers: dict[bytes, int] = {}
        words: list[bytes] = []
        offsets = []
        for label, letters in zip(distinct, joined.encode().translate(_LETTERS).split(b"\0"), strict=True):
            if letters not in numbers:
                numbers[letters] = len(numbers)
                offsets.append(len(words))
                words += letters.split() or [b"box"]
            distinct[label] = numbers[letters]
        return cls(np.fromiter(map(distinct.__getitem__, labels), np.intp, len(labels)), words, np.array(offsets))

    def look_up(self, table: Mapping[bytes, int]) -> np.ndarray:
        """Each word's entry, or 0."""
        return np.fromiter(map(table.get, self.words, repeat(0)), np.int64, len(self.words))

    def kinds(self) -> np.ndarray:
        """Whether each box is of each of KINDS."""
        bits = np.bitwise_or.reduceat(self.look_up(_KIND_BITS), self.offsets)
        return (bits[:, None] & _BITS != 0).take(self.of_box, axis=0)


class Vocabulary:
    """For each word that many sites use in their markup, how much it speaks for main text, as two log-odds:

    that a box so named holds main text only, and that it holds all of the main text and little else.
    """

    def __init__(self, scores: Mapping[str, Sequence[float]]) -> None:
        self.scores = scores
        self._rows = {word.encode(): row for row, word in enumerate(scores, start=1)}
        self._table = np.array([(0, 0), *scores.values()], np.float32).T.copy()

    def judge(self, names: Names) -> np.ndarray:
        """Four rows over boxes: their words' lowest and highest first score, and the damped sum of each score."""
        scores = self._table.take(names.look_up(self._rows), axis=1)
        known = np.add.reduceat(scores[0] != 0, names.offsets, dtype=np.float32)
        total = np.add.reduceat(scores, names.offsets, axis=1) / np.sqrt(known + 1)
        lowest, highest = np.minimum.reduceat(scores[0], names.offsets), np.maximum.reduceat(scores[0], names.offsets)
        return np.array([lowest, highest, *total]).take(names.of_box, axis=1)
