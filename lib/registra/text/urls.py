"""When two addresses are the same page."""

import re
from urllib.parse import urlsplit, urlunsplit

from w3lib.url import canonicalize_url

_TRACKING = re.compile(r"(?:utm_\w+|fbclid|gclid|msclkid|mc_cid|mc_eid)=", re.IGNORECASE)
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def canonical_url(url: str) -> str:
    """Without its anchor, default port and tracking parameters; with its query sorted and its escapes alike."""
    try:
        parts = urlsplit(canonicalize_url(url.strip(), keep_fragments=True))
    except ValueError:
        return url.strip()
    host = parts.netloc.removesuffix(_DEFAULT_PORTS.get(parts.scheme, ""))
    query = "&".join(pair for pair in parts.query.split("&") if not _TRACKING.match(pair))
    # A site that routes in the browser keeps the page's address in the fragment.
    route = parts.fragment if parts.fragment.startswith(("!", "/")) else ""
    return urlunsplit((parts.scheme, host, parts.path, query, route))


def domain_of(url: str) -> str | None:
    """The host in lower case, without `www.`."""
    try:
        host = urlsplit(url.strip()).hostname
    except ValueError:
        return None
    return host.removeprefix("www.").rstrip(".") if host else None
