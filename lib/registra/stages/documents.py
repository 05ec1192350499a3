"""From the records of an input to rows of `documents` and `rejects`. Plain Python, run on the executors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from registra.errors import RegistraError
from registra.extraction.options import ExtractionOptions
from registra.extraction.page import Page, PageRefused, extract
from registra.sources.documents import KeyNeeded
from registra.sources.options import ReadOptions
from registra.sources.records import Reason, Record, Reject, UnreadableInput
from registra.sources.splits import Split, read_split
from registra.stages.identity.entries import PAGE, POST, ROW
from registra.text.digest import digest
from registra.text.forgetting import forget_digests
from registra.text.language import identify_languages
from registra.text.minhash import NEAR_COPY_WORDS, signature, words_of
from registra.text.options import LanguageOptions
from registra.text.urls import canonical_url, domain_of

# What became of a record, beside being a document.
REJECTED, FORGOTTEN, UNREADABLE = "rejects", "forgotten", "unreadable"
# In JSON any row may be the first to name a person. Its file is then read again, with the pseudonym key.
KEY_NEEDED = "key needed"


def page_of(record: Record, options: ExtractionOptions) -> Page | Reject:
    page = Page("", record.text or "", "")
    if record.html is not None:
        try:
            page = extract(record.html, charset=record.charset, options=options)
        except PageRefused as refusal:
            return Reject(record.position, Reason(refusal.reason), refusal.detail)
        except RegistraError:  # A missing model, say: no fault of this page.
            raise
        except Exception as error:
            return Reject(record.position, Reason.EXTRACTION_FAILED, repr(error)[:500])
    if not page.text.strip() and not page.comments.strip():
        return Reject(record.position, Reason.NO_TEXT, "there is no main text")
    return Page(record.title or page.title, page.text, page.comments)


@dataclass(frozen=True)
class Parsing:
    read: ReadOptions
    extraction: ExtractionOptions
    language: LanguageOptions
    forgotten: frozenset[str]
    page_of: Callable[[Record, ExtractionOptions], Page | Reject] = page_of
    """After a crash, one that extracts in a process of its own."""


def outcomes(split: Split, dataset: str, parsing: Parsing) -> Iterator[dict[str, Any]]:
    """One row for each record. Those that are not documents have an `outcome`."""
    source = {"source": split.input.uri}
    try:
        for record in read_split(split, parsing.read):
            yield source | _outcome(record, dataset, parsing, archived=split.input.format == "warc")
    except KeyNeeded:
        yield source | {"outcome": KEY_NEEDED}
    except UnreadableInput as error:
        yield source | {"outcome": UNREADABLE, "detail": str(error)}


def page_key(url: str) -> str:
    return digest("url", canonical_url(url), "")


def _outcome(record: Record | Reject, dataset: str, parsing: Parsing, archived: bool) -> dict[str, Any]:
    origin = (record.url, record.author, record.source_id, record.thread_id, record.given_url)
    if parsing.forgotten and not parsing.forgotten.isdisjoint(forget_digests(*origin)):
        return {"outcome": FORGOTTEN, "position": record.position}
    if isinstance(record, Reject):
        return _reject(record, "read", record)
    page = parsing.page_of(record, parsing.extraction)
    if isinstance(page, Reject):
        return _reject(page, "extract", record)
    text = page.text or page.comments
    language = identify_languages([text], parsing.language)[0]
    if parsing.language.keep and language not in parsing.language.keep:
        detail = f"the language is {language or 'unknown'}"
        return _reject(Reject(record.position, Reason.LANGUAGE, detail), "language", record)
    (kind, key), words = _key(record, dataset, page, archived), words_of(page.text)
    # Under a short stub, the comments are what tells two pages apart.
    signed = words if len(words) >= NEAR_COPY_WORDS else words + words_of(page.comments)
    return {
        "doc_id": key if kind == ROW else digest(key, page.title, page.text, page.comments),
        "key": key,
        "kind": kind,
        "dataset": dataset,
        "position": record.position,
        "source_id": record.source_id,
        "url": record.url,
        "domain": record.url and domain_of(record.url),
        "title": page.title or None,
        "text": page.text,
        "comments": page.comments or None,
        "language": language,
        "word_count": len(words),
        "author": record.author,
        "thread_id": record.thread_id,
        "community": record.community,
        "created_at": record.created_at,
        "fetched_at": record.fetched_at,
        "metadata": record.metadata,
        "minhash": signature(signed, record.author),
    }


def _key(record: Record, dataset: str, page: Page, archived: bool) -> tuple[str, str]:
    """The kind, and the key. A row starts with a key of its own, and may be given that of an earlier version."""
    if record.platform_id and not record.platform_id.startswith("file:"):
        return POST, digest("platform", record.platform_id)
    # The rows of a table can share an address, as the reviews of one product do, so only a download is a page.
    is_download = archived or (record.html and record.fetched_at and not record.source_id and not record.author)
    if is_download and record.url and domain_of(record.url):
        return PAGE, page_key(record.url)
    names = (record.platform_id, record.source_id, record.url, record.author, record.thread_id, record.community)
    context = (*names, record.created_at, record.fetched_at, sorted(record.metadata.items()))
    return ROW, digest("row", dataset, page.title, page.text, page.comments, *map(str, context))


def _reject(reject: Reject, stage: str, record: Record | Reject) -> dict[str, Any]:
    cause = {"stage": stage, "reason": reject.reason.value, "detail": reject.detail}
    return {"outcome": REJECTED, "position": reject.position, "url": record.url, "author": record.author, **cause}
