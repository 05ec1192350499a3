"""Settings for the register paper's experiments."""

from registra.section import Section


class CnnOptions(Section):
    """Settings."""
