"""Settings for register models."""

from registra.section import Section


class RegisterOptions(Section):
    """Settings."""
