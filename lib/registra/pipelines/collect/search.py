"""From the strict lexicons to stored search hits (Lecorvé et al., section 4)."""

import logging
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
from tqdm import tqdm

from registra.collect.journal import JOURNALS, Journal
from registra.collect.providers import provider_of
from registra.collect.queries import Query, draw_queries
from registra.collect.searcher import Progress, Searcher, progress_of
from registra.formality import FORMALITY
from registra.formality.lexicon import REGISTERS
from registra.lake.schema import INT, STRINGS
from registra.lake.store import Lake, Mark
from registra.lake.tables.collection import SEARCH_HITS, SEARCHES
from registra.lake.tables.records import FORGOTTEN
from registra.pipelines.choosing import choose_model
from registra.pipelines.job import Job
from registra.pipelines.lexicon import lake_lexicon
from registra.settings import Settings
from registra.text.forgetting import forget_digests

SEARCH = "search"
ANSWERS_PER_COMMIT = 2000
ANSWERS = pa.schema([*SEARCHES.schema, ("first_rank", INT), ("urls", STRINGS)])

# A page that both lexicons found counts half for each, and a copy's queries count for its survivor.
_LABELS_BY_QUERY = """
WITH found AS (
    SELECT DISTINCT coalesce(documents.duplicate_of, documents.doc_id) AS doc_id, search_hits.register
    FROM search_hits
    JOIN fetches ON fetches.requested_url = search_hits.url
    JOIN documents ON documents.key = fetches.key AND documents.superseded_by IS NULL
), shares AS (SELECT *, 1 / count(*) OVER (PARTITION BY doc_id) AS share FROM found)
SELECT label, register, sum(share) AS segments, sum(share) / sum(sum(share)) OVER (PARTITION BY label) AS share
FROM shares JOIN (SELECT DISTINCT doc_id, segment_id, label FROM labels WHERE model_version = ?) USING (doc_id)
GROUP BY label, register ORDER BY label, register
"""

log = logging.getLogger(__name__)


def search(job: Job) -> None:
    options = job.settings.search
    searcher = Searcher(provider_of(options), options)
    commit_answers(job.lake)
    queries, progress = open_queries(job.lake, job.settings)
    log.info("search: %d of %d queries to ask", len(queries), len(REGISTERS) * options.queries)
    journal = _journal(job.lake)
    try:
        answers = tqdm(searcher.search(queries, progress), SEARCH, unit=" answers", leave=False, disable=None)
        for number, answer in enumerate(answers, 1):
            journal.save(pa.Table.from_pylist([answer | {"run_id": job.run_id}], ANSWERS))
            job.counts[SEARCH_HITS.name] += answer["hits"]
            if number % ANSWERS_PER_COMMIT == 0:
                commit_answers(job.lake)
                journal = _journal(job.lake)
    finally:
        commit_answers(job.lake)
        job.counts["search_requests"] += searcher.requests
        job.counts["queries_left"] = sum(not progress[query.text].finished for query in queries)


def open_queries(lake: Lake, settings: Settings) -> tuple[list[Query], dict[str, Progress]]:
    """The queries that still need a request, and how far each has come."""
    options, lexicon = settings.search, lake_lexicon(lake)
    queries = draw_queries({name: lexicon.strict_entries(name) for name in REGISTERS}, options.queries, settings.seed)
    same_engine = (ds.field("provider") == options.provider) & (ds.field("language") == options.language)
    progress = progress_of(lake.dataset(SEARCHES).to_table(["query", "more", "error"], same_engine).to_pylist())
    queries = [query for query in queries if not progress[query.text].finished]
    if begun := [query.text for query in queries if progress[query.text].pages]:
        hits = lake.dataset(SEARCH_HITS).to_table(["query", "url"], same_engine & ds.field("query").isin(begun))
        for hit in hits.to_pylist():
            progress[hit["query"]].urls.add(hit["url"])
    return queries, progress


def commit_answers(lake: Lake) -> None:
    """Move the journal into the tables. `searches` comes last, since its mark names the journal's folder."""
    mark = Mark(SEARCH, lake.progress(SEARCHES, SEARCH) + 1)
    if answers := list(_journal(lake).rows()):
        is_forgotten = forgotten_urls(lake)
        hits = [
            answer | {"rank": rank, "url": url}
            for answer in answers
            for rank, url in enumerate(answer["urls"], answer["first_rank"])
            if not is_forgotten(url)
        ]
        lake.append_rows(SEARCH_HITS, hits, mark)
        lake.append_rows(SEARCHES, answers, mark)
    lake.remove(lake.path(JOURNALS, SEARCH))


def labels_by_query(lake: Lake, settings: Settings) -> list[dict[str, Any]]:
    """The paper's table: for each label, the share of its segments that each register's queries found."""
    if (choice := settings.models.choice(FORMALITY.name)) == "none":
        return []
    model = choose_model(choice, FORMALITY.name, settings)
    rows = lake.sql(_LABELS_BY_QUERY, [model.version])
    return rows.rename_columns(["label", "query_register", "segments", "share"]).to_pylist()


def forgotten_urls(lake: Lake) -> Callable[[str], bool]:
    digests = frozenset(row["digest"] for row in lake.rows(FORGOTTEN))
    if not digests:
        return lambda url: False
    return lambda url: not digests.isdisjoint(forget_digests(url))


def _journal(lake: Lake) -> Journal:
    return Journal(lake.files, lake.path(JOURNALS, SEARCH, str(lake.progress(SEARCHES, SEARCH) + 1)))
