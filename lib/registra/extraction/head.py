"""What a page says about itself."""

from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser


@dataclass(frozen=True)
class Head:
    title: str
    """The Open Graph title, which mostly leaves out the site's name; else the window's title; else the headline."""
    declared_type: str
    """The Open Graph type."""
    self_description: str
    """The classes of the body, and the canonical address."""


def read_head(tree: LexborHTMLParser) -> Head:
    graph: dict[str, str] = {}
    address = ""
    for element in reversed(tree.head.css("meta[property], link[rel=canonical]") if tree.head else []):
        graph[element.attrs.sget("property")] = element.attrs.sget("content")
        address = element.attrs.sget("href") or address
    title = graph.get("og:title", "").strip()
    for selector in ("title:not(svg title)", "h1"):
        if not title and (found := tree.css_first(selector)):
            title = found.text().strip()
    body = f"{tree.body.id} {tree.body.attrs.sget('class')}" if tree.body else ""
    description = f"{body} {address or graph.get('og:url', '')}"
    return Head(b" ".join(title.encode().split()).decode(), graph.get("og:type", "").lower(), description.lower())
