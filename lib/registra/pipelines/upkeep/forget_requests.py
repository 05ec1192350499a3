"""From what a user asks `forget` for to entries of `forgotten`, and to the rows that these cover."""

import json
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
from registra.sources.people import author_of
from registra.sources.pseudonyms import PSEUDONYM, Pseudonyms, pseudonym_key
from registra.stages.batches import map_batches
from registra.text.forgetting import (
    anchored_digest,
    ascii_host,
    author_digest,
    domain_digest,
    forget_digests,
    page_digests,
)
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
    # A pseudonym does not keep the letter case of its name.
    wanted = {entry for url in urls for entry in page_digests(url.lower())}

    def matching(batch: pa.Table) -> Iterator[pa.Table]:
        written = (PSEUDONYM.sub(lambda found: names.get(found[0], found[0]), url) for url in batch["url"].to_pylist())
        yield batch.filter([not wanted.isdisjoint(forget_digests(url.lower())) for url in written])

    found = collect_arrow(map_batches(stored.distinct(), matching, pa.schema({"url": pa.string()})))
    return {anchored_digest(url) for url in found["url"].to_pylist()}


def covered_documents(documents: DataFrame, digests: set[str], authors: Sequence[str]) -> DataFrame:
    """The `doc_id` and `author` of each, and of its other versions, which would take its place in `corpus`."""
    covered = covered_by(documents.select("doc_id", "key", *SUBJECT), digests).select("doc_id", "key", "author")
    if authors:
        covered = covered.unionByName(_signed_in_metadata(documents, authors))
    covered = covered.selectExpr("doc_id AS covered", "key", "author AS covered_author")
    # Release 0.2.0, which stored no kind, put different texts under one key.
    is_version = "kind IS NOT NULL AND (author IS NULL OR covered_author IS NULL OR author = covered_author)"
    found = documents.join(covered, "key").where(f"doc_id = covered OR ({is_version})")
    return found.select("doc_id", "author").distinct()


def covered_by(rows: DataFrame, digests: set[str]) -> DataFrame:
    """`rows` has only strings, and some of the columns in SUBJECT."""

    def step(batch: pa.Table) -> Iterator[pa.Table]:
        subjects = ([row.get(name) for name in SUBJECT] for row in batch.to_pylist())
        yield batch.filter([not digests.isdisjoint(forget_digests(*subject)) for subject in subjects])

    return map_batches(rows, step, pa.schema((name, pa.string()) for name in rows.columns))


def _signed_in_metadata(documents: DataFrame, authors: Sequence[str]) -> DataFrame:
    """Release 0.2.0 knew few columns of authors, and left the names in the others as they were."""
    names = {_plainly(name) for name in authors}

    def step(batch: pa.Table) -> Iterator[pa.Table]:
        found = (author_of(json.loads(cells)) for cells in batch["cells"].to_pylist())
        yield batch.filter([bool(name and _plainly(name) in names) for name in found]).drop_columns("cells")

    unsigned = documents.where("kind IS NULL AND author IS NULL AND size(metadata) > 0")
    rows = unsigned.selectExpr("doc_id", "key", "author", "to_json(metadata) AS cells")
    return map_batches(rows, step, pa.schema((name, pa.string()) for name in ("doc_id", "key", "author")))


def _plainly(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().removeprefix("@")).casefold()


def _pseudonyms(lake: Lake) -> Pseudonyms:
    refuse_other_authors(lake, key := pseudonym_key())
    return Pseudonyms(key)
