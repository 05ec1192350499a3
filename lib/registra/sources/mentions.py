"""Finds the user names that a text mentions, and tells them from code, units, paths and the words that follow."""

import re
from collections.abc import Callable, Collection

# Chinese, Japanese, Thai, Lao, Tibetan, Burmese and Khmer put no space after a name, nor Korean before a particle.
_UNSPACED = r"\u0e00-\u109f\u1780-\u17ff\u3005\u3040-\u9fff\uac00-\ud7af\uff66-\uff9f"
_LETTER = rf"[^\W{_UNSPACED}]"
# Markdown escapes the underscores of a name.
_HANDLE = rf"(?:{_LETTER}|[\u0300-\u036f]|\\_|-(?={_LETTER})|\.(?=[a-z0-9]))++"
_REDDITOR = r"(?:[A-Za-z0-9-]|\\?_){3,}+"
_SITE = r"(?<![\w.-])(?:(?:www|mobile|old|new|np|m)\.)?"

# Each kind of mention is what leads up to the name, and then the name as the only group.
_KINDS = (
    r"```.*?(?:```|\Z)|~~~\w*\n.*?(?:~~~|\Z)|(?<!\w)`[^`\n]*+`",
    r"<(?:code|pre|script|style)\b.*?(?:</(?:code|pre|script|style)>|\Z)",
    rf"(?:(?i:{_SITE}reddit\.com)/u(?:ser)?/|\]\(/user/|\br/u\\?_|(?<=\.[a-z]{{3}})/u/)(?P<reddit_link>{_REDDITOR})",
    rf"(?i:{_SITE}(?:twitter\.com|x\.com|instagram\.com|bsky\.app/profile))/(?!did:)@?(?P<profile>{_HANDLE})",
    rf"https?://(?!unpkg\.com|esm\.sh|registry\.)[\w.:-]++/@(?P<home>{_HANDLE})",
    r"(?P<account_id>did:plc:[a-z0-9]++)",  # Bluesky
    r"<@!?(?P<chat_id>[A-Z0-9]{2,}+(?:\|[^<>\n]{1,80})?)(?=>)",  # Discord and Slack
    rf"@<span>(?P<card>{_HANDLE})",  # Mastodon
    rf"(?<![A-Za-z0-9À-ɏ/.~-])/?[uU]\\?/(?P<redditor>{_REDDITOR})",
    rf"(?<!{_LETTER})(?<![@=])[@＠](?:(?P<handle>{_HANDLE})|(?P<unspaced>[{_UNSPACED}]\w{{0,29}}))",
)
_MENTION = re.compile("|".join(_KINDS), re.DOTALL)
_MARKS = re.compile(r"[uU]\\?/|/u[s_\\]|(?:[xX]|[tT]witter|gram)\.com/|bsky\.app/")

_SITE_PAGES = {"i", "p", "reel", "home", "search", "hashtag", "explore", "intent", "share", "settings", "login"}
_UNITS = {"min", "sec", "sek", "mol", "mmol", "mcg", "day", "hour", "week", "dose", "gal", "tag", "std", "dag", "uur"}
# After an @, these are annotations, decorators and at-rules, or the @ stands for the word "at".
_NO_HANDLES = frozenset(
    """
    abstractmethod app apply async author autowired bean before builder cache cached_property charset classmethod click
    column component configuration container contextmanager controller data dataclass deprecated echo end entity
    escaping extend font-face functools getter ignore implementation import include inject injectable input interface
    keyframes layer login_required lru_cache media mixin mock namespace njit nonnull notnull nullable objc output
    overload override page param property published pytest repository return returns see service setter since state
    staticmethod supports suppresswarnings table tailwind test throws total_ordering transactional type value wraps
    all channel dinner everyone here home least lunch midnight night noon office once school the work
    """.split()  # noqa: SIM905
)
_ANNOTATION = re.compile(r"Json[A-Z].*|[A-Z]\w*(?:Mapping|Controller|Constructor|Param|Variable|Interface|Each|Test)")
_AMOUNT = re.compile(r"\d[\d.-]*(?:[^\W\d_]{0,4}|h\d\d|x\d+)")
_CODE_AFTER = re.compile(
    r"\((?!@)|/\w|[ \t]{0,9}[{=](?![()DP])"  # a call, a package, a block or an assignment, but no smiley
    r"|(?:\s{1,40}@[^\n]{1,200}+){0,9}[ \r]?\n\s{0,40}(?:async|def|class|public|private|export) "  # what it decorates
)
_PATH_AFTER = re.compile(r"/(?!u/|(?:comments|submitted|posts|m)\b)\w|\.[a-z]{1,4}\b")
_INDENTED = re.compile(r"(?: {4}|\t)\s*+(?![*+-] |\d+\. )")


def replace_mentions(
    text: str, replace: Callable[[str], str], listed: Collection[str] = (), on_reddit: bool = False
) -> str:
    """The text with `replace(name)` for each name that it mentions.

    `listed` has the names that the row's own fields give, in lower case."""
    if not ("@" in text or "＠" in text or "did:" in text or ("/" in text and _MARKS.search(text))):
        return text

    def rewrite(found: re.Match[str]) -> str:
        kind = found.lastgroup
        if kind is None or not (name := _name(kind, found, listed, on_reddit)):
            return found[0]
        lead, rest = text[found.start() : found.start(kind)], found[kind][len(name) :]
        return lead + replace(name.replace("\\", "").partition("|")[0]) + rest

    return _MENTION.sub(rewrite, text)


def _name(kind: str, found: re.Match[str], listed: Collection[str], on_reddit: bool) -> str | None:
    """The name with which the match's group starts; None if this is no mention."""
    name = found[kind]
    if kind == "profile":
        return None if name.lower() in _SITE_PAGES else name
    if kind == "redditor":
        return name if _is_redditor(name, found) else None
    if kind not in ("handle", "unspaced"):
        return name
    # Only the row can tell where a name ends if words follow without a space.
    ends = (end for end in range(min(len(name), 64), 0, -1) if kind == "unspaced" or name[end : end + 1] in ".-")
    if known := next((name[:end] for end in ends if name[:end].replace("\\", "").lower() in listed), None):
        return known
    # On Reddit an @ calls nobody, so a capitalised word inside a line is more likely an annotation.
    if on_reddit and name.isalpha() and name[0].isupper() and found.string[found.start() - 1 : found.start()] == " ":
        return None
    after = found.string[found.end() : found.end() + 1]
    if kind == "unspaced":
        return name if after in (":", "：") or (after == " " and len(name) <= 3) else None
    return name if _is_handle(name, found) else None


def _is_redditor(name: str, found: re.Match[str]) -> bool:
    text, start = found.string, found.start()
    follows_number = text[max(0, start - 2) : start].rstrip()[-1:].isdigit()
    is_capital = found[0].lstrip("/").startswith("U")
    if name.lower() in _UNITS and (follows_number or is_capital):
        return False
    # A phone writes a capital at the start of a sentence. Elsewhere `U/` is a unit, as in U/min.
    if is_capital and name.isalpha() and text[max(0, start - 2) : start].strip(" \n.!?"):
        return False
    return not _PATH_AFTER.match(text, found.end()) and not _is_indented(found)


def _is_handle(name: str, found: re.Match[str]) -> bool:
    before = found.string[max(0, found.start() - 2) : found.start()]
    in_path = before.endswith("/") and name.islower() and found.string.startswith(("/", "."), found.end())
    in_address = "." in name and before[-1:].isalpha()  # an e-mail address that starts in an unspaced script
    is_word = name.partition(".")[0].lower() in _NO_HANDLES or bool(_AMOUNT.fullmatch(name))
    is_code = _ANNOTATION.fullmatch(name) or _CODE_AFTER.match(found.string, found.end()) or _is_indented(found)
    return not (in_path or in_address or is_word or is_code)


def _is_indented(found: re.Match[str]) -> bool:
    """In Markdown, such a line is code unless it is an item of a list."""
    newline = found.string.rfind("\n", max(0, found.start() - 200), found.start())
    return newline >= 0 and bool(_INDENTED.match(found.string[newline + 1 : found.start() + 1]))
