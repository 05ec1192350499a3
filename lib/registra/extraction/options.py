"""Settings for main-text extraction."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from registra.section import Section


class ExtractionOptions(Section):
    method: Literal["blocks", "trafilatura"] = "blocks"
    """`blocks` lets a learned model choose among the page's text blocks; `trafilatura` is several times slower."""
    model: Path | None = None
    """A folder written by `registra train extractor`, to use in place of the shipped model."""
    max_bytes: int = Field(10_000_000, gt=0)
    """A larger page is rejected as `too_large`."""
    max_tags: int = Field(200_000, gt=0)
    """A page with more tags, opening and closing ones together, is rejected as `too_large`."""
