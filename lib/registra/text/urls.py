"""When two addresses are the same page."""

import re
from urllib.parse import urlsplit, urlunsplit

from w3lib.url import canonicalize_url

_TRACKING = re.compile(r"(?:utm_\w+|fbclid|gclid|msclkid|mc_cid|mc_eid)=", re.IGNORECASE)
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def canonical_url(url: str) -> str:
    """Without its fragment, default port and tracking parameters; with its query sorted and its escapes alike."""
    try:
        parts = urlsplit(canonicalize_url(url.strip()))
    except ValueError:
        return url.strip()
    host = parts.netloc.removesuffix(_DEFAULT_PORTS.get(parts.scheme, ""))
    query = "&".join(pair for pair in parts.query.split("&") if not _TRACKING.match(pair))
    return urlunsplit((parts.scheme, host, parts.path, query, ""))


def domain_of(url: str) -> str | None:
    """The host in lower case, without `www.`."""
    try:
        host = urlsplit(url.strip()).hostname
    except ValueError:
        return None
    return host.removeprefix("www.").rstrip(".") if host else None
