"""From a page's gold text or snippets to a target for each block, and a weight: none where the gold is silent."""

from collections import Counter, defaultdict

import numpy as np

from registra.extraction.layout import Layout
from registra.extraction.scores import Gold, spaced, words

_SHINGLE = 4


def block_targets(layout: Layout, gold: Gold) -> tuple[np.ndarray, np.ndarray]:
    targets, trust = _from_snippets(layout, gold) if gold.text is None else _from_text(layout, gold)
    # Every page counts about the same. Long blocks count more, but less than in proportion: bylines matter too.
    weights = (layout.sizes + 15) ** 0.8
    return targets, trust * weights / (weights @ targets + 0.1 * weights.sum() + 100)


def _from_text(layout: Layout, gold: Gold) -> tuple[np.ndarray, np.ndarray]:
    blocks = [words(text) for text in layout.outline.texts]
    lengths = np.array([len(block) for block in blocks])
    required, optional = gold.required_and_optional()
    targets = _coverage(blocks, required)

    # A block too short for a shingle counts if it is a line of the gold and stands near the rest.
    lines = Counter(" ".join(words(line)) for line in required.split("\n"))
    nearby = np.convolve(targets, np.ones(7))[3:-3]
    places = defaultdict(list)
    for position, block in enumerate(blocks):
        places[" ".join(block)].append(position)
    gold_words = words(required)
    running_text = f" {'  '.join(gold_words)} "
    for text, positions in places.items():
        if text and text in lines:
            targets[positions] = np.where(nearby[positions] > 0.5, 1, targets[positions])
        # Of a block's copies, those in the best company count, and no more than the gold has.
        if len(positions) > 1 and targets[positions].any():
            copies = max(running_text.count(f" {text.replace(' ', '  ')} "), 1)
            targets[sorted(positions, key=lambda position: -nearby[position])[copies:]] = 0

    trust = (lengths > 0) * (_coverage(blocks, optional) < 0.5) if optional else lengths > 0
    # Gold that is mostly not on the page was written from another version of it.
    on_page = targets @ lengths >= 0.5 * len(gold_words)
    return targets, trust * float(on_page)


def _coverage(blocks: list[list[str]], text: str) -> np.ndarray:
    """The share of each block's words that lie in a run of words that the text has too."""
    known = set(_shingles(words(text)))
    page = [word for block in blocks for word in block]
    hits = np.array([shingle in known for shingle in _shingles(page)] + [False])
    covered = np.convolve(hits, np.ones(_SHINGLE))[: len(page)] > 0
    lengths = np.array([len(block) for block in blocks])
    shares = np.bincount(np.repeat(np.arange(len(blocks)), lengths), covered, len(blocks)) / np.maximum(lengths, 1)
    # Stock phrases recur by chance, and gold has small edits.
    return np.clip((shares - 0.2) / 0.6, 0, 1)


def _shingles(run: list[str]) -> list[tuple[str, ...]]:
    return list(zip(*(run[start:] for start in range(_SHINGLE)), strict=False))


def _from_snippets(layout: Layout, gold: Gold) -> tuple[np.ndarray, np.ndarray]:
    """Beyond the snippets: blocks like the wanted ones and between them are text, and blocks far outside are not."""
    outline = layout.outline
    texts = [spaced(text) for text in outline.texts]

    def holding(snippet: str) -> list[int]:
        snippet = spaced(snippet)
        return [position for position, text in enumerate(texts) if snippet in text]

    found = [positions for positions in map(holding, gold.wanted) if positions]
    wanted = sorted({positions[0] for positions in found if len(positions) == 1})
    targets, trust = np.zeros(len(texts)), np.zeros(len(texts))
    if len(wanted) > 1:
        position = np.arange(len(texts))
        box = np.argmax((outline.starts <= wanted[0]) & (wanted[-1] < outline.ends))
        in_box = (outline.starts[box] <= position) & (position < outline.ends[box])
        between = (wanted[0] <= position) & (position <= wanted[-1])
        lead = (outline.starts[box] - 8 <= position) & (position < wanted[0])
        trust[~in_box & ~lead] = 0.7
        like_wanted = np.isin(layout.templates, layout.templates[wanted]) & between
        subheading = between & np.isin(layout.lineage[1], layout.lineage[1, wanted]) & layout.inside("heading")
        targets[like_wanted | subheading] = trust[like_wanted | subheading] = 1
        trust[[position for positions in found for position in positions]] = 0
    for snippet in gold.unwanted:
        positions = holding(snippet)
        targets[positions], trust[positions] = 0, 3 if len(positions) < 3 else 1
    targets[wanted], trust[wanted] = 1, 2
    return targets, trust
