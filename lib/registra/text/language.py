"""Deterministic language identification."""

from collections.abc import Sequence

import pycld2

from registra.text.options import LanguageOptions


def identify_languages(texts: Sequence[str], options: LanguageOptions | None = None) -> list[str | None]:
    """The ISO 639-1 code of each text; None where it cannot be told."""
    codes = [pycld2.detect("".join(c if c.isprintable() else " " for c in text), True)[2][0][1] for text in texts]
    return [None if code == "un" else code for code in codes]
