"""Where a crawl starts: URL lists, sitemap files and URLs."""

import logging
import re
from collections.abc import Iterable

from registra.collect.addresses import MAX_URL_LENGTH, requestable, without_login
from registra.collect.attempts import Kind
from registra.collect.sitemaps import MAX_SITEMAP_BYTES, read_sitemap
from registra.errors import UsageError
from registra.sources.rows import read_list
from registra.sources.streams import open_bytes

URL_HEADERS = ("url", "urls", "link", "links", "address", "uri")
_SITEMAP_URL = re.compile(r"/(?:sitemap(?:\.txt)?|[^/?]*sitemap[^?]*\.xml(?:\.gz)?)(?:\?.*)?$", re.IGNORECASE)
_XML = (".xml", ".xml.gz")
_WEB_URL = re.compile(r"https?://", re.IGNORECASE)
# As people type it into a browser.
_BARE_URL = re.compile(r"(?:[\w-]+\.)+[a-z]{2,}(?::\d+)?(?:[/?#]\S*)?", re.IGNORECASE)

log = logging.getLogger(__name__)


def read_seeds(sources: Iterable[str]) -> dict[str, Kind]:
    """Each URL with its kind. An entry that cannot be requested stays, so that it gets its `bad_url` row."""
    seeds: dict[str, Kind] = {}
    for source in sources:
        if _WEB_URL.match(source):
            url, kind = _seed(source)
            seeds[url] = "sitemap" if url.lower().endswith(_XML) else kind
        elif source.lower().endswith(_XML):
            seeds |= _sitemap_file(source)
        else:
            listed = dict(_seed(entry) for _, entry in read_list(source, URL_HEADERS))
            if not listed:
                log.warning("%s lists no URL", source)
            elif not any(map(_WEB_URL.match, listed)):
                raise UsageError(f"{source} holds no http or https URL: give one a line, or a column named url")
            seeds |= listed
    return seeds


def _seed(entry: str) -> tuple[str, Kind]:
    try:
        url = requestable(f"https://{entry}" if _BARE_URL.fullmatch(entry) else entry)
    except ValueError:
        return without_login(entry)[: MAX_URL_LENGTH + 1], "page"
    return url, "sitemap" if _SITEMAP_URL.fullmatch(url, url.rindex("/", 0, len(url.partition("?")[0]))) else "page"


def _sitemap_file(path: str) -> dict[str, Kind]:
    with open_bytes(path) as stream:
        try:
            sitemap = read_sitemap(stream.read(MAX_SITEMAP_BYTES + 1))
        except ValueError as error:
            raise UsageError(f"{path} is not a sitemap: {error}") from None
    return {**dict.fromkeys(sitemap.pages, "page"), **dict.fromkeys(sitemap.sitemaps, "sitemap")}
