"""The hashes by which a lake remembers what to keep out. Lakes store them, so the recipes never change."""

import re
from urllib.parse import unquote

from registra.text.digest import digest
from registra.text.urls import canonical_url, domain_of

# A post has many addresses, and a dump stores none of them. What they share is its id.
_TWEET = re.compile(r"(?:[\w-]+\.)*(?:twitter|x)\.com/(?:[^/]+|i/web)/status(?:es)?/(\d+)")
_REDDIT_POST = re.compile(
    r"(?:(?:[\w-]+\.)*reddit\.com/(?:\w+/[^/]+/)?comments|redd\.it)/([a-z0-9]+)(?:/[^/?#]*/([a-z0-9]+))?"
)
# A shorter number could be anyone's own id.
_TWEET_ID = re.compile(r"\d{15,20}")


def url_digest(url: str) -> str:
    """The same with either scheme, and with or without `www.` or a last slash: forgetting errs towards more."""
    place, _, query = canonical_url(_whole(url)).partition("://")[2].removeprefix("www.").partition("?")
    return digest("url", place.rstrip("/"), query)


def anchored_digest(url: str) -> str:
    """Unlike `url_digest`, it tells the posts of one thread apart by their anchors."""
    return digest("anchor", url_digest(url), unquote(url.strip().partition("#")[2]).casefold())


def domain_digest(host: str) -> str:
    return digest("domain", host)


def author_digest(author: str) -> str:
    return digest("author", author.casefold())


def ascii_host(url: str) -> str | None:
    return domain_of(canonical_url(url))


def page_digests(url: str) -> set[str]:
    """The entries that keep out one page or post, and no other. With an anchor: that part, and the page that has it."""
    page, _, anchor = url.strip().partition("#")
    own = {anchored_digest(url), anchored_digest(page)} if anchor else {url_digest(url)}
    return own | _post_digests(url)


def _post_digests(url: str) -> set[str]:
    digests, place = set(), url.strip().partition("://")[2].lower()
    if tweet := _TWEET.match(place):
        digests.add(digest("post", tweet[1]))
    if post := _REDDIT_POST.match(place):
        digests.add(digest("post", f"t3_{post[1]}", post[2] or post[1]))
    return digests


def forget_digests(
    url: str | None,
    author: str | None = None,
    source_id: str | None = None,
    thread_id: str | None = None,
    given_url: str | None = None,
) -> set[str]:
    """Every entry of `forgotten` that would cover a text: its author, its post, its URL, its domain and those above.

    `given_url` is the address before the names in it became pseudonyms."""
    digests = {author_digest(author)} if author else set()
    if source_id and thread_id and thread_id.startswith("t3_"):
        digests.add(digest("post", thread_id, source_id.removeprefix("t1_").removeprefix("t3_")))
    if source_id and _TWEET_ID.fullmatch(source_id):
        digests.add(digest("post", source_id))
    for address in map(_whole, filter(None, {url, given_url})):
        labels = (ascii_host(address) or "").split(".")
        digests |= {url_digest(address), anchored_digest(address), *_post_digests(address)}
        digests |= {domain_digest(".".join(labels[at:])) for at in range(len(labels))}
    return digests


def _whole(url: str) -> str:
    return url if "://" in url else f"http://{url}"
