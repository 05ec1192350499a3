"""How far each word of a text pulls its score on the scale."""

from collections.abc import Mapping

import numpy as np

from registra.formality.scale import Scale
from registra.learning.characters import KINDS, kinds_of
from registra.learning.gauge import sample

_IN_WORD = [KINDS.index(kind) for kind in ("capital", "letter", "digit", "apostrophe", "emoji")]
_LEAST_SHARE = 0.15
# A longer run of letters in a script that is not Latin, Greek or Cyrillic may be a clause written without spaces.
_LONGEST_WORD, _FIRST_OTHER_SCRIPT, _FIRST_IDEOGRAPHIC = 8, "\u0590", "\u3040"


def pulls_of(scale: Scale, text: str) -> dict[str, float]:
    """By distinct word: what it adds to the score, before that is aligned with French."""
    words = _words(text := sample(text), scale)
    return dict(zip(words, scale.gauge.pulls(text, words)[:, 0].tolist(), strict=True))


def strongest(pulls: Mapping[str, float], direction: int, count: int) -> list[str]:
    """The words that pull most towards formal (1) or casual (-1), but for those that hardly do."""
    least = _LEAST_SHARE * max(map(abs, pulls.values()), default=0)
    towards = {word: pull * direction for word, pull in pulls.items() if pull * direction > least}
    return sorted(towards, key=towards.__getitem__, reverse=True)[:count]


def _words(text: str, scale: Scale) -> list[str]:
    in_word = np.isin(kinds_of(text), _IN_WORD)
    runs = "".join(character if keep else " " for character, keep in zip(text, in_word, strict=True)).split()
    return list(
        dict.fromkeys(word for run in runs for word in (_subwords(run, scale) if _may_be_clause(run) else [run]))
    )


def _may_be_clause(run: str) -> bool:
    return max(run) >= _FIRST_IDEOGRAPHIC or (len(run) > _LONGEST_WORD and min(run) >= _FIRST_OTHER_SCRIPT)


def _subwords(run: str, scale: Scale) -> list[str]:
    pieces = scale.gauge.reading.subwords.processor.encode(run, out_type=str)
    return [bare for piece in pieces if (bare := piece.lstrip("▁"))]
