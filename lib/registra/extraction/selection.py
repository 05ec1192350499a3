"""From the blocks' chances to the main text and the readers' comments."""

import numpy as np

from registra.extraction.layout import Layout

_AROUND_TEXT = ("navigation", "footer", "aside", "overlay", "unseen", "related", "promotion", "reply", "button")
_PLAIN_PAGE_LINKS = 10


def select(layout: Layout, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which blocks are main text, and which are comments. None is both."""
    sizes = layout.sizes
    chosen = chances >= _threshold(chances, sizes)
    discussion = layout.inside("comments", below=1)
    plain = _is_plain(layout)
    if plain:
        furniture = layout.inside(*_AROUND_TEXT, below=1) | (layout.linked > 0.8)
        chosen = ~furniture if not furniture.all() else chosen
    if not discussion.any():
        return chosen, discussion

    # In a forum the model wants the posts, whatever their markup calls them.
    remarks = discussion & _are_remarks(layout)
    if not (chosen & ~discussion).any() or chances[remarks] @ sizes[remarks] > 0.5 * sizes[remarks].sum():
        return chosen, np.zeros_like(chosen)
    return chosen & ~discussion, remarks


def _threshold(chances: np.ndarray, sizes: np.ndarray) -> float:
    """Keep what is more likely text than not; on a page where the model is unsure of everything, its best guesses."""
    return min(0.45, 0.6 * float(chances.max()))


def _is_plain(layout: Layout) -> bool:
    return layout.outline.inline[:, 5].sum() <= _PLAIN_PAGE_LINKS


def _are_remarks(layout: Layout) -> np.ndarray:
    return (layout.linked < 0.5) & ~layout.inside("heading", "form", "button", below=0.5)
