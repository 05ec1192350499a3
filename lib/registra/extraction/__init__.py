"""Main-text extraction from HTML."""

KINDS: dict[str, str] = {}
