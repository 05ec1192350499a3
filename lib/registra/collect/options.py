"""Settings for search and crawl."""

from registra.section import Section


class SearchOptions(Section):
    """Settings."""


class CrawlOptions(Section):
    """Settings."""
