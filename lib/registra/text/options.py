"""Settings for language identification."""

from registra.section import Section


class LanguageOptions(Section):
    """Settings."""
