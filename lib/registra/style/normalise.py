"""Removes what a writer did not write. Case, punctuation, spacing and emoji are style, and stay."""

import re

URL = "[URL]"
MENTION = "[USER]"

# In order: a link's address may hold what looks like a mention.
_RULES = (
    (re.compile(r"\ART @\w+:? *"), ""),
    # `>!` opens a spoiler, and `>:(` and `>_<` are faces.
    (re.compile(r"^ {0,3}(?:>|&gt;)(?![!:_<]|\.<).*\n*", re.MULTILINE), ""),
    (re.compile(r"(?:https?://|\bwww\.)(?:[^\s<>()\[\]]|\([^\s<>()]*\))+(?<![.,;:!?'\"])", re.IGNORECASE), URL),
    (re.compile(r"(?<![\w/])(?:/?u/[\w-]+|@\w+)"), MENTION),
)


def normalise(text: str) -> str:
    """Drop retweet prefixes and quoted replies, and put placeholders for addresses and mentions."""
    for pattern, replacement in _RULES:
        text = pattern.sub(replacement, text)
    return text


def without_placeholders(text: str) -> str:
    return text.replace(URL, "").replace(MENTION, "")
