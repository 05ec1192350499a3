"""Training the block extractor. What one step learns reaches the next only through sites that it did not see."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from registra.errors import RegistraError
from registra.extraction.features import context, structure
from registra.extraction.forest import Forest
from registra.extraction.layout import Layout
from registra.extraction.model import BlockExtractor, undecided
from registra.extraction.names import Vocabulary

log = logging.getLogger(__name__)

_FOLDS = 3
_MIN_PAGES = 10
_MIN_SITES_PER_WORD = 5
_BOTH = {"max_bin": 63, "max_depth": 6, "num_leaves": 64, "min_data_in_leaf": 40, "lambda_l2": 30}
# Scoring time grows with the number of trees, and more than these gain little.
_FIRST = _BOTH | {"num_iterations": 36, "learning_rate": 0.25, "feature_fraction": 0.35}
_SECOND = _BOTH | {"num_iterations": 110, "learning_rate": 0.08, "feature_fraction": 0.2}


@dataclass(frozen=True)
class Lesson:
    site: str
    layout: Layout
    targets: np.ndarray
    weights: np.ndarray


def fit(lessons: Sequence[Lesson], seed: int = 0) -> BlockExtractor:
    if len(lessons) < _MIN_PAGES:
        raise RegistraError(f"training needs at least {_MIN_PAGES} pages that hold their gold, and has {len(lessons)}")
    sites = [lesson.site for lesson in lessons]
    if len(set(sites)) < _MIN_PAGES:
        # A model for a few sites is meant to learn their own markup, so each page stands for a site.
        sites = [str(page) for page in range(len(lessons))]
    folds = site_folds(sites, _FOLDS, seed)
    evidence = [_evidence(lesson) for lesson in lessons]
    vocabularies = [
        _vocabulary([(sites[page], evidence[page]) for page in np.flatnonzero(folds != fold)])
        for fold in range(_FOLDS + 1)
    ]
    features = [structure(one.layout, vocabularies[fold]).T for one, fold in zip(lessons, folds, strict=True)]

    random = np.random.default_rng(seed)
    weights = [_thinned(lesson.weights, random) for lesson in lessons]

    def grow(pages: Sequence[int], parameters: dict[str, Any]) -> Forest:
        columns = zip(*((features[page], lessons[page].targets, weights[page]) for page in pages), strict=True)
        used = [weights[page] > 0 for page in pages]
        joined = (np.concatenate([part[rows] for part, rows in zip(column, used, strict=True)]) for column in columns)
        return Forest.grow(*joined, seed=seed, **parameters)

    log.info("Growing the first forest on %d pages", len(lessons))
    firsts = [grow(np.flatnonzero(folds != fold).tolist(), _FIRST) for fold in range(_FOLDS + 1)]
    for page, lesson in enumerate(lessons):
        chances = firsts[folds[page]].chances(features[page])
        features[page] = np.hstack([features[page], context(lesson.layout, chances).T])
        # Each page keeps its heaviest block, in case the first forest settles all of them.
        weights[page] *= undecided(chances) | (lesson.layout.positions == weights[page].argmax())
    log.info("Growing the second forest")
    # No page is in the fold after the last, so those models saw all pages.
    return BlockExtractor(vocabularies[-1], firsts[-1], grow(range(len(lessons)), _SECOND))


def site_folds(sites: Sequence[str], count: int, seed: int = 0) -> np.ndarray:
    """A fold for each page, the same for all pages of a site."""
    names, numbers = np.unique(sites, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(names))[numbers] % count


def _thinned(weights: np.ndarray, random: np.random.Generator, least: float = 0.006) -> np.ndarray:
    """Keeps a sample of the lightest blocks and raises their weight: half the work for the same expected loss."""
    return np.where(random.random(len(weights)) * least < weights, np.maximum(weights, least), 0)


def _evidence(lesson: Lesson) -> dict[bytes, np.ndarray]:
    """For each word of the page's markup: how much of its boxes is main text, and how well the best one fits it."""
    layout, names = lesson.layout, lesson.layout.names
    known = layout.sizes * (lesson.weights > 0)
    main, all_known = layout.in_boxes(known * lesson.targets), layout.in_boxes(known)
    label_main, label_known = np.bincount(names.of_box, main), np.bincount(names.of_box, all_known)
    label_fit = np.zeros(len(names.offsets))
    np.maximum.at(label_fit, names.of_box, 2 * main / (all_known + main[-1] + 1))

    distinct, numbers = np.unique(names.words, return_inverse=True)
    labels = np.repeat(np.arange(len(names.offsets)), np.diff(names.offsets, append=len(names.words)))
    word_main, word_known = np.bincount(numbers, label_main[labels]), np.bincount(numbers, label_known[labels])
    word_fit = np.zeros(len(distinct))
    np.maximum.at(word_fit, numbers, label_fit[labels])
    seen = word_known > 0
    values = np.stack([word_main[seen] / word_known[seen], word_fit[seen] ** 3], axis=1)
    return dict(zip(distinct[seen].tolist(), values, strict=True))


def _vocabulary(pages: Sequence[tuple[str, dict[bytes, np.ndarray]]]) -> Vocabulary:
    """Each site has one vote, so no site's own class names can be learned."""
    votes: dict[bytes, dict[str, np.ndarray]] = defaultdict(dict)
    for site, evidence in pages:
        for word, values in evidence.items():
            votes[word][site] = values
    prior = np.array([0.4, 0.2])
    scores = {}
    for word, by_site in sorted(votes.items()):
        if len(by_site) >= _MIN_SITES_PER_WORD and word != b"box":
            share = (np.sum(list(by_site.values()), axis=0) + 5 * prior) / (len(by_site) + 5)
            scores[word.decode()] = (np.log(share / (1 - share)) - np.log(prior / (1 - prior))).round(2).tolist()
    return Vocabulary(scores)
