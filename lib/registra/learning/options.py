"""Settings for the training launcher."""

from registra.section import Section


class TrainingOptions(Section):
    """Settings."""
