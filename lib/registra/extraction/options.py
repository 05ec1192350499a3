"""Settings for main-text extraction."""

from registra.section import Section


class ExtractionOptions(Section):
    """Settings."""
