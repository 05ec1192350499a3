"""How close an extracted text is to the gold text, or to the snippets that must and must not appear."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff"
_WORD = re.compile(rf"[^\W{_UNSPACED}]+|[{_UNSPACED}]")
_OPTIONAL = re.compile(r"^\[.*\]$", re.MULTILINE)


def words(text: str) -> list[str]:
    """In a script without spaces, each character counts as a word."""
    return _WORD.findall(_composed(text).lower())


def spaced(text: str) -> str:
    return " ".join(_composed(text).split())


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\xad", "")


@dataclass(frozen=True)
class Gold:
    """What a page should give: its text, in which a paragraph in square brackets is optional, or else snippets."""

    text: str | None = None
    wanted: tuple[str, ...] = ()
    unwanted: tuple[str, ...] = ()

    def required_and_optional(self) -> tuple[str, str]:
        return _OPTIONAL.sub("", self.text or ""), "\n".join(_OPTIONAL.findall(self.text or ""))

    def compare(self, extracted: str) -> tuple[int, int, int]:
        """How many words or snippets are right, extra and missing."""
        if self.text is None:
            extracted = spaced(extracted)
            right, extra = (sum(spaced(one) in extracted for one in group) for group in (self.wanted, self.unwanted))
            return right, extra, len(self.wanted) - right
        required, optional, found = (Counter(words(text)) for text in (*self.required_and_optional(), extracted))
        return (found & required).total(), (found - required - optional).total(), (required - found).total()


def score(golds: Sequence[Gold], texts: Sequence[str]) -> dict[str, float]:
    """Words are scored page by page and averaged. A page has few snippets, so those are pooled."""
    counts = [gold.compare(text) for gold, text in zip(golds, texts, strict=True)]
    if all(gold.text is None for gold in golds):
        right, extra, missing = map(sum, zip(*counts, strict=True))
        counts = [(right, extra, missing)]
    means = [sum(column) / len(counts) for column in zip(*(_measures(*count) for count in counts), strict=True)]
    return {name: round(mean, 4) for name, mean in zip(("precision", "recall", "f1"), means, strict=True)}


def _measures(right: int, extra: int, missing: int) -> tuple[float, float, float]:
    if not right:
        return (0, 0, 0) if extra or missing else (1, 1, 1)
    return right / (right + extra), right / (right + missing), 2 * right / (2 * right + extra + missing)
