"""The tables of what was asked of search providers and of web servers."""

from registra.lake.schema import BOOLEAN, DOUBLE, INT, LONG, RUN_ID, STRING, STRINGS, TIMESTAMP, Column, Table

SEARCHES = Table(
    "searches",
    "One row per answer of a search provider. A page of results that is here is never asked for again.",
    (
        Column("query", STRING, "The lexicon entries that were searched for."),
        Column("register", STRING, "The lexicon that they come from: `casual` or `formal`."),
        Column("provider", STRING, "`searxng` or `brave`."),
        Column("language", STRING, "The language that was asked for."),
        Column("page", INT, "The page of results, from 0."),
        Column("hits", INT, "The hits that were kept from it."),
        Column("more", BOOLEAN, "Whether the query needs another request."),
        Column("error", STRING, "Why the answer does not count."),
        Column("searched_at", TIMESTAMP, "When it was answered."),
        RUN_ID,
    ),
)

SEARCH_HITS = Table(
    "search_hits",
    "One row per query and page that it found.",
    (
        *SEARCHES.pick("query", "register", "provider", "language"),
        Column("rank", INT, "Its place among the query's kept hits, from 1."),
        Column("url", STRING, "The page; `requested_url` in `fetches`."),
        *SEARCHES.pick("searched_at", "run_id"),
    ),
)

FETCHES = Table(
    "fetches",
    "One row per attempt at a URL. A visit starts at `requested_url` and ends with the row that has no `next_url`.",
    (
        Column("fetch_id", STRING, "A random id; for a stored page, also that of its WARC record."),
        Column("url", STRING, "The URL of this attempt."),
        Column("host", STRING, "Its host, without `www.`: the unit of politeness."),
        Column("requested_url", STRING, "The URL that the visit began with."),
        Column("kind", STRING, "`page`, `robots` or `sitemap`."),
        Column("outcome", STRING, "How it ended, as a short code."),
        Column("detail", STRING, "The cause, in words."),
        Column("status", INT, "The HTTP status, if there was an answer."),
        Column("attempt", INT, "1, or more for a retry."),
        Column("next_url", STRING, "Where the visit goes on: a redirect's target, or the same URL for a retry."),
        Column("redirects", STRINGS, "The URLs of this visit that answered with a redirect, so far."),
        Column("content_type", STRING, "The media type of the answer."),
        Column("size", LONG, "The bytes of the body, after decompression."),
        Column("etag", STRING, "The ETag header, for the next visit."),
        Column("last_modified", STRING, "The Last-Modified header, for the next visit."),
        Column("robots_txt", STRING, "The text of a robots.txt."),
        Column("links", STRINGS, "The pages that a sitemap lists."),
        Column("sitemaps", STRINGS, "The sitemaps that a sitemap index lists."),
        Column("fetched_at", TIMESTAMP, "When the attempt ended."),
        Column("seconds", DOUBLE, "How long the request took; null if none was sent."),
        Column("not_before", TIMESTAMP, "The earliest time for the next request to this host."),
        Column("archive", STRING, "The WARC file that holds the page, relative to the lake."),
        Column("key", STRING, "The stored page's `key` in `documents`."),
        Column("wave", LONG, "The round of fetching; rounds count up from 1.", skipping=True),
        RUN_ID,
    ),
)
