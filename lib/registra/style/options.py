"""Settings for triplets and style encoders."""

from registra.section import Section


class TripletOptions(Section):
    """Settings."""


class StyleOptions(Section):
    """Settings."""
