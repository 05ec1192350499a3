"""Main-text extraction from HTML."""

KINDS: dict[str, str] = {"block-extractor": "registra.extraction.model:BlockExtractor"}
