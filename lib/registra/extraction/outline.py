"""One walk over a parsed page, which cuts it into text blocks and the boxes that hold them."""

import re
from dataclasses import dataclass

import numpy as np
from selectolax.lexbor import LexborHTMLParser, LexborNode

from registra.extraction.head import Head, read_head
from registra.extraction.markup import MAX_DEPTH, too_deep


@dataclass(frozen=True)
class Outline:
    """A block is a paragraph. A box is a run of blocks that some element holds, or a single block.

    Elements that hold the same blocks are one box, so wrappers do not change the tree. Boxes come after
    their children; the last is the whole page.
    """

    head: Head
    texts: list[str]
    inline: np.ndarray
    """For each block, its characters in all, in links, in bold, in italics and in controls; its links; its images."""
    starts: np.ndarray
    ends: np.ndarray
    labels: list[str]
    """For each box, the tags, classes and roles of its elements."""


# What a node does to the text: inline elements, block elements, leaves. Up to _CONTROL, also Outline.inline's columns.
_PLAIN, _LINK, _BOLD, _ITALIC, _CONTROL, _SPAN = range(6)
_BLOCK, _PRE, _LIST, _MENU, _ASIDE = range(6, 11)
_TEXT, _BREAK, _IMAGE, _RULE, _SKIP = range(11, 16)
_ROLE_TAGS = {
    _LINK: "a",
    _BOLD: "b strong",
    _ITALIC: "em i",
    _CONTROL: "cite label small time",
    _SPAN: "span",
    _BLOCK: "address article blockquote button center dd details dialog dir div dl dt fieldset figcaption "
    "figure form h1 h2 h3 h4 h5 h6 hgroup legend li main menu noscript ol p search section "
    "summary table caption tbody thead tfoot tr td th",
    _PRE: "pre listing xmp",
    _LIST: "ul",
    _MENU: "nav footer",
    _ASIDE: "aside header",
    _BREAK: "br",
    _IMAGE: "img",
    _RULE: "hr",
    _SKIP: "annotation-xml audio canvas datalist embed iframe input link map meta noembed noframes object "
    "rp rt script select source style svg template textarea title video",
}
_ASIDE_IDS = frozenset({"header", "footer", "sidebar", "secondary", "menu", "nav", "navigation"})
_NAMING = frozenset({"class", "id", "role", "itemprop", "data-testid", "data-component"})
_UNSEEN = re.compile(r"display: ?none|visibility: ?hidden|sr-only|screen-?reader|visually-?hidden")
_EMOJI = re.compile(r"emoji|emoticon|smil(?:ey|ie)")
# Stands for <br> until the source's own line ends are gone. The parser lets no NUL through.
_NEWLINE = "\0"


def _roles_by_tag_id() -> dict[int, int]:
    tree = LexborHTMLParser("text<!---->")
    assert tree.body and tree.body.first_child and tree.body.last_child
    roles = {tree.create_node(tag).tag_id: role for role, tags in _ROLE_TAGS.items() for tag in tags.split()}
    return roles | {tree.body.first_child.tag_id: _TEXT, tree.body.last_child.tag_id: _SKIP}


_ROLES = _roles_by_tag_id()


def outline(tree: LexborHTMLParser) -> Outline:
    """This loop runs once per node and sets the speed of extraction, which is why it is flat."""
    texts: list[str] = []
    inline: list[int] = []
    starts: list[int] = []
    ends: list[int] = []
    labels: list[str] = []
    pieces: list[str] = []
    counts = [0] * 7
    preformatted = 0

    def end_block() -> None:
        nonlocal counts
        if text := _paragraph("".join(pieces), preformatted):
            starts.append(len(texts))
            texts.append(text)
            ends.append(len(texts))
            inline.extend(counts)
            labels.append("")
        pieces.clear()
        counts = [0] * 7

    role_of = _ROLES.get
    open_elements: list[tuple[LexborNode, int, int, int]] = []
    style, last_target = _PLAIN, ""
    # The role of an inline element that has just closed, and whether another has opened right after it.
    after_element = touching = 0
    node = tree.body.first_child if tree.body else None
    while True:
        if node is None:
            if not open_elements:
                break
            node, role, first, style = open_elements.pop()
            if role < _BLOCK:
                after_element = role or _SPAN
            elif pieces:
                end_block()
            if role == _PRE:
                preformatted -= 1
            if len(texts) > first:
                if starts[-1] == first:
                    labels[-1] += _label(node)
                else:
                    starts.append(first)
                    ends.append(len(texts))
                    labels.append(_label(node))
        elif node.is_empty_text_node:
            if pieces or preformatted:
                pieces.append((node.text_content or "") if preformatted else " ")
                after_element = touching = 0
        elif (role := role_of(node.tag_id, _PLAIN)) == _TEXT:
            text = node.text_content or ""
            if touching and pieces and not preformatted and _starts_anew(pieces[-1], text):
                pieces.append(" ")
            pieces.append(text)
            size = len(text.strip())
            counts[0] += size
            if style:
                counts[style] += size
            after_element = touching = 0
        elif role < _TEXT:
            if role >= _BLOCK and pieces:
                end_block()
            child = node.first_child
            if child is not None and (
                role < _SPAN
                or (role == _BLOCK and node.id not in _ASIDE_IDS)
                or not _is_passed_over(node, role, len(open_elements))
            ):
                if len(open_elements) >= MAX_DEPTH:
                    raise too_deep()
                open_elements.append((node, role, len(texts), style))
                if role < _SPAN:
                    if role == _LINK:
                        if target := node.attrs.sget("href"):
                            if after_element == _LINK and target != last_target and pieces:
                                pieces.append(" ")
                            style, last_target = _LINK, target
                            counts[5] += 1
                    elif role and style != _LINK:
                        style = role
                elif role == _PRE:
                    preformatted += 1
                touching = after_element
                node = child
                continue
        elif role == _BREAK:
            if not preformatted and "".join(pieces[-2:]).rstrip().endswith(_NEWLINE):
                end_block()
            else:
                pieces.append(_NEWLINE)
        elif role == _IMAGE:
            counts[6] += 1
            if _EMOJI.search(node.attrs.sget("class")):
                pieces.append(node.attrs.sget("alt"))
        elif role == _RULE:
            end_block()
        node = node.next
    end_block()
    if len(texts) > 1 and starts[-1] > 0:
        starts.append(0)
        ends.append(len(texts))
        labels.append("")
    styles = np.fromiter(inline, np.int32, len(inline)).reshape(-1, 7)
    return Outline(read_head(tree), texts, styles, np.array(starts), np.array(ends), labels)


def _paragraph(source: str, preformatted: int) -> str:
    """White space collapses as in a browser: no-break and ideographic spaces stay. Blank lines go."""
    if not source.isascii():
        source = source.replace("\xad", "").replace("\ufeff", "")
    if preformatted:
        return "\n".join(line.rstrip() for line in source.replace(_NEWLINE, "\n").split("\n") if line.strip())
    text = source.strip()
    if "\n" in text or "\t" in text or "  " in text:
        text = b" ".join(text.encode().split()).decode()
    if _NEWLINE in text:
        return "\n".join(filter(None, map(str.strip, text.split(_NEWLINE))))
    return text if text != "\u200b" else ""


def _starts_anew(before: str, after: str) -> bool:
    """Style sheets often set two touching elements apart. A capital that follows no capital gives that away."""
    return after[:1].isupper() and (before[-1:].islower() or before[-1:].isdigit() or before[-1:] in ".:!?")


def _is_passed_over(element: LexborNode, role: int, depth: int) -> bool:
    """Menus hold a third of a page's nodes and are never its text, so the walk does not enter them."""
    if role == _SPAN:
        attributes = element.attributes
        return bool(attributes) and _is_unseen(f"{attributes.get('class')} {attributes.get('style')}")
    if depth > 40:  # Each look reads all that lies below, so nested looks must be few.
        return False
    if role == _MENU or (role in (_ASIDE, _BLOCK) and len(element.css("a")) > 3):
        # One that was left unclosed has swallowed the page.
        return element.css_first("h1, h2, main, p" if element.tag == "header" else "h1, main, p + p + p") is None
    if role == _LIST:
        lines = element.text(separator=_NEWLINE, strip=True, skip_empty=True)
        count = lines.count(_NEWLINE) + 1
        return count > 3 and len(lines) < 30 * count and count <= 1.1 * len(element.css("li > a"))
    return False


def _is_unseen(looks: str) -> bool:
    worth_a_search = "none" in looks or "hidden" in looks or "only" in looks or "reader" in looks
    return worth_a_search and bool(_UNSEEN.search(looks))


def _label(element: LexborNode) -> str:
    # Digits are dropped later, and the first level of heading must stay apart from the others.
    label = " tagheadline" if (tag := element.tag) == "h1" else f" tag{tag}"
    for name, value in element.attributes.items():
        if name in _NAMING:
            label += f" {value}"
        elif name == "hidden" or (name == "style" and value and _is_unseen(value)):
            label += " unseen"
    return label
