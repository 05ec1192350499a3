"""Which URLs may be requested, which host they count against, and which addresses may be connected to."""

import errno
import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any
from urllib.parse import quote

from yarl import URL

MAX_URL_LENGTH = 8000
# The unit of politeness: all ports and schemes of a name, with or without www. Python and DuckDB read it alike.
HOST_PATTERN = r"^https?://(?:www\.)?(\[[^\]]*\]|[^/:?#]*?)\.?(?:[:/?#]|$)"
_HOST = re.compile(HOST_PATTERN)
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
_NOT_PUBLIC = "is not a public address"


def requestable(url: str, base: str | None = None) -> str:
    """The URL as it goes on the wire, made absolute. A ValueError says why it cannot be requested."""
    if len(url) > MAX_URL_LENGTH:
        raise ValueError(f"the URL is longer than {MAX_URL_LENGTH} characters")
    # Header bytes that are not UTF-8 arrive as surrogates, and must go back as the same bytes.
    url = re.sub("[\udc80-\udcff]", lambda found: quote(found[0], errors="surrogateescape"), url.strip())
    try:
        parsed = URL(base).join(URL(url)) if base else URL(url)
    except IndexError:  # How yarl refuses some misplaced brackets.
        raise ValueError("the URL's host is malformed") from None
    if parsed.scheme not in ("http", "https") or not parsed.raw_host:
        raise ValueError("only http and https URLs are fetched")
    if parsed.raw_user or parsed.raw_password:
        raise ValueError("a URL with a user name or a password is not fetched")
    return f"{parsed.origin()}{parsed.raw_path_qs}"


def only_requestable(urls: Iterable[str]) -> list[str]:
    """Those that can be requested, each once, as they go on the wire."""
    kept = []
    for url in urls:
        with suppress(ValueError):
            kept.append(requestable(url))
    return list(dict.fromkeys(kept))


def without_login(refused_url: str) -> str:
    """Safe to store. All before the last @ goes, since a malformed URL does not say where its password ends."""
    return re.sub(r"(?s)^(\s*(?:\w+:)?//)?.*@", r"\1...@", refused_url)


def host_of(url: str) -> str:
    found = _HOST.match(url)
    return found[1] if found else ""


def is_public(address: str) -> bool:
    ip: IPv4Address | IPv6Address = ip_address(address)
    if isinstance(ip, IPv6Address):
        # These forms reach an IPv4 address through a gateway.
        carried = IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        if carried is None and ip not in _GLOBAL_UNICAST:
            return False
        ip = carried or ip
    return ip.is_global and not ip.is_multicast


def public_socket(address_info: tuple[Any, ...]) -> socket.socket:
    """A socket for the resolved address, if it is public. Checking here leaves no gap for a second lookup."""
    family, kind, protocol, _, (address, *_) = address_info
    if not is_public(address):
        raise OSError(errno.EACCES, f"{address} {_NOT_PUBLIC}")
    return socket.socket(family, kind, protocol)


def is_refusal(error: BaseException) -> bool:
    # By its text, since the errors for a name's several addresses arrive merged into one.
    return isinstance(error, OSError) and _NOT_PUBLIC in str(error)
