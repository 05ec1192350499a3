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
    classes = np.array([by_category.get(name) or by_category.get(name[0], SYMBOL) for name in categories], np.intp)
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
    """Arrays over blocks, unless their description says boxes."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.names = Names.of(outline.labels)
        self.kinds = self.names.kinds()
        """Whether each box is of each of KINDS."""
        count = len(outline.texts)
        lengths = np.fromiter(map(len, outline.texts), np.intp, count)
        classes = _character_classes().take(
            np.frombuffer("".join(outline.texts).encode("utf-32-le"), "<u4"), mode="clip"
        )
        cells = np.repeat(np.arange(count) * (SYMBOL + 1), lengths) + classes
        self.characters = np.bincount(cells, minlength=count * (SYMBOL + 1)).reshape(count, -1)
        """How many characters of each class."""
        ends = np.cumsum(lengths)
        self.first_character, self.last_character = classes[ends - lengths], classes[ends - 1]
        self.sizes = lengths + (_WIDE_SIZE - 1) * self.characters[:, WIDE]
        self.styles = outline.inline[:, 1:5] / np.maximum(outline.inline[:, :1], 1)
        """The shares in links, in bold, in italics and in controls."""
        self.linked = self.styles[:, 0]
        self.box_sizes = self.in_boxes(self.sizes)

        self.leaves = np.flatnonzero(outline.ends - outline.starts == 1)
        """Each block's own box."""
        parents = _parents(outline.starts.tolist())
        root = len(parents) - 1
        self._jumps = [parents]
        while self._jumps[-1].min() < root:
            self._jumps.append(self._jumps[-1][self._jumps[-1]])
        shares = (self.box_sizes / self.box_sizes[-1]).astype(np.float32)
        self.within = self.inherit(np.minimum, np.where(self.kinds, shares[:, None], np.float32(2)))[self.leaves]
        """For each of KINDS, the page's share that the nearest such box around the block holds; 2 if there is none."""
        self.lineage = np.empty((5, count), np.intp)
        """The block's own box, and the four above it."""
        self.lineage[0] = self.leaves
        for level in range(1, 5):
            self.lineage[level] = parents[self.lineage[level - 1]]
        # Blocks in the same place of a template have the same labels all the way up.
        codes = np.sqrt(self.names.of_box + np.pi)
        _, self.templates = np.unique(self.along_path(codes)[self.leaves], return_inverse=True)

    def in_boxes(self, values: np.ndarray) -> np.ndarray:
        """For each box, the sum over its blocks."""
        running = np.zeros((len(values) + 1, *values.shape[1:]))
        np.cumsum(values, axis=0, out=running[1:])
        return running[self.outline.ends] - running[self.outline.starts]

    def inherit(self, combine: np.ufunc, values: np.ndarray) -> np.ndarray:
        """For each box, the minimum or maximum over it and its ancestors, in as many steps as the depth has bits."""
        for jump in self._jumps:
            values = combine(values, values.take(jump, axis=0))
        return values

    def along_path(self, values: np.ndarray) -> np.ndarray:
        """For each box, the sum over it and its ancestors below the page."""
        values = values.copy()
        values[-1] = 0
        return self.inherit(np.add, values)

    def inside(self, *kinds: str, below: float = 1.5) -> np.ndarray:
        """Whether each block lies in a box of one of the kinds that holds less than a share of the page."""
        return self.within[:, [KINDS.index(kind) for kind in kinds]].min(axis=1) < below
