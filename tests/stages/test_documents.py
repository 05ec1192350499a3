import json

import pytest

from registra.errors import UsageError
from registra.extraction.options import ExtractionOptions
from registra.lake.store import Lake
from registra.lake.tables.records import INPUTS
from registra.pipelines.corpus.ingest import refuse_other_authors
from registra.sources.listing import list_inputs
from registra.sources.options import ReadOptions
from registra.sources.splits import Split
from registra.stages.documents import Parsing, outcomes
from registra.text.forgetting import domain_digest
from registra.text.options import LanguageOptions


@pytest.fixture
def read(tmp_path):
    def rows(*records, dataset="one", forgotten=(), keep=()):
        (path := tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
        [file] = list_inputs([str(path)])
        parsing = Parsing(ReadOptions(), ExtractionOptions(), LanguageOptions(keep=keep), frozenset(forgotten))
        return list(outcomes(Split(file, file.size), dataset, parsing))

    return rows


def test_ids_follow_key_and_content_but_not_order(read):
    a, b, edited = {"id": 1, "text": "One."}, {"id": 2, "text": "One."}, {"id": 1, "text": "Two."}
    first, second, third = read(a, b, edited)
    assert [row["doc_id"] for row in read(b, a)] == [second["doc_id"], first["doc_id"]]
    assert len({first["doc_id"], second["doc_id"], third["doc_id"], read(a, dataset="two")[0]["doc_id"]}) == 4


def test_only_a_download_is_a_page_with_its_url_for_a_key(read):
    def page(url, text):
        return {"url": url, "html": f"<p>{text} The market opens again on Saturday.", "fetched_at": "2024-01-01"}

    [old] = read(page("https://example.org/a?utm_source=x", "Old."))
    assert read(page("https://EXAMPLE.org/a", "New."), dataset="two")[0]["key"] == old["key"]
    rows = read(*({"url": "https://example.org/a", "text": text} for text in ("One.", "Other.")), page("N/A", "No."))
    assert [row["kind"] for row in (old, *rows)] == ["page", "row", "row", "row"]
    assert len({row["key"] for row in (old, *rows)}) == 4


def test_a_forgotten_address_comes_back_neither_as_a_document_nor_as_a_reject(read):
    records = [{"url": "https://example.org/a", "text": text} for text in ("Some words.", "")]
    rows = read(*records, forgotten=[domain_digest("example.org")])
    assert [(row["outcome"], row.get("url")) for row in rows] == [("forgotten", None)] * 2


def test_a_text_in_another_language_is_rejected_with_its_line(read):
    texts = ["Le marché couvert rouvre samedi après un an de travaux.", "The covered market opens again on Saturday."]
    kept, dropped = read(*({"text": text} for text in texts), keep=["fr"])
    assert (kept["language"], kept["word_count"]) == ("fr", 10)
    assert (dropped["position"], dropped["reason"], dropped["detail"]) == (2, "language", "the language is en")


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [(b"a", b"b", "made with another key"), (b"a", None, "as pseudonyms"), (None, b"a", "by name")],
)
def test_a_lake_keeps_to_one_way_of_naming_authors(tmp_path, first, second, message):
    lake = Lake(tmp_path)
    lake.set_property(INPUTS, "authors", refuse_other_authors(lake, first))
    refuse_other_authors(lake, first)
    with pytest.raises(UsageError, match=message):
        refuse_other_authors(lake, second)
