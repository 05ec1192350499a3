"""What the model sees of each block: sizes, links, punctuation, markup and position, never the words of the text.

Both functions return one row per feature and one column per block.
"""

import numpy as np

from registra.extraction.layout import CAPITAL, COMMA, DIGIT, NEWLINE, PUNCTUATION, STOP, SYMBOL, Layout
from registra.extraction.names import FORUM_WORDS, KINDS, Vocabulary

FEATURES_VERSION = 1
_DECLARED_TYPES = {"": 0, "website": 1, "article": 2, "product": 3}
_PAGE_WORDS = (
    FORUM_WORDS,
    ("product",),
    ("single", "article", "blog", "news"),
    ("collection", "category", "archive"),
)
_CHARACTERS = np.array([CAPITAL, DIGIT, NEWLINE, COMMA, PUNCTUATION, SYMBOL])
_PAGE_KINDS = np.array([KINDS.index(kind) for kind in ("comments", "thread", "product", "review")])
# A numpy call costs about as much as a hundred numbers do, so these functions make few calls on stacked rows.


def structure(layout: Layout, vocabulary: Vocabulary) -> np.ndarray:
    outline, sizes, leaves, position = layout.outline, layout.sizes, layout.leaves, layout.positions
    count, parent = len(sizes), layout.lineage[1]
    in_links = sizes * layout.linked
    prose = np.maximum(sizes - in_links - 40, 0)
    all_prose = prose.sum() + 1
    prose /= all_prose
    prose_before = prose.cumsum() - prose
    headline = _headline(layout)

    box_prose, box_links, box_stops = layout.in_boxes(np.array([prose, in_links, layout.characters[STOP]]))
    lowest, highest, purity, fit = scores = vocabulary.judge(layout.names)
    boxes = [
        layout.box_sizes,
        layout.box_sizes / (outline.ends - outline.starts),
        box_prose,
        box_links / layout.box_sizes,
        box_stops / layout.box_sizes,
        np.bincount(layout.names.of_box)[layout.names.of_box],
        *scores,
    ]
    # What a box's name says against it counts little if the box holds most of the page's prose.
    minor = box_prose < 0.5
    minor_purity = purity * minor
    with_headline = np.where((outline.starts <= headline) & (headline < outline.ends), box_prose, 1)
    extremes = np.array([-lowest, -purity, -minor_purity, highest, purity, fit, -with_headline], np.float32)
    sums = np.array([np.ones(len(minor)), minor, purity, minor_purity], np.float32)

    alike = np.bincount(layout.templates)[layout.templates]
    template_prose = layout.in_templates(prose)
    first_seen: dict[str, int] = {}
    page = [
        all_prose,
        count,
        *(layout.within[_PAGE_KINDS] < 0.95) @ sizes / layout.box_sizes[-1],
        prose_before[headline],
        prose @ template_prose,
        _DECLARED_TYPES.get(outline.head.declared_type, 4),
        *(any(word in outline.head.self_description for word in words) for words in _PAGE_WORDS),
    ]
    own = [
        layout.first_character,
        layout.last_character,
        position - outline.starts[parent],
        outline.ends[parent] - position,
        alike,
        layout.template_sizes / alike,
        template_prose,
        layout.in_templates(in_links) / layout.template_sizes,
        position - np.fromiter(map(first_seen.setdefault, outline.texts, range(count)), np.intp, count),
        position - headline,
        position / count,
        prose_before,
        prose_before - prose_before[headline],
        *_neighbours(sizes, 1),
        *_neighbours(prose_before, 5) - prose_before,
    ]
    return np.concatenate(
        [
            np.array(own, np.float32),
            layout.characters[_CHARACTERS] / sizes,
            layout.styles[1:],
            outline.inline.T[5:],
            layout.within,
            np.array(boxes, np.float32).take(layout.lineage, axis=1).reshape(-1, count),
            layout.inherit(np.maximum, extremes.T).take(leaves, axis=0).T,
            layout.along_path(sums.T).take(leaves, axis=0).T,
            np.array(page)[:, None].repeat(count, axis=1),
        ],
        dtype=np.float32,
    )


def context(layout: Layout, chances: np.ndarray) -> np.ndarray:
    """How a first guess at all blocks bears on each: in its boxes, in its template and around it."""
    outline, position, count = layout.outline, layout.positions, len(chances)
    mass = chances * layout.sizes
    total = mass.sum() + 1
    box_mass = layout.in_boxes(mass)
    purity, share, fit = box_mass / layout.box_sizes, box_mass / total, 2 * box_mass / (layout.box_sizes + total)
    best = fit.argmax()
    extremes = np.array([-fit / fit[best], purity, np.where(share < 0.5, purity, 1)], np.float32)
    template_mass = layout.in_templates(mass)
    relative = chances / chances.max()
    sure = relative > 0.7
    own = [
        chances,
        relative,
        position - outline.starts[best],
        outline.ends[best] - position,
        template_mass / layout.template_sizes,
        template_mass / total,
        (mass.cumsum() - mass / 2) / total,
        position - np.maximum.accumulate(np.where(sure, position, -1000)),
        np.minimum.accumulate(np.where(sure, position, count + 1000)[::-1])[::-1] - position,
        *_neighbours(chances, 1),
        *_neighbours(chances, 2),
    ]
    return np.concatenate(
        [
            np.array(own, np.float32),
            np.array([purity, share]).take(layout.lineage[1:], axis=1).reshape(-1, count),
            layout.inherit(np.minimum, extremes.T).take(layout.leaves, axis=0).T,
            np.array([[total], [fit[best]], [mass @ chances / total]]).repeat(count, axis=1),
        ],
        dtype=np.float32,
    )


def _headline(layout: Layout) -> int:
    """The longest block that the page's title quotes, with headings preferred."""
    texts = layout.outline.texts
    in_title = np.fromiter(map(layout.outline.head.title[:300].__contains__, texts), bool, len(texts))
    first_level, lower_level = layout.of_kind("headline")[layout.leaves], layout.of_kind("heading")[layout.leaves]
    return int((in_title * layout.sizes * (1 + (first_level | lower_level)) + 30 * first_level).argmax())


def _neighbours(values: np.ndarray, distance: int) -> np.ndarray:
    """Two rows: the values that far before each block and that far after it, or at the page's edge."""
    return values.take(np.arange(len(values)) + np.array([[-distance], [distance]]), mode="clip")
