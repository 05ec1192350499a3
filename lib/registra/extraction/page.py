"""From HTML to the page's title, main text and readers' comments."""

from dataclasses import dataclass

from registra.errors import RegistraError
from registra.extraction.options import ExtractionOptions


@dataclass(frozen=True)
class Page:
    """Paragraphs are separated by one newline. What the page lacks is an empty string."""

    title: str
    text: str
    comments: str


class PageRefused(RegistraError):
    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail

    def __str__(self) -> str:
        return self.detail


def extract(html: bytes | str, *, charset: str | None = None, options: ExtractionOptions | None = None) -> Page:
    import trafilatura

    options = options or ExtractionOptions()
    if len(html) > options.max_bytes:
        raise PageRefused("too_large", f"the page has {len(html):,} bytes: raise extraction.max_bytes")
    found = trafilatura.bare_extraction(html, include_comments=True, deduplicate=False, with_metadata=True)
    if found is None or isinstance(found, dict):
        return Page("", "", "")
    return Page(found.title or "", found.text or "", found.comments or "")
