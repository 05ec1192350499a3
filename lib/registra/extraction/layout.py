"""The measures of a page's blocks and boxes, and the ways to carry them along its tree."""

import unicodedata
from functools import cache

import numpy as np

from registra.extraction.names import KINDS, Names
from registra.extraction.outline import Outline

LETTER, CAPITAL, WIDE, DIGIT, SPACE, NEWLINE, STOP, COMMA, COLON, PUNCTUATION, SYMBOL = range(11)
# A Chinese or Japanese character says as much as this many letters and spaces.
_WIDE_SIZE = 2.5


@cache
def _character_classes() -> np.ndarray:
    """By code point. The last entry is a symbol, and stands for all higher ones, which are mostly emoji."""
    by_category = {"Lu": CAPITAL, "L": LETTER, "M": LETTER, "N": DIGIT, "Z": SPACE, "P": PUNCTUATION}
    categories = map(unicodedata.category, map(chr, range(0x10000)))
    classes = np.array([by_category.get(name) or by_category.get(name[0], SYMBOL) for name in categories], np.uint8)
    classes[0x3040:0xA000] = classes[0xAC00:0xD7A4] = WIDE
    for marks, kind in {".!?。！？।؟۔։።": STOP, ",;，、；،": COMMA, ":：": COLON, "\n": NEWLINE}.items():
        classes[list(map(ord, marks))] = kind
    return classes


def _parents(starts: list[int]) -> np.ndarray:
    """The last box is its own parent."""
    parents = []
    ancestors = [len(starts) - 1]
    for box in range(len(starts) - 1, -1, -1):
        while starts[box] < starts[ancestors[-1]]:
            ancestors.pop()
        parents.append(ancestors[-1])
        ancestors.append(box)
    return np.array(parents[::-1])


class Layout:
    """Arrays whose last axis runs over the blocks, unless their description says boxes."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        count = len(outline.texts)
        self.positions = np.arange(count)
        lengths = np.fromiter(map(len, outline.texts), np.intp, count)
        code_points = np.frombuffer("".join(outline.texts).encode("utf-32-le"), "<u4")
        classes = _character_classes().take(code_points, mode="clip")
        cells = (self.positions * (SYMBOL + 1)).repeat(lengths) + classes
        self.characters = np.bincount(cells, minlength=count * (SYMBOL + 1)).reshape(count, -1).T
        """How many characters of each class."""
        ends = lengths.cumsum()
        self.first_character, self.last_character = classes[ends - lengths], classes[ends - 1]
        self.sizes = lengths + (_WIDE_SIZE - 1) * self.characters[WIDE]
        self.styles = outline.inline.T[1:5] / np.maximum(outline.inline[:, 0], 1)
        """The shares in links, in bold, in italics and in controls."""
        self.linked = self.styles[0]

        self.leaves = (outline.ends - outline.starts == 1).nonzero()[0]
        """Each block's own box."""
        parents = _parents(outline.starts.tolist())
        lineage = [self.leaves]
        for _ in range(3):
            lineage.append(parents[lineage[-1]])
        self.lineage = np.array(lineage)
        """The block's own box, and the three above it."""
        self._jumps = [parents]
        while self._jumps[-1].min() < len(parents) - 1:
            self._jumps.append(self._jumps[-1][self._jumps[-1]])
        self.box_sizes = self.in_boxes(self.sizes)
        self.shares = (self.box_sizes / self.box_sizes[-1]).astype(np.float32)
        """For each box, its share of the page's text."""

        self.names = Names.of(outline.labels)
        self._kinds = self.names.kinds()
        nearest = self.inherit(np.minimum, np.where(self._kinds, self.shares[:, None], np.float32(2)))
        self.within = nearest.take(self.leaves, axis=0).T
        """For each of KINDS, the share of the nearest such box around the block; 2 if there is none."""
        paths = self.along_path(np.log(self.names.of_box + np.pi))[self.leaves]
        self.templates = np.sort(paths).searchsorted(paths)
        """A number that blocks share if they have the same labels all the way up, like the paragraphs of a text."""
        self.template_sizes = self.in_templates(self.sizes)

    def in_boxes(self, values: np.ndarray) -> np.ndarray:
        """For each box, the sum over its blocks."""
        running = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
        values.cumsum(axis=-1, out=running[..., 1:])
        return running.take(self.outline.ends, axis=-1) - running.take(self.outline.starts, axis=-1)

    def in_templates(self, values: np.ndarray) -> np.ndarray:
        """For each block, the sum over the blocks of its template."""
        return np.bincount(self.templates, values)[self.templates]

    def inherit(self, combine: np.ufunc, values: np.ndarray) -> np.ndarray:
        """From a row per box to the extreme over it and its ancestors, in as many steps as the depth has bits."""
        for jump in self._jumps:
            values = combine(values, values.take(jump, axis=0))
        return values

    def along_path(self, values: np.ndarray) -> np.ndarray:
        """From a row per box to the sum over it and its ancestors below the page."""
        values = values.copy()
        values[-1] = 0
        return self.inherit(np.add, values)

    def of_kind(self, kind: str) -> np.ndarray:
        """Whether each box is of one of KINDS."""
        return self._kinds[:, KINDS.index(kind)]

    def inside(self, *kinds: str, below: float = 2) -> np.ndarray:
        """Whether each block lies in a box of one of the kinds that holds less than a share of the page."""
        return self.within[[KINDS.index(kind) for kind in kinds]].min(axis=0) < below
