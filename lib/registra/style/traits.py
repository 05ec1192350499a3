"""Habits of writing that can be put in words, to say how one group of texts differs from another."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

OPENING = 500
"""Patterns are sought in this many characters from the start of a text."""
MOST_SAID = 4
_LEAST_EFFECT = 0.1
"""In standard deviations between texts. Among a million texts, far smaller differences would be significant."""
_LEAST_ERRORS = 3

Traits = Mapping[str, float | None]
"""The mean of each trait over some texts, by its name."""


@dataclass(frozen=True)
class Trait:
    """The share of texts that match a pattern, unless a subclass says otherwise."""

    name: str
    comment: str
    more: str
    less: str
    pattern: str = ""
    """In RE2's syntax."""
    column: ClassVar[str] = "text"
    """Of `corpus`."""

    def in_deviations(self, mean: float) -> float:
        """On a scale where single texts vary by about 1. For a share, that is Cohen's h."""
        return 2 * math.asin(math.sqrt(min(mean, 1)))

    def figures(self, own: float, other: float) -> str:
        digits = 1 if other < 0.1 else 0
        return f"{own:.{digits}%} of texts against {other:.{digits}%}"


class Formality(Trait):
    column = "formality_score"

    def in_deviations(self, mean: float) -> float:
        return mean / 0.2

    def figures(self, own: float, other: float) -> str:
        return f"score {own:.2f} against {other:.2f}"


class Length(Trait):
    column = "word_count"

    def in_deviations(self, mean: float) -> float:
        return math.log1p(mean) / 1.5

    def figures(self, own: float, other: float) -> str:
        return f"{own:,.0f} words against {other:,.0f}"


def _mark(name: str, marks: str, pattern: str) -> Trait:
    return Trait(name, f"The share of its texts with {marks}.", f"more {marks}", f"fewer {marks}", pattern)


TRAITS = (
    Formality("formality", "Its mean `formality_score`; null if no text has one.", "more formal", "more casual"),
    Length("words", "Its mean `word_count`.", "longer", "shorter"),
    # In an address, a letter or a digit follows the mark.
    _mark("exclamations", "exclamation marks", r"!([^\w/]|$)|！"),
    _mark("questions", "question marks", r"\?(\W|$)|[？؟]"),
    _mark("ellipses", "ellipses", r"\.\.\.|…"),
    _mark("commas", "commas", r",\s|[，、،]"),
    # One word alone is mostly an acronym.
    _mark("capitals", "words in capitals", r"\p{Lu}{3,}[ ,]+\p{Lu}{3,}"),
    _mark("lower_case", "lower-case openings", r"^\s*\p{Ll}+([^\p{Ll}:/]|$)"),
    _mark("emoji", "emoji", r"[\x{1F1E6}-\x{1FAFF}\x{2600}-\x{27BF}]|(^|\s)[:;]-?[()DP](\s|$)"),
)


def differences(own: Traits, other: Traits, texts: float) -> list[str]:
    """The largest first, as in `longer (80 words against 45)`, and none that chance could give so many texts."""
    least = max(_LEAST_EFFECT, _LEAST_ERRORS / math.sqrt(texts))
    found = []
    for trait in TRAITS:
        if (mean := own[trait.name]) is not None and (usual := other[trait.name]) is not None:
            effect = trait.in_deviations(mean) - trait.in_deviations(usual)
            found.append((abs(effect), f"{trait.more if effect > 0 else trait.less} ({trait.figures(mean, usual)})"))
    return [said for effect, said in sorted(found, reverse=True)[:MOST_SAID] if effect >= least]
