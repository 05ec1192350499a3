import csv
import io
import json
import pickle
import zipfile
from dataclasses import replace
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from registra.sources import streams
from registra.sources.listing import list_inputs
from registra.sources.options import ReadOptions
from registra.sources.records import Record, Reject, UnreadableInput
from registra.sources.splits import plan_splits

CLEAN = 'id,text,topic\n1,"Été, enfin",a\n2,"Two\nlines and a ""quote""",b\n'
DOCUMENTS = [
    Record(0, text="Été, enfin", source_id="1", metadata={"topic": "a"}),
    Record(0, text='Two\nlines and a "quote"', source_id="2", metadata={"topic": "b"}),
]
OBJECTS = [{"id": int(record.source_id), "text": record.text, **record.metadata} for record in DOCUMENTS]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in OBJECTS)
SEMICOLONS = 'id;text;topic\n1;Été, enfin;a\n2;"Two\nlines and a ""quote""";b\n'


def parquet(rows, **settings):
    buffer = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), buffer, **settings)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CLEAN),
        ("Mes données.CSV", CLEAN.encode("utf-8-sig")),
        ("a.csv", CLEAN.replace("\n", "\r\n")),
        ("a.csv", CLEAN.replace("\n", "\r")),
        ("a.csv", SEMICOLONS),
        ("a.csv", "sep=;\n" + SEMICOLONS),
        ("a.tsv", SEMICOLONS.replace(";", "\t").encode("utf-16")),
        ("a.csv", CLEAN.replace("id,text", " ID , Text ")),
        ("a.csv", "Export of March,,\n,,\n" + CLEAN + ",,\n\n"),
        ("a.csv", CLEAN.replace("\n2,", "\nid,text,topic\n2,")),
        ("a.csv.bz2", CLEAN),
        ("a.jsonl", LINES),
        ("a.jsonl", ("\n" + LINES.replace("\n", "\r\n\r\n")).encode("utf-8-sig")),
        ("a.jsonl", LINES.encode("utf-16")),
        ("a.jsonl", LINES.replace("\n", "\r")),
        ("a.jsonl", LINES.replace('"text"', '"Content"').replace('"id": 1', '"id": 1.0')),
        ("a.json", json.dumps(OBJECTS, indent=2)),
        ("a.json", "\n".join(json.dumps(row, indent=2) for row in OBJECTS)),
        ("a.jsonl.xz", LINES),
        ("dump.zst", LINES),
        ("a.parquet", parquet(OBJECTS)),
        ("a.parquet.gz", parquet(OBJECTS)),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
@pytest.mark.parametrize("target", [20, 1 << 30])
def test_a_table_gives_the_same_however_it_was_saved(write, read, name, content, target):
    assert [replace(record, position=0) for record in read(write(name, content), target)] == DOCUMENTS


def test_a_zip_of_one_table_is_read_and_an_office_document_is_explained(tmp_path, read):
    for name, member in (("a.csv.zip", "a.csv"), ("a.ods", "mimetype")):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr(member, CLEAN)
    assert [record.source_id for record in read(tmp_path / "a.csv.zip")] == ["1", "2"]
    with pytest.raises(UnreadableInput, match="save it as CSV"):
        read(tmp_path / "a.ods")


def test_bad_lines_are_rejects_and_the_rest_is_kept(write, read, gist):
    lines = [
        b'{"text": "first"}',
        b'{"text": "unfinished',
        b"[1, 2]",
        b'{"text": " "}',
        b'{"id": 5}',
        b'{"text": "caf\xe9"}',
        b'{"text": "' + b"x" * 9000 + b'"}',
        b'{"text": "deep", "a": ' + b"[" * 2000 + b"]" * 2000 + b"}",
        b'{"text": {"fr": "nested"}}',
        b"",
        b'{"text": "half \\ud83d a pair, \\ud83d\\ude00 a whole one", "score": NaN}',
        b'{"text": "cut o',
    ]
    assert gist(read(write("a.jsonl", b"\n".join(lines)), max_record_bytes=5000)) == [
        *enumerate(["first", "malformed", "malformed", "no_text", "missing_column", "bad_encoding"], 1),
        *enumerate(["too_large", "too_deep", "malformed"], 7),
        (11, "half \ufffd a pair, 😀 a whole one"),
        (12, "truncated"),
    ]


def test_a_row_without_text_is_rejected_under_its_id(write, read):
    rejects = read(write("a.jsonl", '{"id": 1, "url": "https://example.org/", "text": null}\n{"id": 2}'))
    assert [(reject.source_id, reject.url) for reject in rejects] == [("1", "https://example.org/"), ("2", None)]


def test_a_stray_quote_costs_one_row(write, read, gist):
    content = 'id,text\n1,fine\n2,"never closed\n3,plain\n4,"two\nlines"\n5,one,too many\n6,"cut o'
    assert gist(read(write("a.csv", content))) == [
        *enumerate(["fine", "malformed", "plain", "two\nlines"], 2),
        (7, "malformed"),
        (8, "truncated"),
    ]


def test_tsv_may_have_no_quoting_and_one_column_may_hold_commas(write, read, gist):
    assert gist(read(write("a.tsv", 'id\ttext\n1\t"No", he said\n2\t"open\n3\tNA\n'))) == [
        (2, '"No", he said'),
        (3, '"open'),
        (4, "NA"),
    ]
    assert gist(read(write("a.csv", "text\nyes, no; maybe\n"))) == [(2, "yes, no; maybe")]


def test_a_cut_off_row_with_fewer_cells_is_not_a_document(write, read, gist):
    assert gist(read(write("a.csv", "id,text,topic\n1,whole\n2,cut o"))) == [(2, "whole"), (3, "truncated")]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_text_of_a_million_characters_is_within_the_limit(write, read, name):
    text = "é" * 1_100_000
    assert read(write(name, f"text\n{text}" if name == "a.csv" else json.dumps({"text": text})))[0].text == text


def test_ids_keep_every_digit(write, read):
    lines = '{"id": 123456789012345678901234567, "text": "a"}\n{"id": "007", "text": "b"}\n{"id": 0, "text": "c"}'
    assert [record.source_id for record in read(write("a.jsonl", lines))] == ["123456789012345678901234567", "007", "0"]


def test_columns_can_be_named(write, read):
    path = write("a.csv", "No,Avis,Lien,text\n7,Très bon,https://example.org/,other\n")
    assert read(path, text_column="avis", id_column="no", url_column="lien") == [
        Record(2, text="Très bon", source_id="7", url="https://example.org/", metadata={"text": "other"})
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "No,Avis\n7,Bon\n"),
        ("a.jsonl", '{"No": 7, "Avis": "Bon"}'),
        ("a.parquet", parquet([{"No": 7, "Avis": ""}])),
    ],
    ids=["csv", "jsonl", "parquet"],
)
def test_a_table_without_text_names_its_columns(write, read, name, content):
    with pytest.raises(UnreadableInput, match=r"among No, Avis: set ingest\.text_column"):
        read(write(name, content))


@pytest.mark.parametrize("setting", ["id_column", "url_column", "author_column"])
def test_a_column_that_was_named_must_exist(write, read, setting):
    with pytest.raises(UnreadableInput, match=f"no column named key among id, text, topic: .*ingest.{setting}"):
        read(write("a.csv", CLEAN), **{setting: "key"})


def test_two_text_columns_are_ambiguous(write, read):
    with pytest.raises(UnreadableInput, match="two columns named"):
        read(write("a.csv", "text,Text\na,b\n"))


def test_an_html_column_serves_rows_without_text(write, read):
    with_text, page = read(write("a.csv", "text,html\nplain,<p>x</p>\n,<p>é</p>\n"))
    assert (with_text.text, with_text.html, with_text.metadata) == ("plain", None, {})
    assert (page.text, page.html, page.charset) == (None, "<p>é</p>".encode(), "utf-8")


@pytest.mark.parametrize(
    "written",
    [
        *("2024-01-31T12:00:00Z", "2024-01-31 13:00+01:00", "1706702400", "1706702400000", "1706702400.0"),
        *("31/01/2024 12:00", "1/31/2024 12:00 PM", "31.01.2024 12:00", "Wed, 31 Jan 2024 12:00:00 GMT"),
    ],
)
def test_dates_in_any_clear_spelling(write, read, written):
    (record,) = read(write("a.csv", f'text,date\na,"{written}"\n'))
    assert record.created_at == datetime(2024, 1, 31, 12, tzinfo=UTC)


@pytest.mark.parametrize("written", ["01/02/2024", "March 2024", "45322", "yesterday"])
def test_an_unclear_date_is_not_guessed(write, read, caplog, written):
    (record,) = read(write("a.csv", f"text,date\na,{written}\n"))
    assert (record.created_at, record.metadata) == (None, {"date": written})
    assert f"line 2: the date '{written}' is unclear" in caplog.text


def test_the_order_of_day_and_month_can_be_set(write, read):
    path = write("a.csv", "text,date\na,01/02/2024\n")
    assert [read(path, day_first=order)[0].created_at.month for order in (True, False)] == [2, 1]


def test_parquet_values_become_text(write, read):
    row = {"text": b"bytes", "created_at": datetime(2024, 1, 31), "tags": ["é", "b"], "ok": True, "score": 0.5}
    (record,) = read(write("a.parquet", parquet([row])))
    assert (record.text, record.created_at) == ("bytes", datetime(2024, 1, 31, tzinfo=UTC))
    assert record.metadata == {"tags": '["é", "b"]', "ok": "true", "score": "0.5"}


def test_a_damaged_row_group_costs_only_its_rows(write, read, gist):
    content = bytearray(parquet([{"text": f"row {n}"} for n in range(1, 7)], row_group_size=2))
    start = pq.read_metadata(io.BytesIO(content)).row_group(1).column(0).dictionary_page_offset
    content[start : start + 10] = b"\xff" * 10
    assert gist(read(write("a.parquet", content))) == [
        (1, "row 1"),
        (2, "row 2"),
        (3, "damaged"),
        (5, "row 5"),
        (6, "row 6"),
    ]
    with pytest.raises(UnreadableInput, match="cut off"):
        read(write("a.parquet", content[:-20]))


@pytest.mark.parametrize("suffix", [".gz", ".zst", ".bz2", ".xz"])
def test_a_cut_off_compressed_file_keeps_its_start_and_says_so(write, read, suffix):
    lines = "".join(f'{{"text": "{n} {"word " * 200}"}}\n' for n in range(1500))
    packed = write(f"a.jsonl{suffix}", lines).read_bytes()
    *records, reject = read(write(f"a.jsonl{suffix}", packed[:-20], as_is=True))
    assert [record.text.split()[0] for record in records] == [str(n) for n in range(len(records))]
    assert (reject.position, reject.reason) == (len(records) + 1, "truncated")


def test_a_file_that_expands_without_end_is_stopped(write, read, monkeypatch):
    monkeypatch.setattr(streams, "ALWAYS_ALLOWED_BYTES", 1 << 20)
    record, reject = read(write("a.jsonl.zst", '{"text": "a"}\n' + " " * 20_000_000))
    assert (record.text, reject.reason) == ("a", "too_large")
    assert "expands" in reject.detail


def test_html_and_text_files_are_one_document_each(write, read, gist):
    (page,) = read(write("page.htm.gz", b"<p>\xe9"))
    assert (page.html, page.source_id) == (b"<p>\xe9", "page.htm.gz")
    assert gist(read(write("a.txt", "Un\r\n\r\nété".encode("utf-16")))) == [(1, "Un\n\nété")]
    assert gist(read(write("a.txt", ""))) == [(1, "no_text")]
    assert gist(read(write("a.txt", "a" * 2000), max_record_bytes=1024)) == [(1, "too_large")]
    with pytest.raises(UnreadableInput, match="not valid UTF-8"):
        read(write("a.txt", "été".encode("cp1252")))


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.csv", "a.parquet"])
def test_one_large_file_becomes_even_splits(write, tmp_path, name):
    texts = [f"{hash((n, 1))} {hash((n, 2))}" for n in range(4000)]
    content = {
        "jsonl": "".join(f'{{"text": "{text}"}}\n' for text in texts),
        "csv": "\n".join(["text", *texts]),
        "parquet": parquet([{"text": text} for text in texts]),
    }[name.split(".")[1]]
    (file,) = list_inputs([write(name, content)])
    splits = plan_splits(file, 20_000, str(tmp_path), ReadOptions())
    assert len(splits) >= 8
    assert max(split.size for split in splits) <= 40_000
    assert pickle.loads(pickle.dumps(splits)) == splits


@given(
    texts=st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r"), max_size=60), max_size=30),
    name=st.sampled_from(["a.jsonl", "a.jsonl.zst", "a.csv", "a.csv.gz", "a.parquet"]),
    target=st.integers(10, 600),
)
def test_every_text_comes_back_however_the_file_is_split(write, read, texts, name, target):
    rows = [{"id": number, "text": f"-{text}"} for number, text in enumerate(["", *texts])]
    table = csv.DictWriter(buffer := io.StringIO(), ["id", "text"])
    table.writeheader()
    table.writerows(rows)
    lines = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    path = write(
        name, buffer.getvalue() if "csv" in name else lines if "json" in name else parquet(rows, row_group_size=7)
    )
    whole = read(path)
    assert [record.text for record in whole] == [row["text"] for row in rows]
    assert read(path, target) == whole


PIECES = [b'"', b",", b"\n", b"\r", b"\t", b"\0", b"\xff", b"{", b"}", b"[", b'{"text":', b'"\\ud800"', b"1e999", b"a"]


@given(
    noise=st.lists(st.sampled_from(PIECES) | st.binary(max_size=4), max_size=60).map(b"".join),
    start=st.sampled_from([("a.csv", "text,date\n" + "fïrst,\n" * 300), ("a.jsonl", '{"text": "fïrst"}\n' * 300)]),
    target=st.integers(500, 2000),
)
def test_any_bytes_give_records_that_arrow_takes_and_rejects(write, read, noise, start, target):
    path = write(start[0], start[1].encode() + noise)
    outcomes = read(path)
    assert outcomes[0].text == "fïrst"
    assert read(path, target) == outcomes
    strings = [o.detail if isinstance(o, Reject) else o.text + "".join(o.metadata.values()) for o in outcomes]
    assert pa.array(strings).to_pylist() == strings
