"""Settings for the formality network."""

from registra.section import Section


class FormalityOptions(Section):
    """Settings."""
