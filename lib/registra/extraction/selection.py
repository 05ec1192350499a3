"""From the blocks' chances to the main text and the readers' comments."""

import re

import numpy as np

from registra.extraction.layout import CAPITAL, COLON, LETTER, SYMBOL, WIDE, Layout
from registra.extraction.names import FORUM_WORDS

_FURNITURE = (
    "navigation",
    "footer",
    "aside",
    "overlay",
    "unseen",
    "related",
    "promotion",
    "form",
    "button",
    "noscript",
)
_SHORT = 80
_ABOUT_COMMENTS = re.compile(r"[ck]omm?ent(?:s\b|ar|aire)|a comment\b", re.IGNORECASE)


def select(layout: Layout, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which blocks are main text, and which are comments. None is both."""
    # The less sure the model is of the text that it finds, the more its second guesses add to the expected F1.
    mass = chances * layout.sizes
    chosen = chances >= min(0.48, 0.7 * (mass @ chances) / mass.sum())
    if _is_plain(layout):
        notice = np.array(["©" in text for text in layout.outline.texts]) & (layout.sizes < _SHORT)
        furniture = (layout.inside(*_FURNITURE, below=1) | notice | (layout.linked > 0.8)) & (chances < 0.7)
        chosen = chosen if furniture.all() else ~furniture

    discussion = _discussion(layout, chosen)
    if not discussion.any():
        return chosen, discussion
    remarks = _remarks(layout, discussion)
    if _is_forum(layout, chances, remarks, chosen & ~discussion):
        return chosen | remarks, np.zeros_like(chosen)
    return chosen & ~discussion, remarks


def _is_plain(layout: Layout) -> bool:
    """Such a page has no template to remove, and is unlike those that the model was trained on."""
    few_links = layout.outline.inline[:, 5].sum() <= 10
    return len(layout.sizes) <= 12 or (few_links and len(layout.names.offsets) <= 12)


def _discussion(layout: Layout, chosen: np.ndarray) -> np.ndarray:
    """The blocks that the markup calls comments, as far as they follow most of the other text."""
    called_comments = layout.of_kind("comments")
    if not called_comments.any():
        return np.zeros_like(chosen)
    has_headline = layout.in_boxes(layout.of_kind("headline")[layout.leaves]) > 0
    blocks = layout.inherit(np.maximum, called_comments & ~has_headline & (layout.shares < 1))[layout.leaves]
    text_so_far = (layout.sizes * (chosen & ~blocks)).cumsum()
    return blocks & (text_so_far > 0.6 * text_so_far[-1])


def _remarks(layout: Layout, discussion: np.ndarray) -> np.ndarray:
    """What readers wrote, without their names, the dates, the counters and the reply form."""
    linked, bold, _, control = layout.styles
    named = layout.inside("byline", "reply", below=1) | (bold > 0.5) | (layout.last_character == COLON)
    byline = (layout.sizes < _SHORT) & (named | (linked + control > 0)) & ~layout.of_kind("paragraph")[layout.leaves]
    written = layout.characters[[LETTER, CAPITAL, WIDE, SYMBOL]].any(axis=0) & (linked + control < 0.6)
    remarks = discussion & written & ~byline & ~layout.inside("heading", "form", "button", "unseen", below=0.6)
    for block in (remarks & (layout.sizes < _SHORT) & ~layout.of_kind("paragraph")[layout.leaves]).nonzero()[0]:
        remarks[block] = not _ABOUT_COMMENTS.search(layout.outline.texts[block])
    return remarks


def _is_forum(layout: Layout, chances: np.ndarray, remarks: np.ndarray, rest: np.ndarray) -> bool:
    """Forums call their posts comments too. There the model wants them, or they are most of a page that says so."""
    posts = layout.sizes @ remarks
    wanted = layout.sizes @ (remarks * chances)
    article = layout.sizes @ (rest & (layout.linked < 0.5) & ~layout.inside("headline", "heading"))
    if any(word in layout.outline.head.self_description for word in FORUM_WORDS):
        return bool(posts > article or wanted > 0.4 * posts)
    marked_as_article = layout.inside("article")[rest].any()
    if _is_plain(layout):
        return bool(article < _SHORT / 2 and not marked_as_article)
    return bool(wanted > (0.25 if article < _SHORT else 0.9 if marked_as_article else 0.6) * posts)
