"""From what a user asks `forget` for to entries of `forgotten`, and to the rows that these cover."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import reduce

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from registra.errors import UsageError
from registra.lake.frames import collect_arrow
from registra.lake.store import Lake
from registra.lake.tables.records import REJECTS
from registra.lake.tables.texts import DOCUMENTS
from registra.pipelines.corpus.ingest import PLAIN, refuse_other_authors, stored_authors
from registra.pipelines.job import Job
from registra.sources.pseudonyms import PSEUDONYM, Pseudonyms, pseudonym_key
from registra.stages.batches import map_batches
from registra.text.forgetting import ascii_host, author_digest, domain_digest, forget_digests, page_digests, url_digest
from registra.text.urls import domain_of

SUBJECT = ("url", "author", "source_id", "thread_id")
"""The columns by which a row can be covered."""


def asked_digests(lake: Lake, urls: Sequence[str], domains: Sequence[str], authors: Sequence[str]) -> Iterator[str]:
    for url in urls:
        if not domain_of(url):
            raise UsageError(f"--url {url}: write the whole address, with https://")
        yield from page_digests(url)
    for domain in domains:
        name = domain.rpartition("://")[2].rstrip("/")
        if "." not in name or "/" in name or not (host := ascii_host(f"http://{name}")):
            raise UsageError(f"--domain {domain}: write a host such as example.com; for one page, use --url")
        yield domain_digest(host)
    # An input may have stored a name's accents as separate characters.
    for author in {unicodedata.normalize(form, name.strip()) for name in authors for form in ("NFC", "NFD")}:
        # A name's plain hash could be guessed, so a lake with pseudonyms never holds it.
        if PSEUDONYM.fullmatch(author) or stored_authors(lake) in (None, PLAIN):
            yield author_digest(author)
        if stored_authors(lake) != PLAIN:
            yield author_digest(_pseudonyms(lake).of(author))


def stored_with_pseudonyms(job: Job, urls: Sequence[str]) -> set[str]:
    """The entries for these addresses as the lake stores them, with pseudonyms in place of names."""
    tables = [table for table in (DOCUMENTS, REJECTS) if job.lake.count(table)]
    if not urls or not tables or stored_authors(job.lake) in (None, PLAIN):
        return set()
    stored = reduce(DataFrame.union, (job.frames.read(table).select("url") for table in tables))
    stored = stored.where(F.col("url").rlike(PSEUDONYM.pattern))
    # The key is asked for only if it can make a difference.
    if covered_by(stored, {domain_digest(ascii_host(url) or "") for url in urls}).isEmpty():
        return set()
    pseudonyms = _pseudonyms(job.lake)
    names = {pseudonym: name for url in urls for pseudonym, name in pseudonyms.names_in(url).items()}
    wanted = {_caseless_digest(url) for url in urls}

    def matching(batch: pa.Table) -> Iterator[pa.Table]:
        written = (PSEUDONYM.sub(lambda found: names.get(found[0], found[0]), url) for url in batch["url"].to_pylist())
        yield batch.filter(pa.array((_caseless_digest(url) in wanted for url in written), pa.bool_()))

    found = collect_arrow(map_batches(stored.distinct(), matching, pa.schema({"url": pa.string()})))
    return {url_digest(url) for url in found["url"].to_pylist()}


def covered_by(rows: DataFrame, digests: set[str]) -> DataFrame:
    """`rows` has only strings, and some of the columns in SUBJECT."""

    def step(batch: pa.Table) -> Iterator[pa.Table]:
        subjects = ([row.get(name) for name in SUBJECT] for row in batch.to_pylist())
        yield batch.filter([not digests.isdisjoint(forget_digests(*subject)) for subject in subjects])

    return map_batches(rows, step, pa.schema((name, pa.string()) for name in rows.columns))


def _pseudonyms(lake: Lake) -> Pseudonyms:
    refuse_other_authors(lake, key := pseudonym_key())
    return Pseudonyms(key)


def _caseless_digest(url: str) -> str:
    """A pseudonym does not keep the letter case of its name."""
    return url_digest(url.lower())
