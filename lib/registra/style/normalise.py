"""Removes what a writer did not write. Case, punctuation, spacing and emoji are style, and stay."""

import re

URL = "[URL]"
MENTION = "[USER]"

# In order: a link's address may hold what looks like a mention. Each rule comes with strings of which a match holds
# one, since looking for those is far quicker.
_RULES = (
    (["@"], re.compile(r"\ART @\w+:? *"), ""),
    # `>!` opens a spoiler, and `>:(` and `>_<` are faces.
    ([">", "&gt;"], re.compile(r"^ {0,3}(?:>|&gt;)(?![!:_<]|\.<).*\n*", re.MULTILINE), ""),
    (
        ["://", "ww.", "Ww.", "W."],
        re.compile(r"(?:https?://|\bwww\.)(?:[^\s<>()\[\]]|\([^\s<>()]*\))+(?<![.,;:!?'\"])", re.IGNORECASE),
        URL,
    ),
    (["u/", "@"], re.compile(r"(?<![\w/])(?:/?u/[\w-]+|@\w+)"), MENTION),
)


def normalise(text: str) -> str:
    """Drop retweet prefixes and quoted replies, and put placeholders for addresses and mentions."""
    for signs, pattern, replacement in _RULES:
        if any(map(text.__contains__, signs)):
            text = pattern.sub(replacement, text)
    return text


def without_placeholders(text: str) -> str:
    return text.replace(URL, "").replace(MENTION, "")
