"""Settings for the stages of the main job."""

from pydantic import Field

from registra.section import Section


class BatchOptions(Section):
    """How input is divided. Neither changes an id or a label."""

    size_mb: int = Field(20_000, ge=1)
    """The input, as stored, that is committed at once; an interruption loses at most this much work."""
    split_mb: float = Field(64, gt=0)
    """The most input, as stored, that one task reads. Smaller inputs are divided further to fill the cores."""


class SegmentOptions(Section):
    """How documents are cut. A change applies to new documents only."""

    size: int = Field(5000, ge=100)
    """The characters that a segment aims for; none has more than 1.5 times as many."""


class DuplicateOptions(Section):
    """How copies are found."""

    enabled: bool = True
    """Whether copies get a `duplicate_of` and stay out of `corpus`."""
    threshold: float = Field(0.75, ge=0.7, le=1)
    """The estimated Jaccard similarity of word 5-grams from which two texts are copies."""


class ModelOptions(Section):
    """Which model labels each task: `current` (the lake's promoted one, or else the shipped one), `shipped`, `none`,
    a version in the lake's `models` table, a folder, or an MLflow `models:/` or `runs:/` URI."""

    formality: str = "current"
    """Labels French segments."""
    registers: str = "current"
    """Labels documents."""
