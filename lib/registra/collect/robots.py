"""What a site allows: robots.txt by RFC 9309, and the `noindex` rule of a page."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

from protego import Protego
from selectolax.lexbor import LexborHTMLParser

from registra.collect.attempts import NOT_ASKED, PASSING, Fetch

PRODUCT = "Registra"
# RFC 9309 asks crawlers to read at least 500 KiB and to follow at least five redirects. A longer file than this
# forbids everything, since any rule could be in the part that was not read.
MAX_ROBOTS_BYTES = 4 << 20
MAX_ROBOTS_REDIRECTS = 5

_AGENT_LINE = re.compile(r"^[^\S\n]*user[- ]?agent\b[ \t:]*([^#\n]*)", re.IGNORECASE | re.MULTILINE)
# Alone, with a version, in a list, or within the whole header as copied from a log.
_OUR_NAME = re.compile(rf"(?:^|[\s,;(*\"']){PRODUCT}(?![a-z_-])", re.IGNORECASE)
_ANY_META_TAG = re.compile(rb"<meta\s[^<>]*")
# Comments and scripts are matched so that they are stepped over. A long tag would take quadratic time to parse.
_META_TAGS = re.compile(rb"<(?:!--.*?(?:-->|\Z)|script\b.*?(?:</script|\Z)|(meta\s[^<>]{0,4000}>))", re.DOTALL)
_RULES_WITH_VALUES = {"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"}


@dataclass(frozen=True)
class Rules:
    parsed: Protego
    source: Fetch

    @staticmethod
    def of(fetch: Fetch) -> "Rules":
        """The rules that follow from the last attempt at a robots.txt. A missing file allows everything."""
        return Rules(Protego.parse(_AGENT_LINE.sub(_plain_agent, fetch.robots_txt or "")), fetch)

    @property
    def delay(self) -> float:
        return self.parsed.crawl_delay(PRODUCT) or 0.0

    def refusal(self, url: str) -> tuple[str, str | None] | None:
        """The outcome and its detail, if the URL must not be requested."""
        outcome, detail = self.source.outcome, self.source.detail
        if outcome in ("private_address", "deferred"):
            return outcome, detail
        if outcome in PASSING or outcome in NOT_ASKED or outcome in ("bad_url", "too_large"):
            return "robots_unavailable", f"{outcome}: {detail}"
        return None if self.parsed.can_fetch(url, PRODUCT) else ("robots_disallowed", None)


def robots_url(url: str) -> str:
    return "/".join([*url.split("/", 3)[:3], "robots.txt"])


def robots_text(body: bytes, surely_whole: bool = True) -> str:
    """The file's lines. One that ends with its connection may have been cut off unnoticed."""
    text = _decoded(body).replace("\ufeff", "")  # Files that were joined have a byte-order mark each.
    lines = text.splitlines()
    # Half an Allow line would allow what the whole line does not.
    if not surely_whole and lines and not text.endswith(("\n", "\r")) and lines[-1].strip().lower().startswith("allow"):
        lines.pop()
    text = "".join(f"{line}\n" for line in lines)
    # Many sites answer with their home page, which holds no rule and is not worth a place in `fetches`.
    return text if _AGENT_LINE.search(text) else ""


def _decoded(body: bytes) -> str:
    """From UTF-8, 16 or 32, with or without a byte-order mark: JSON's rule fits any text that starts in ASCII."""
    return body.decode(json.detect_encoding(body), "replace")


def _plain_agent(line: re.Match[str]) -> str:
    """Protego would pass over `Registra/0.1`, and take the rules for a crawler named `Reg` as ours."""
    if _OUR_NAME.search(line[1]):
        return f"User-agent: {PRODUCT}"
    return "User-agent: *" if "*" in re.split(r"[\s,]+", line[1]) else "User-agent: another"


def forbids_indexing(x_robots_tags: Iterable[str], html: bytes) -> bool:
    return any(map(_says_noindex, [*x_robots_tags, *_meta_rules(html)]))


def _meta_rules(html: bytes) -> list[str]:
    if b"\0" in html[:16]:  # UTF-16, in which the patterns would find nothing.
        html = _decoded(html).encode()
    html = html.lower()
    # Nearly every page ends here, at a third of the cost of the exact search.
    if not any(b"noindex" in tag or b"none" in tag for tag in _ANY_META_TAG.findall(html)):
        return []
    tags = b"".join(b"<" + tag for tag in _META_TAGS.findall(html) if tag)
    metas = [meta.attributes for meta in LexborHTMLParser(tags).css("meta")]
    names = ("robots", PRODUCT.lower())
    return [meta.get("content") or "" for meta in metas if (meta.get("name") or "").strip() in names]


def _says_noindex(rules: str) -> bool:
    """Rules are separated by commas, and `name:` addresses those after it to one crawler."""
    for_us = True
    for rule in rules.lower().split(","):
        name, colon, rest = (part.strip() for part in rule.partition(":"))
        if name in _RULES_WITH_VALUES:
            continue
        if colon and " " not in name:
            for_us = bool(_OUR_NAME.match(name))
        if for_us and {"noindex", "none"} & set(re.split(r"[\s;]+", rest if colon else name)):
            return True
    return False
