"""From HTML to the page's title, main text and readers' comments."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from registra.extraction.head import read_head
from registra.extraction.layout import Layout
from registra.extraction.markup import PageRefused, check, parse
from registra.extraction.model import BlockExtractor
from registra.extraction.options import ExtractionOptions
from registra.extraction.outline import outline
from registra.extraction.selection import select
from registra.shipped import SHIPPED

__all__ = ["Page", "PageRefused", "extract", "extract_with", "load_extractor"]

_DEFAULTS = ExtractionOptions()


@dataclass(frozen=True)
class Page:
    """Paragraphs are separated by one newline. What the page lacks is an empty string."""

    title: str
    text: str
    comments: str


def extract(html: bytes | str, *, charset: str | None = None, options: ExtractionOptions | None = None) -> Page:
    """`charset` is the one that the HTTP header names. Raises PageRefused for a page past a limit."""
    options = options or _DEFAULTS
    tree = parse(html, charset, options)
    if options.method == "trafilatura":
        check(tree, options)
        return _with_trafilatura(tree)
    return extract_with(load_extractor(options.model), tree)


def extract_with(model: BlockExtractor, tree: LexborHTMLParser) -> Page:
    page = outline(tree)
    if not page.texts:
        return Page(page.head.title, "", "")
    layout = Layout(page)
    text, comments = ("\n".join(compress(page.texts, part.tolist())) for part in select(layout, model.chances(layout)))
    return Page(page.head.title, text, comments)


@lru_cache(maxsize=4)
def load_extractor(folder: Path | None = None) -> BlockExtractor:
    """The model in the folder, or else the shipped one. Each process reads it once."""
    return BlockExtractor.load(folder or SHIPPED / "extractor")


def _with_trafilatura(tree: LexborHTMLParser) -> Page:
    import trafilatura

    # Its cache of seen paragraphs would drop a page that one worker meets several times.
    found = trafilatura.bare_extraction(
        tree.raw_html.decode(errors="replace"), include_comments=True, deduplicate=False
    )
    return Page(read_head(tree).title, getattr(found, "text", None) or "", getattr(found, "comments", None) or "")
