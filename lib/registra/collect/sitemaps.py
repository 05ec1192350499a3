"""Sitemaps and sitemap indexes (sitemaps.org), as XML or text, gzipped or not."""

import gzip
import io
import zlib
from dataclasses import dataclass

from lxml import etree

from registra.collect.addresses import only_requestable

# The protocol's own limit, after decompression.
MAX_SITEMAP_BYTES = 50 * 1024 * 1024


@dataclass(frozen=True)
class Sitemap:
    pages: list[str]
    sitemaps: list[str]


def read_sitemap(content: bytes) -> Sitemap:
    """The URLs that can be requested. A ValueError says why the content is not a sitemap."""
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_SITEMAP_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise ValueError(f"its gzip data is damaged: {error}") from None
    if len(content) > MAX_SITEMAP_BYTES:
        raise ValueError("it is larger than the 50 MiB that a sitemap may be")
    content = content.removeprefix(b"\xef\xbb\xbf").lstrip()
    if content[:4].lower() == b"http":
        return Sitemap(only_requestable(content.decode(errors="replace").splitlines()), [])
    try:
        root = etree.fromstring(content, etree.XMLParser(resolve_entities=False, no_network=True))
    except etree.XMLSyntaxError as error:
        raise ValueError(f"it is not well-formed XML: {error.msg}") from None
    if etree.QName(root).localname not in ("urlset", "sitemapindex"):
        raise ValueError(f"it starts with <{etree.QName(root).localname}>, not <urlset> or <sitemapindex>")
    pages, sitemaps = ([loc.text or "" for loc in root.iterfind(f"{{*}}{tag}/{{*}}loc")] for tag in ("url", "sitemap"))
    return Sitemap(only_requestable(pages), only_requestable(sitemaps))
