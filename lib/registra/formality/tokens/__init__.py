"""Cutting French text into words, clitics and punctuation."""

import re
import unicodedata

LONGEST_WORD = 48
"""A longer run of letters is an identifier or noise, and is never looked at as a word."""

ELIDED = "c' ç' d' j' l' m' n' s' t' qu' jusqu' lorsqu' puisqu' quoiqu'"

_LONGEST_COMPOSED = 500
"""Composing accents takes quadratic time on a long pile of them."""
_PLAIN_WORD = re.compile("[A-Za-zàâçéèêëîïôùûüÀÉ]+")
_ENCLITIC = r"-(?:t[-'])?(?:je|tu|ils?|elles?|on|[nv]ous|ce|[mt]oi|les?|la|lui|leur|y|en|là|ci)(?![\w'])"
_TOKEN = re.compile(
    rf"""(?:https?://|www\.)\S*[\w/] | [\w.+-]{{1,64}}@[\w-]+\.[\w.]*\w
    | (?:rendez-vous|c'est-à-dire|chez-moi)(?!\w) | a\+(?![\w+])
    | (?:{"|".join(ELIDED.split())}) | (?<=\w)(?:{_ENCLITIC}|-[mt]')
    | \w+(?:(?!{_ENCLITIC}|-[mt]')['-]\w+)*'?
    | \S""",
    re.VERBOSE | re.IGNORECASE,
)
_SPELLINGS = str.maketrans(
    dict.fromkeys("’ʼ‘´`\x92", "'")
    | dict.fromkeys("‐‑", "-")
    | dict.fromkeys("\xad\u200b\u2060\ufeff", "")
    | {"œ": "oe", "Œ": "Oe", "æ": "ae", "Æ": "Ae"}
)


def split(text: str) -> list[str]:
    """`L’a-t-il vu ?` gives `L'`, `a`, `-t-il`, `vu`, `?`. Compounds and `p'tit` stay whole; case is kept."""
    if _PLAIN_WORD.fullmatch(text):
        return [text]
    if len(text) <= _LONGEST_COMPOSED:
        text = unicodedata.normalize("NFC", text)
    return _TOKEN.findall(text.translate(_SPELLINGS))


def spelling(text: str) -> str:
    """The spelling under which a word or phrase is looked up: its tokens in lower case, between spaces."""
    return " ".join(split(text)).lower()
