"""What the model sees of each block: sizes, links, punctuation, markup and position, never the words of the text.

Both functions return one row per feature and one column per block.
"""

from collections import Counter

import numpy as np

from registra.extraction.layout import CAPITAL, COMMA, DIGIT, NEWLINE, PUNCTUATION, STOP, SYMBOL, Layout
from registra.extraction.names import KINDS, Vocabulary

FEATURES_VERSION = 1
_DECLARED_TYPES = {"": 0, "website": 1, "article": 2, "product": 3}
_HEADINGS = [KINDS.index("headline"), KINDS.index("heading")]
_PARAGRAPH, _COMMENTS, _THREAD, _PRODUCT = map(KINDS.index, ("paragraph", "comments", "thread", "product"))


def structure(layout: Layout, vocabulary: Vocabulary) -> np.ndarray:
    outline, sizes, linked, leaves = layout.outline, layout.sizes, layout.linked, layout.leaves
    count = len(sizes)
    prose = np.maximum(sizes * (1 - linked) - 40, 0)
    all_prose = prose.sum() + 1
    prose_before = (np.cumsum(prose) - prose) / all_prose
    own_kinds = layout.kinds[leaves]
    heading = own_kinds[:, _HEADINGS].any(axis=1)

    sums = layout.in_boxes(np.stack([prose, sizes * linked, layout.characters[:, STOP], heading], axis=1)).T
    blocks = outline.ends - outline.starts
    prose_share = sums[0] / all_prose
    scores = vocabulary.judge(layout.names).T
    boxes = _rows(
        layout.box_sizes,
        layout.box_sizes / blocks,
        prose_share,
        sums[1:3] / layout.box_sizes,
        np.bincount(layout.names.of_box)[layout.names.of_box],
        scores.T,
    )
    extremes = layout.inherit(np.maximum, np.concatenate([-scores[:, [0, 2]], scores[:, [1, 2, 3]]], axis=1))
    minor = prose_share < 0.5
    paths = layout.along_path(_rows(np.ones(len(minor)), minor, scores[:, 2], scores[:, 2] * minor).T)[leaves].T
    worst_minor = layout.inherit(np.minimum, np.where(minor, scores[:, 2], 0))[leaves]

    templates = layout.templates
    alike, alike_size = np.bincount(templates), np.bincount(templates, sizes)
    repeats = Counter(outline.texts)
    first_seen = dict(zip(reversed(outline.texts), range(count - 1, -1, -1), strict=True))
    repeated = np.fromiter(map(repeats.__getitem__, outline.texts), np.intp, count)
    position = np.arange(count)
    in_title = np.fromiter(map(outline.title[:300].__contains__, outline.texts), bool, count)
    headline = int(np.argmax(in_title * sizes * (1 + heading) + 30 * own_kinds[:, _HEADINGS[0]]))
    with_headline = (outline.starts <= headline) & (headline < outline.ends)
    parent = layout.lineage[1]

    near = _rows(sizes, linked, heading + 2 * own_kinds[:, _PARAGRAPH], paths[0])
    shares = sizes @ (layout.within[:, [_COMMENTS, _THREAD, _PRODUCT]] < 0.95) / sizes.sum()
    page = [all_prose, count, *shares, prose_before[headline], (prose * alike_size[templates]).sum() / all_prose**2]
    return _rows(
        layout.characters[:, [CAPITAL, DIGIT, NEWLINE, COMMA, PUNCTUATION, SYMBOL]].T / sizes,
        layout.first_character,
        layout.last_character,
        layout.styles[:, 1:].T,
        outline.inline[:, 5:].T,
        layout.within.T,
        boxes[:, layout.lineage[:4]].reshape(-1, count),
        sums[3, parent] / blocks[parent],
        position - outline.starts[parent],
        outline.ends[parent] - position,
        extremes[leaves].T,
        paths,
        worst_minor,
        alike[templates],
        (alike_size / alike)[templates],
        (np.bincount(templates, prose) / all_prose)[templates],
        (np.bincount(templates, sizes * linked) / alike_size)[templates],
        repeated,
        position - np.fromiter(map(first_seen.__getitem__, outline.texts), np.intp, count),
        in_title,
        position - headline,
        position / count,
        prose_before,
        prose_before - prose_before[headline],
        layout.inherit(np.minimum, np.where(with_headline, prose_share, 1))[leaves],
        _neighbours(near, (-1, 1)),
        _windows(prose, 5),
        np.broadcast_to(np.array([*page, _DECLARED_TYPES.get(outline.declared_type, 4)])[:, None], (8, count)),
    )


def context(layout: Layout, chances: np.ndarray) -> np.ndarray:
    """How a first guess at all blocks bears on each: in its boxes, in its template and around it."""
    outline, sizes, templates = layout.outline, layout.sizes, layout.templates
    mass = chances * sizes
    total = mass.sum() + 1
    box_mass = layout.in_boxes(mass)
    fit = 2 * box_mass / (layout.box_sizes + total)
    best = int(fit.argmax())
    position = np.arange(len(sizes))
    template_mass = np.bincount(templates, mass)
    boxes = _rows(box_mass / layout.box_sizes, box_mass / total)
    minor = box_mass < 0.5 * total
    sure = chances > 0.7 * chances.max()
    return _rows(
        chances,
        chances / (chances.max() + 1e-6),
        boxes[:, layout.lineage[1:]].reshape(-1, len(sizes)),
        layout.inherit(np.maximum, fit)[layout.leaves] / (fit[best] + 1e-6),
        layout.inherit(np.minimum, boxes[0])[layout.leaves],
        layout.inherit(np.minimum, np.where(minor, boxes[0], 1))[layout.leaves],
        layout.along_path(minor.astype(np.float32))[layout.leaves],
        position - outline.starts[best],
        outline.ends[best] - position,
        (template_mass / np.bincount(templates, sizes))[templates],
        template_mass[templates] / total,
        (np.cumsum(mass) - mass) / total,
        (total - np.cumsum(mass)) / total,
        position - np.maximum.accumulate(np.where(sure, position, -1000)),
        np.minimum.accumulate(np.where(sure, position, len(sizes) + 1000)[::-1])[::-1] - position,
        _neighbours(chances[None], (-2, -1, 1, 2)),
        _windows(mass, 4) / (_windows(sizes, 4) + 1),
        np.broadcast_to(np.array([total, fit[best], mass @ chances / total])[:, None], (3, len(sizes))),
    )


def _rows(*features: np.ndarray) -> np.ndarray:
    return np.concatenate([rows if rows.ndim == 2 else rows[None] for rows in features], dtype=np.float32)


def _neighbours(rows: np.ndarray, steps: tuple[int, ...]) -> np.ndarray:
    padded = np.full((len(rows), rows.shape[1] + 4), -1, np.float32)
    padded[:, 2:-2] = rows
    return np.concatenate([padded[:, 2 + step : 2 + step + rows.shape[1]] for step in steps])


def _windows(values: np.ndarray, width: int) -> np.ndarray:
    """The sums over the blocks before each, and over those after it."""
    sums = np.convolve(values, np.ones(width))
    return _rows(np.concatenate([[0], sums[: len(values) - 1]]), np.concatenate([sums[width:], [0]]))
