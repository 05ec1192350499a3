"""Comments and submissions from Pushshift and Arctic Shift dumps and from ConvoKit's subreddit corpora."""

import re
from collections.abc import Mapping
from typing import Any

from registra.sources.cells import cell_text, prose
from registra.sources.dates import parse_time
from registra.sources.mentions import replace_mentions
from registra.sources.options import RedditOptions
from registra.sources.pseudonyms import Pseudonyms
from registra.sources.records import BadRecord, Reason, Record, Reject

_GONE = re.compile(r"\s*\\?\[\s*(?:deleted|removed)(?: by (?:user|reddit|moderators?))?\s*\\?\]\s*", re.IGNORECASE)
_ESCAPES = {"&gt;": ">", "&lt;": "<", "&amp;": "&", "&amp;#x200B;": "", "&#x200B;": ""}
_ESCAPE = re.compile("|".join(sorted(_ESCAPES, key=len, reverse=True)))
_NAME_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PEOPLE = ("abbot", "cabot", "chabot", "jabot", "ribot", "robot", "sabot", "talbot", "turbot", "barbot", "thibot")
_KNOWN_BOTS = ("automoderator", "autotldr", "totesmessenger", "savevideo", "tweetposter")
_SIGNATURE = re.compile(r"I am a bot, and this action was performed automatically|\^\(?I(?:'m| \^*am) \^*a \^*bot\b")
# Other fields, such as permalinks, flair and crossposts, can hold user names.
_KEPT_FIELDS = ("score", "controversiality", "num_comments", "over_18", "stickied", "distinguished")


def as_pushshift(cells: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """The row with Pushshift's field names; None if it is not from Reddit."""
    has_text = "body" in cells or "selftext" in cells
    if has_text and "subreddit" in cells and ("created_utc" in cells or "link_id" in cells):
        return cells
    meta = cells.get("meta")
    if not (isinstance(meta, dict) and "subreddit" in meta and "text" in cells):
        return None
    thread = _bare(cells.get("conversation_id") or cells.get("root"))
    parent = _bare(cells.get("reply_to") or cells.get("reply-to"))
    return {
        **meta,
        "id": cells.get("id"),
        "author": cells.get("speaker") or cells.get("user"),
        "selftext" if thread == _bare(cells.get("id")) else "body": cells["text"],
        "link_id": thread,
        "parent_id": parent and f"{'t3' if parent == thread else 't1'}_{parent}",
        "created_utc": cells.get("timestamp"),
    }


def text_field(post: Mapping[str, Any], body: str = "body", selftext: str = "selftext") -> str:
    """The field that has the text. A table of both comments and submissions has both, and leaves one blank."""
    if selftext not in post:
        return body
    comment = cell_text(post.get(body))
    if cell_text(post[selftext]):
        return selftext if comment in (None, "NA", "nan") else body
    return body if comment or (post.get(body) is not None and not cell_text(post.get("title"))) else selftext


def account(author: str | None) -> str | None:
    """None for an account that was deleted."""
    return None if author is None or _GONE.fullmatch(author) else author.strip()


def own_page(community: str, pseudonyms: Pseudonyms) -> str:
    """A user's own page is a subreddit that has their name."""
    return f"u_{pseudonyms.of(community[2:])}" if community.startswith("u_") else community


def looks_like_bot(name: str) -> bool:
    """RemindMeBot, haiku_bot and sneakpeekbot do; Abbot and botanist do not."""
    if "bot" not in name.lower():
        return name.lower() in _KNOWN_BOTS or name.endswith("-ModTeam")
    parts = [part.lower() for part in _NAME_PARTS.findall(name)]
    whole = "".join(parts)
    if whole.endswith(("notabot", "nobot", "notbot")):
        return False
    return "bot" in parts or (whole.endswith("bot") and not whole.endswith(_PEOPLE))


class RedditParser:
    def __init__(self, options: RedditOptions) -> None:
        self._reject_bots = options.reject_bots
        self._subreddits, self._bots, self._people = (
            {name.strip("/").rpartition("/")[2].lower() for name in names}
            for names in (options.subreddits, options.bots, options.not_bots)
        )

    def parse(
        self, position: int, post: Mapping[str, Any], pseudonyms: Pseudonyms | None, text_column: str | None = None
    ) -> Record | Reject:
        """`text_column` is the field that the user named in place of the body."""
        own_id = _bare(post.get("id") or post.get("name"))
        name = account(cell_text(post.get("author")))
        author = pseudonyms.of(name) if name and pseudonyms else name
        community = cell_text(post["subreddit"]) or ""
        field = text_field(post)
        is_comment = field == "body"
        try:
            text = self.accepted_text(prose(post[text_column or field]), name, community, is_comment)
        except BadRecord as error:
            return Reject(position, error.reason, str(error), own_id, author=author)
        title = None if is_comment else unescape(cell_text(post.get("title")) or "") or None
        if pseudonyms:
            listed = (name.lower(),) if name else ()
            text = replace_mentions(text, pseudonyms.of, listed, on_reddit=True)
            title = title and replace_mentions(title, pseudonyms.of, listed, on_reddit=True)
            community = own_page(community, pseudonyms)
        thread = _bare(post.get("link_id")) if is_comment else own_id
        metadata = {name: value for name in _KEPT_FIELDS if name in post and (value := cell_text(post[name]))}
        metadata["kind"] = "comment" if is_comment else "submission"
        if parent := cell_text(post.get("parent_id")):
            metadata["parent_id"] = parent
        return Record(
            position,
            text=text,
            title=title,
            source_id=own_id,
            platform_id=own_id and f"reddit:{'t1' if is_comment else 't3'}_{own_id}",
            author=author,
            thread_id=thread and f"t3_{thread}",
            community=community or None,
            created_at=parse_time(cell_text(post.get("created_utc"))),
            fetched_at=parse_time(cell_text(post.get("retrieved_on") or post.get("retrieved_utc"))),
            metadata=metadata,
        )

    def accepted_text(self, written: str | None, author: str | None, community: str, is_comment: bool) -> str:
        """The text without Reddit's escapes. Raises BadRecord, which names no user, for one that is not kept."""
        if self._subreddits and community.lower().removeprefix("r/") not in self._subreddits:
            raise BadRecord(Reason.COMMUNITY, "not in reddit.subreddits")
        text = unescape(written or "")
        if not text or text.isspace():
            raise BadRecord(Reason.NO_TEXT, "an empty comment" if is_comment else "a submission with only a title")
        if _GONE.fullmatch(text):
            raise BadRecord(Reason.DELETED, text.strip())
        self._refuse_bot(author or "", text)
        return text

    def _refuse_bot(self, author: str, text: str) -> None:
        if not self._reject_bots or author.lower() in self._people:
            return
        if author.lower() in self._bots:
            raise BadRecord(Reason.BOT, "the author is in reddit.bots")
        if looks_like_bot(author):
            raise BadRecord(Reason.BOT, "the author's name is a bot's: list people in reddit.not_bots")
        # A person may quote a bot.
        if "bot" in text and any(_SIGNATURE.search(line) for line in text.splitlines() if not line.startswith(">")):
            raise BadRecord(Reason.BOT, "the text is signed by a bot: list people in reddit.not_bots")


def _bare(identifier: Any) -> str | None:
    text = cell_text(identifier)
    return text and text.strip().removeprefix("t1_").removeprefix("t3_")


def unescape(text: str) -> str:
    """Reddit escapes only these, and some dumps have undone it already."""
    return _ESCAPE.sub(lambda escape: _ESCAPES[escape[0]], text) if "&" in text else text
