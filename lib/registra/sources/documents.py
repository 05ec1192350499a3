"""From a table's row to a record."""

import logging
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from registra.sources.cells import cell_text, fold, listed, match_columns, prose
from registra.sources.dates import parse_time
from registra.sources.options import IngestOptions, ReadOptions
from registra.sources.people import People, author_of, name_of, names_in
from registra.sources.personal import Holds, classify, is_post
from registra.sources.pseudonyms import Pseudonyms
from registra.sources.records import BadRecord, Reason, Record, Reject, UnreadableInput
from registra.sources.reddit import RedditParser, account, as_pushshift, own_page, text_field, unescape

log = logging.getLogger(__name__)

COLUMNS = {
    "text": ("text", "body", "content", "selftext", "raw_content", "full_text", "comment", "message", "texte", "tekst"),
    "html": ("html", "raw_html"),
    "id": ("id", "doc_id", "document_id"),
    "url": ("url", "uri"),
    "title": ("title",),
    "author": ("author", "user", "username", "speaker", "screen_name"),
    "thread_id": ("thread_id", "conversation_id", "link_id", "root"),
    "community": ("community", "subreddit"),
    "created_at": ("created_at", "created_utc", "created", "published_at", "timestamp", "date"),
    "fetched_at": ("fetched_at", "crawled_at", "date_download", "retrieved_on"),
}
_ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?[Ee]\+\d\d")


class KeyNeeded(UnreadableInput):
    """The file names its authors, and no key was given."""


class _Origin(NamedTuple):
    """Where a row is from, which its record and its reject say alike."""

    source_id: str | None
    url: str | None
    author: str | None
    thread_id: str | None
    given_url: str | None = None


def document_columns(options: IngestOptions) -> dict[str, Sequence[str]]:
    chosen = {name: getattr(options, f"{name}_column", None) for name in COLUMNS}
    return {name: (header,) if (header := chosen[name]) else usual for name, usual in COLUMNS.items()}


def text_headers(header: Sequence[str], options: IngestOptions) -> list[str]:
    """The headers that hold text or HTML. A table without any has no documents."""
    found = match_columns(header, document_columns(options))
    return [found[name] for name in ("text", "html") if name in found]


def missing_column(name: str, present: str, options: IngestOptions) -> BadRecord:
    wanted = getattr(options, f"{name}_column") or "text, body, content or html"
    return BadRecord(Reason.MISSING_COLUMN, f"no column named {wanted} among {present}: set ingest.{name}_column")


class RowParser:
    def __init__(self, uri: str, options: ReadOptions) -> None:
        self._uri, self._options, self._key = uri, options.ingest, options.key
        self._reddit = RedditParser(options.reddit)
        columns = document_columns(options.ingest)
        self._match = lru_cache(64)(lambda header: match_columns(header, columns))
        self._named = [name for name in ("id", "url", "author") if getattr(options.ingest, f"{name}_column")]
        self._has_warned = False

    def parse(self, position: int, cells: Mapping[str, Any]) -> Record | Reject:
        if post := as_pushshift(cells):
            return self._dumped_post(position, post, cells)
        try:
            return self._row(position, cells)
        except RecursionError:
            raise BadRecord(Reason.TOO_DEEP, "a value is nested hundreds of levels deep") from None

    def _dumped_post(self, position: int, post: Mapping[str, Any], cells: Mapping[str, Any]) -> Record | Reject:
        if not (self._options.text_column or self._options.author_column):
            return self._reddit.parse(position, post, self._pseudonyms)
        found = self._match(tuple(cells))
        if "text" not in found:
            raise missing_column("text", listed(cells), self._options)
        if self._options.author_column and "author" in found:
            post = {**post, "author": cells[found["author"]]}
        text_column = found["text"] if self._options.text_column else None
        return self._reddit.parse(position, {**cells, **post}, self._pseudonyms, text_column)

    def _row(self, position: int, cells: Mapping[str, Any]) -> Record | Reject:
        found = self._match(tuple(cells))
        rest: dict[Any, Any] = dict(cells)
        on_reddit = "community" in found and fold(found["community"]) == "subreddit"
        text_header = self._text_header(cells, found, on_reddit)
        text, html = rest.pop(text_header, None), rest.pop(found.get("html"), None)
        author = name_of(cells[found["author"]]) if "author" in found else author_of(rest)
        author = account(author) if on_reddit else author
        people = self._people(rest, author, "author" in found, on_reddit)
        given = {name: (cell_text(rest[header]) or "").strip() for name, header in found.items() if header in rest}
        rest = {header: cell for header, cell in rest.items() if header not in found.values()}
        origin = self._origin(position, given, author, people)
        community, title = given.get("community", ""), given.get("title", "")
        try:
            self._require_columns(cells, found)
            text = prose(text)
            if on_reddit and (text or not html):
                text = self._reddit.accepted_text(text, author, community, fold(text_header or "") != "selftext")
                title = unescape(title)
            page = None if text else html if isinstance(html, bytes) else prose(html)
            if not text and not page:
                raise BadRecord(Reason.NO_TEXT, "the text is empty")
        except BadRecord as error:
            return Reject(position, error.reason, str(error), **origin._asdict())
        if people and self._pseudonyms:
            text, title, rest = text and people.in_text(text), people.in_text(title), people.in_cells(rest)
            page = people.in_text(page) if isinstance(page, str) else page
            community = own_page(community, self._pseudonyms) if on_reddit else people.in_text(community)
        metadata = {name: value.strip() for name, cell in rest.items() if (value := cell_text(cell))}
        return Record(
            position,
            text=text,
            html=page.encode() if isinstance(page, str) else page,
            charset="utf-8" if isinstance(page, str) else None,
            title=title or None,
            community=community or None,
            created_at=self._time(position, given.get("created_at"), found.get("created_at"), metadata),
            fetched_at=self._time(position, given.get("fetched_at"), found.get("fetched_at"), metadata),
            metadata=metadata,
            **origin._asdict(),
        )

    def _text_header(self, cells: Mapping[str, Any], found: Mapping[str, str], on_reddit: bool) -> str | None:
        selftext = on_reddit and next((header for header in cells if fold(header) == "selftext"), None)
        if selftext and "text" in found and not self._options.text_column:
            return text_field(cells, found["text"], selftext)
        return found.get("text")

    def _require_columns(self, cells: Mapping[str, Any], found: Mapping[str, str]) -> None:
        absent = [name for name in self._named if name not in found]
        if "text" not in found and "html" not in found:
            absent.insert(0, "text")
        if absent:
            raise missing_column(absent[0], listed(cells), self._options)

    def _people(self, cells: Mapping[str, Any], author: str | None, has_author: bool, on_reddit: bool) -> People | None:
        """None if names stay as they are: the row is not about people, or pseudonyms are switched off."""
        if not self._options.pseudonyms:
            return None
        names = names_in(cells)
        if (has_author or on_reddit or names or _has_people(tuple(cells))) and (pseudonyms := self._pseudonyms):
            return People(pseudonyms, cells, names, author, on_reddit)
        return None

    def _origin(self, position: int, given: Mapping[str, str], author: str | None, people: People | None) -> _Origin:
        own_id, url, thread = (given.get(name) or None for name in ("id", "url", "thread_id"))
        if own_id and _ROUNDED_ID.fullmatch(own_id):
            problem = (
                f"the id {own_id[:40]} has lost digits, as in a spreadsheet: export the column as text, or remove it"
            )
            raise UnreadableInput(f"cannot read {self._uri}, line {position}: {problem}")
        if not (people and self._pseudonyms):
            return _Origin(own_id, url, author, thread)
        if own_id and people.is_name(own_id) and (own_id == given.get("author") or "@" in own_id):
            own_id = self._pseudonyms.of(own_id)
        own_id, hidden_url, thread = (value and people.in_url(value) for value in (own_id, url, thread))
        return _Origin(own_id, hidden_url, author and self._pseudonyms.of(author), thread, url)

    @cached_property
    def _pseudonyms(self) -> Pseudonyms | None:
        if not self._options.pseudonyms:
            return None
        if self._key is None:
            raise KeyNeeded(f"{self._uri} names people, and was read without a key for their pseudonyms")
        return Pseudonyms(self._key)

    def _time(
        self, position: int, written: str | None, header: str | None, metadata: dict[str, str]
    ) -> datetime | None:
        moment = parse_time(written, self._options.day_first)
        if written and header and not moment:
            metadata[header] = written
            if not self._has_warned:
                self._has_warned = True
                problem = f"the date {written[:40]!r} is unclear and stays in metadata"
                remedy = "write dates like 2024-01-31, or set ingest.day_first"
                log.warning("%s, line %d: %s; %s", self._uri, position, problem, remedy)
        return moment


@lru_cache(64)
def _has_people(header: tuple[str, ...]) -> bool:
    """True also for a row whose personal cells are blank, so that all the rows of a table are treated alike."""
    return Holds.PERSON in classify(header, is_row=True).values() or is_post(header)
