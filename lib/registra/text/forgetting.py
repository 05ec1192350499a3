"""The hashes by which a lake remembers what to keep out. Lakes store them, so the recipes never change."""

from typing import Protocol

from registra.text.digest import digest
from registra.text.urls import canonical_url, domain_of


class Subject(Protocol):
    """What a record and a reject say of where a text is from."""

    @property
    def url(self) -> str | None: ...
    @property
    def given_url(self) -> str | None: ...
    @property
    def author(self) -> str | None: ...


def url_digest(url: str) -> str:
    """The same with either scheme, and with or without `www.` or a last slash: forgetting errs towards more."""
    place, _, query = canonical_url(url).partition("://")[2].removeprefix("www.").partition("?")
    return digest("url", place.rstrip("/"), query)


def domain_digest(host: str) -> str:
    return digest("domain", host)


def author_digest(author: str) -> str:
    return digest("author", author.casefold())


def ascii_host(url: str) -> str | None:
    return domain_of(canonical_url(url))


def forget_digests(url: str | None, author: str | None) -> set[str]:
    """Every entry of `forgotten` that would cover a text: its author, its URL, its domain and those above it."""
    digests = {author_digest(author)} if author else set()
    if url:
        url = url if "://" in url else f"http://{url}"
        labels = (ascii_host(url) or "").split(".")
        digests |= {url_digest(url), *(domain_digest(".".join(labels[at:])) for at in range(len(labels)))}
    return digests


def digests_of(subject: Subject) -> set[str]:
    """Every entry of `forgotten` that would cover a record as it is read."""
    return forget_digests(subject.url, subject.author) | forget_digests(subject.given_url, None)
