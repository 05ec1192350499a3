"""Settings for reading inputs."""

from dataclasses import dataclass, field

from pydantic import Field, field_validator

from registra.section import Section, Words
from registra.sources.formats import FORMATS

MAX_RECORD_BYTES = 32 << 20


class IngestOptions(Section):
    """How files become documents."""

    dataset: str | None = None
    """The name that the documents get. By default, each file's name."""
    stable_ids: bool | None = None
    """Whether a row replaces an earlier one with its id, whatever their texts. Unset: only if `dataset` is given."""
    format: str | None = None
    """Read every file as this format, whatever its name says."""
    text_column: str | None = None
    """The column that holds the text. By default text, body, content, or another of the usual names."""
    html_column: str | None = None
    """The column that holds a page's HTML, for rows without text. By default html or raw_html."""
    id_column: str | None = None
    """The column that holds your own id. By default id, doc_id or document_id."""
    url_column: str | None = None
    """The column that holds the page's address. By default url or uri."""
    author_column: str | None = None
    """The column that holds the author. By default author, user, username or speaker."""
    encoding: str = "utf-8"
    """The encoding of tables and text files that have no byte-order mark, such as cp1252."""
    day_first: bool | None = None
    """Whether 01/02/2024 is in February. While this is unset, such a date is kept in `metadata` as it was written."""
    pseudonyms: bool = True
    """Store authors, and the names that they mention, as keyed pseudonyms."""
    max_record_bytes: int = Field(MAX_RECORD_BYTES, ge=1024, le=1 << 30)
    """A longer line, row, page or text file, once decompressed, is rejected."""

    @field_validator("format")
    @classmethod
    def _known_format(cls, name: str | None) -> str | None:
        if name not in (None, *FORMATS):
            raise ValueError(f"choose from {', '.join(FORMATS)}")
        return name

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except LookupError:
            raise ValueError("not an encoding; try utf-8, cp1252 or utf-16") from None
        return name


class RedditOptions(Section):
    """Which comments of Reddit dumps and ConvoKit corpora are kept."""

    subreddits: Words = ()
    """Keep only these, in any letter case. Empty keeps all."""
    reject_bots: bool = True
    """Reject comments whose author's name or signature says that it is a bot."""
    bots: Words = ()
    """More accounts to treat as bots."""
    not_bots: Words = ()
    """Accounts that are people, whatever their name suggests."""


@dataclass(frozen=True)
class ReadOptions:
    """All that an executor needs to read a file."""

    ingest: IngestOptions = field(default_factory=IngestOptions)
    reddit: RedditOptions = field(default_factory=RedditOptions)
    key: bytes | None = field(default=None, repr=False)
    bare: bool = False
    """Whether a table's rows become `BareRow`s."""
