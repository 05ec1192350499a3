"""Settings for search, crawl and refresh."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from registra.section import Section

Paths = Annotated[tuple[str, ...], BeforeValidator(lambda given: (given,) if isinstance(given, str) else given or ())]

DICTIONARIES = (
    "wiktionary.org",
    "larousse.fr",
    "cnrtl.fr",
    "lerobert.com",
    "reverso.net",
    "linguee.fr",
    "wordreference.com",
    "lalanguefrancaise.com",
    "dictionnairedelazone.fr",
    "languefrancaise.net",
    "littre.org",
    "dictionnaire-academie.fr",
    "le-dictionnaire.com",
    "expressio.fr",
    "synonymo.fr",
    "glosbe.com",
    "bab.la",
    "pons.com",
    "collinsdictionary.com",
    "thefreedictionary.com",
    "urbandictionary.com",
)


class SearchOptions(Section):
    provider: Literal["searxng", "brave"] = "searxng"
    """Brave reads its key from the environment variable BRAVE_API_KEY."""
    endpoint: str | None = Field(None, pattern=r"^https?://[^@?#\s]+$")
    """The provider's address, without credentials. SearXNG needs one; Brave's is known."""
    language: str = Field("fr", pattern=r"^[a-z]{2,3}(-[A-Za-z]{2,4})?$")
    """The language to ask the provider for."""
    queries: int = Field(100, ge=1)
    """Queries for each register. Raising it adds queries and keeps the earlier ones."""
    max_hits: int = Field(50, ge=1, le=200)
    """Hits kept for each query."""
    max_requests: int = Field(1000, ge=0)
    """The most requests that one run sends, retries included. The next run carries on."""
    delay: float = Field(1.0, ge=0, le=3600)
    """Seconds between two requests."""
    excluded_domains: tuple[str, ...] = DICTIONARIES
    """Sites left out, with their subdomains: in a dictionary, a word is not in use."""

    PAPER = {"queries": 6000, "max_requests": 36_000}  # noqa: RUF012


class CrawlOptions(Section):
    contact: str | None = Field(None, pattern=r"^[!-'*-~]+$")
    """A URL or an e-mail address for site owners, sent in the user agent."""
    delay: float = Field(1.0, ge=0, le=3600)
    """Seconds between a host's answer and the next request to it. A longer Crawl-delay wins."""
    hosts_at_once: int = Field(400, ge=1)
    """Hosts that one Spark task works on side by side, with one request at a time each."""
    timeout: float = Field(30.0, gt=0, le=3600)
    """Seconds for one request, from name lookup to the last byte."""
    max_bytes: int = Field(5_000_000, gt=0)
    """A page that is larger, after decompression, ends as `too_large`."""
    max_redirects: int = Field(5, ge=0, le=20)
    """Redirects followed from one URL."""
    retries: int = Field(2, ge=0, le=10)
    """Further attempts after a timeout, a broken connection, a 429 or a 5xx."""
    backoff: float = Field(2.0, ge=0, le=3600)
    """Seconds before the first retry, doubled for each further one. A longer Retry-After wins."""
    max_wait: float = Field(120.0, ge=0)
    """A host that asks for a longer pause, in seconds, is left for a later run."""
    max_hours: float = Field(6.0, gt=0, le=24)
    """After this long the remaining URLs are left for the next run. It is also the life of a robots.txt."""
    revisit_days: float = Field(30.0, ge=0, le=36_500)
    """A page is asked for again, conditionally, once its last visit is this old. 0 revisits every page."""
    allow_private_hosts: bool = False
    """Also fetch from private, loopback and link-local addresses."""


class DriftOptions(Section):
    """How far new input may differ from earlier input before a refresh fails. 1 turns a check off."""

    reject_rate: float = Field(0.2, ge=0, le=1)
    """The most that the share of rejected records may rise."""
    language_mix: float = Field(0.3, ge=0, le=1)
    """The most that the languages may shift, as the share of documents that would have to change language."""
    label_mix: float = Field(0.3, ge=0, le=1)
    """The same, for the main labels of each task."""
    min_rows: int = Field(200, ge=1)
    """With fewer new or earlier rows than this, a difference is left to chance and fails nothing."""


class RefreshOptions(Section):
    """The recipe that `refresh` follows. Each step does only what is new."""

    wiktionary: str | None = None
    """A Wiktionary dump to build the lake's lexicon from, whenever the file changes."""
    search: bool = False
    """Search with queries from the lexicon, and crawl the hits."""
    crawl: Paths = ()
    """URL lists, sitemap files, and URLs of sitemaps or pages."""
    inputs: Paths = ()
    """Files, folders, globs and URIs to ingest."""
    seed_file: str | None = None
    """Labelled texts to self-train the formality model from. Without one, nothing is trained."""
    retrain_growth: float = Field(0.25, ge=0)
    """Self-train again once `documents` has grown by this share, or when the seed or its settings change."""
    drift: DriftOptions = Field(default_factory=DriftOptions)
