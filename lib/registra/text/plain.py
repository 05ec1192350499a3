"""The form in which two labelled texts are the same text."""

import hashlib
import unicodedata

_TYPOGRAPHY = {"’": "'", "…": "...", "«": '"', "»": '"', "“": '"', "”": '"'}


def plain(text: str) -> str:
    """The text without the typography that says more about a site than about its writer."""
    for mark, replacement in _TYPOGRAPHY.items():
        text = text.replace(mark, replacement)
    return " ".join(unicodedata.normalize("NFC", text).split())


def checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def text_key(text: str) -> str:
    """Stands for a text and its copies."""
    return checksum(plain(text))[:16]
