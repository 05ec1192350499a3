"""What the readers give: a record for each text, and a reject with its reason for each one that is dropped."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple, Self

from registra.errors import RegistraError


class UnreadableInput(RegistraError):
    """A file that cannot be read at all. Nothing of it should be kept, so that a later run tries it again."""


class Reason(StrEnum):
    description: str

    def __new__(cls, value: str, description: str = "") -> Self:
        reason = str.__new__(cls, value)
        reason._value_ = value
        reason.description = description
        return reason

    NO_TEXT = "no_text", "The text is empty, or the page has no main text."
    MISSING_COLUMN = "missing_column", "The row has no text or HTML column, or lacks one that the settings name."
    MALFORMED = "malformed", "The line is not a JSON object, or the row does not fit its header."
    BAD_ENCODING = "bad_encoding", "The bytes are not valid in the file's encoding."
    DAMAGED = "damaged", "The bytes cannot be decompressed, or are not the record that their header announces."
    TRUNCATED = "truncated", "The file ends inside this record."
    TOO_LARGE = "too_large", "The record, or what it decompresses to, is past the size limit."
    TOO_DEEP = "too_deep", "The page or the JSON value is nested past the limit."
    HTTP_STATUS = "http_status", "The archived response has a status other than 200."
    NOT_HTML = "not_html", "The archived response is not a web page."
    EXTRACTION_FAILED = "extraction_failed", "The main text could not be extracted from the page."
    DELETED = "deleted", "The author or a moderator removed the comment."
    BOT = "bot", "A bot wrote the comment."
    COMMUNITY = "community", "The comment is not from one of `reddit.subreddits`."
    LANGUAGE = "language", "The text is not in one of `language.keep`."


@dataclass(frozen=True, slots=True)
class Record:
    """Holds either text or HTML. Every string is valid Unicode, and every time is in UTC."""

    position: int
    """The 1-based line or row in a table; the byte offset in an archive."""
    text: str | None = None
    html: bytes | None = None
    charset: str | None = None
    url: str | None = None
    title: str | None = None
    source_id: str | None = None
    """The user's own id, unique within its data set at best."""
    platform_id: str | None = None
    """Unique everywhere, such as `reddit:t1_abc`."""
    author: str | None = None
    thread_id: str | None = None
    community: str | None = None
    created_at: datetime | None = None
    fetched_at: datetime | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    given_url: str | None = field(default=None, repr=False, compare=False)
    """The address before its names became pseudonyms. It is compared with what is forgotten, and never stored."""


@dataclass(frozen=True, slots=True)
class Reject:
    position: int
    reason: Reason
    detail: str
    source_id: str | None = None
    url: str | None = None
    author: str | None = None
    thread_id: str | None = None
    given_url: str | None = field(default=None, repr=False, compare=False)


class Frame(NamedTuple):
    """A record that has been cut out of its file but not yet parsed: raw bytes, or a table's cells by column."""

    position: int
    content: bytes | dict[str, Any]


class BadRecord(Exception):
    """Raised where the cause is known, and turned into a reject where the position is."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason

    def at(self, position: int, url: str | None = None) -> Reject:
        return Reject(position, self.reason, valid_unicode(str(self)), url=url)


def too_large(limit: int) -> BadRecord:
    return BadRecord(Reason.TOO_LARGE, f"larger than {limit:,} bytes, the limit in ingest.max_record_bytes")


def bad_encoding(encoding: str) -> BadRecord:
    remedy = "save the file as UTF-8 or, for documents, name its encoding, as in --set ingest.encoding=cp1252"
    return BadRecord(Reason.BAD_ENCODING, f"the text is not valid {encoding.upper()}: {remedy}")


def valid_unicode(text: str) -> str:
    """The text with U+FFFD in place of each half of a surrogate pair, which Arrow refuses."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
