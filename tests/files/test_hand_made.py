"""Every file that people make by hand, saved in every ordinary way, through the reader that takes it."""

import csv
import gzip
import io
import tarfile
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import openpyxl
import pytest

from registra.collect.seeds import read_seeds
from registra.errors import RegistraError
from registra.formality import FORMALITY
from registra.learning.method import method_of
from registra.register.corpora import read_corpus
from registra.settings import load_settings
from registra.sources.listing import list_inputs
from registra.sources.options import IngestOptions, ReadOptions, RedditOptions
from registra.sources.splits import Split, read_options, read_split
from registra.style.dutch_stel import read_pairs
from registra.style.stel import read_tasks

ONE, TWO = "Été, enfin ; voilà", 'Deux\nlignes et un "mot"'
URLS = ["https://example.org/a,b;c", "https://example.org/2"]


def records(path):
    (file,) = list_inputs([path])
    return list(read_split(Split(file, file.size), ReadOptions()))


def documents(path):
    found = records(path)
    if rejects := [each for each in found if hasattr(each, "reason")]:
        raise RegistraError(f"{path}, line {rejects[0].position}: {rejects[0].detail}")
    return [(each.source_id, each.text) for each in found]


# The reader, the table, and what it must give. Capitals in a table are labels, which a variant puts in lower case.
READERS = {
    "documents": (documents, [["id", "text"], [1, ONE], [2, TWO]], [("1", ONE), ("2", TWO)]),
    "seed": (
        lambda path: [(each.id, each.text, each.label) for each in method_of(FORMALITY).read([path])],
        [["id", "text", "label"], [1, ONE, "CASUAL"], [2, TWO, "FORMAL"]],
        [("1", ONE, "casual"), ("2", TWO, "formal")],
    ),
    "registers": (
        lambda path: [(row["text"], row["labels"], row["language"]) for row in read_corpus([path]).to_pylist()],
        [["labels", "text", "language"], ["NA", ONE, "FR"], ["OP RE", TWO, "FR"]],
        [(ONE, ["NA"], "fr"), (TWO, ["HI", "OP", "re"], "fr")],
    ),
    "urls": (lambda path: list(read_seeds([str(path)])), [["name", "url"], [ONE, URLS[0]], [TWO, URLS[1]]], URLS),
    "pairs": (
        lambda path: [pair[1:3] for pair in read_pairs(path, "formality")],
        [["informal", "formal"], [ONE, "a"], [TWO, "b"]],
        [(ONE, "a"), (TWO, "b")],
    ),
    "stel": (
        lambda path: read_tasks([path]),
        [
            ["Anchor 1", "Anchor 2", "Alternative 1.1", "Alternative 1.2", "Correct Alternative", "style type"],
            [ONE, "a", "b", "c", 1, "TONE"],
            [TWO, "d", "e", "f", 2, "TONE"],
        ],
        {"tone": [(ONE, "a", "b", "c"), (TWO, "d", "f", "e")]},
    ),
}


def text(rows, **dialect):
    csv.writer(buffer := io.StringIO(), **{"lineterminator": "\n", **dialect}).writerows(rows)
    return buffer.getvalue()


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def padded(cell, rows):
    return [cell] + [""] * (len(rows[0]) - 1)


SAME = {
    "clean.csv": text,
    "byte-order mark.csv": lambda rows: text(rows).encode("utf-8-sig"),
    "unicode text.tsv": lambda rows: text(rows, delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "big-endian.csv": lambda rows: ("\ufeff" + text(rows)).encode("utf-16-be"),
    "windows.csv": lambda rows: text(rows).replace("\n", "\r\n"),
    "old mac.csv": lambda rows: text(rows).replace("\n", "\r"),
    "no last line end.csv": lambda rows: text(rows)[:-1],
    "semicolons.csv": lambda rows: text(rows, delimiter=";"),
    "semicolons.tsv": lambda rows: "sep=;\n" + text(rows, delimiter=";"),
    "all quoted.csv": lambda rows: text(rows, quoting=csv.QUOTE_ALL),
    "header case.csv": lambda rows: text([[f" {name.upper()} " for name in rows[0]], *rows[1:]]),
    "label case.csv": lambda rows: text([c.lower() if str(c).isupper() else c for c in row] for row in rows),
    "empty rows.csv": lambda rows: text(each for row in rows for each in (row, [], padded("", rows))),
    "title.csv": lambda rows: text([padded("Export, mars", rows), padded("", rows), *rows]),
    "title like a header.csv": lambda rows: text([padded(rows[0][1].title(), rows), [], *rows]),
    "wrapped header.csv": lambda rows: text([["My\nnotes", *rows[0]], *(["x", *row] for row in rows[1:])]),
    "other order, empty column.csv": lambda rows: text([*row[::-1], ""] for row in rows),
    "two files joined.csv": lambda rows: b"".join(text([rows[0], row]).encode("utf-8-sig") for row in rows[1:]),
    "Données [2024] (1) 5% a%20b #2.CSV": text,
    "packed.csv.zip": lambda rows: zipped({"a.csv": text(rows), "__MACOSX/._a.csv": ""}),
    "workbook.xlsx": lambda rows: workbook([["Export"], [], *rows]),
}
EXPLAINED = {
    "windows code page.csv": (lambda rows: text(rows).encode("cp1252"), "line 2: .*not valid UTF-8: save .* as UTF-8"),
    "unmarked utf-16.csv": (lambda rows: text(rows).encode("utf-16-le"), "not valid UTF-8: save .* as UTF-8"),
    "no header.csv": (lambda rows: text(rows[1:]), "column named|no http"),
    "calc.ods": (lambda rows: zipped({"mimetype": "", "content.xml": ""}), "office document: save it as CSV"),
    "excel 97.xls": (lambda rows: b"\xd0\xcf\x11\xe0" + bytes(508), "office document: save it as CSV"),
    "cut off.xlsx": (lambda rows: workbook(rows)[:-50], "cut off"),
    "hollow.xlsx": (lambda rows: zipped({"xl/workbook.xml": ""}), "workbook is damaged: save it again"),
    "twice.csv.gz": (lambda rows: gzip.compress(zipped({"a.csv": text(rows)})), "compressed twice: unpack"),
    "folder.tar.gz": (lambda rows: gzip.compress(tarfile.TarInfo("a.csv").tobuf()), "tar archive: unpack"),
    "bzip2.csv.zip": (lambda rows: zipped({"a.csv": text(rows)}, zipfile.ZIP_BZIP2), "bzip2: unpack"),
}


@pytest.fixture
def save(tmp_path):
    def saved(name, content):
        Path(tmp_path, name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return saved


@pytest.fixture
def warned(caplog, monkeypatch):
    """A command that ran earlier in this process has cut the package's log off from pytest's."""
    monkeypatch.setattr("registra.sources.documents.log.handlers", [caplog.handler])
    monkeypatch.setattr("registra.sources.documents.log.propagate", False)
    return caplog


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("variant", SAME)
def test_a_table_gives_the_same_however_it_was_saved(save, reader, variant):
    read, rows, expected = READERS[reader]
    assert read(save(variant, SAME[variant](rows))) == expected


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("variant", EXPLAINED)
def test_or_else_a_message_names_the_file_the_cause_and_the_way_out(save, reader, variant):
    (read, rows, _), (write, message) = READERS[reader], EXPLAINED[variant]
    with pytest.raises(RegistraError, match=f"{variant}.*({message})"):
        read(save(variant, write(rows)))


def test_a_workbook_keeps_its_row_numbers_and_dates(save):
    rows = [["text", "date"], ["a\nb_x000D_\nc"], [], ["d", datetime(2024, 2, 1)]]
    assert [(each.position, each.text, each.created_at) for each in records(save("a.xlsx", workbook(rows)))] == [
        (2, "a\nb\nc", None),
        (4, "d", datetime(2024, 2, 1, tzinfo=UTC)),
    ]


def test_a_text_is_not_taken_for_a_header_nor_a_tsv_s_rows_for_one_cell(save):
    assert documents(save("a.csv", "text\nno, comment\n")) == [(None, "no, comment")]
    assert documents(save("a.tsv", 'id\ttext\n1\t"open\n2\tshut"\n')) == [("1", '"open'), ("2", 'shut"')]


def test_ids_stay_as_written(save):
    ids = ["007", "1.10", "1.0", "1.0"]
    assert [name for name, _ in documents(save("a.csv", text([["id", "text"], *zip(ids, "abcd", strict=True)])))] == ids


@pytest.mark.parametrize("pseudonyms", [True, False])
def test_the_driver_gives_a_table_s_warnings(save, warned, monkeypatch, pseudonyms):
    monkeypatch.setenv("REGISTRA_PSEUDONYM_KEY", "k" * 32)
    inputs = list_inputs([save("a.csv", "text,author,date\na,me,\nb,you,01/02/2024\n")])
    read_options(inputs, IngestOptions(pseudonyms=pseudonyms), RedditOptions())
    assert warned.text.count("line 3: the date '01/02/2024' is unclear") == 1


def test_ids_that_a_spreadsheet_rounded_are_refused(save):
    with pytest.raises(RegistraError, match=r"line 2: the id 1,23457E\+17 has lost digits"):
        documents(save("a.csv", "id;text\n1,23457E+17;a\n1,23457E+17;b\n"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", f"# pages, links\r\n{URLS[0]}\r\n\r\n{URLS[1]} ".encode("utf-16")),
        ("a.csv", f'"{URLS[0]}";;\n;;\n{URLS[1]};;\n'),
        ("a.xlsx", workbook([[URLS[0]], [], [URLS[1]]])),
    ],
    ids=["text", "empty columns", "workbook"],
)
def test_a_list_needs_no_header(save, name, content):
    assert list(read_seeds([str(save(name, content))])) == URLS


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.csv", ";"), ("a.txt", "\t")])
def test_a_list_with_a_second_column_needs_one(save, name, separator):
    with pytest.raises(RegistraError, match="needs a column named url"):
        read_seeds([str(save(name, f"{URLS[1]}{separator}checked\n" * 2))])


@pytest.mark.parametrize("content", ["NA\tSome news\tseen\nOP\tMy view\tseen\n", "NA;Some news\n"])
def test_registers_without_a_header_must_be_laid_out_like_core(save, content):
    with pytest.raises(RegistraError, match="without a header"):
        read_corpus([save("a.tsv", content)])


def test_a_glob_works_below_a_folder_with_brackets(tmp_path, monkeypatch):
    (folder := tmp_path / "reçu [2024]").mkdir()
    (folder / "a.txt").write_text("a")
    monkeypatch.chdir(folder)
    assert [file.uri for file in list_inputs(["*.txt"])] == [str(folder / "a.txt")]


SETTINGS = (
    "# Réglages\nlanguage:\n  keep: fr, NL\n\nreddit:\n  subreddits: a; b c\nstyle:\n  stel_files: é 1.tsv, b.tsv,\n"
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", " \r\n", "\r"])
def test_settings_are_the_same_however_they_were_saved(save, encoding, line_end):
    found = load_settings([str(save("é [1] 5%.yaml", SETTINGS.replace("\n", line_end).encode(encoding)))])
    assert (found.language.keep, found.reddit.subreddits) == (("fr", "nl"), ("a", "b", "c"))
    assert found.style.stel_files == ("é 1.tsv", "b.tsv")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SETTINGS.encode("cp1252"), "position 3: save the file as UTF-8"),
        (SETTINGS + "language:\n  expected: fr\n", "language is given twice: join the two at line 9"),
        (SETTINGS.replace("  keep", "\tkeep"), "at line 3"),
        (SETTINGS.replace("language", "Language"), "did you mean language"),
        ('lake: "C:\\Users\\me"', "escape sequence.*at line 1"),
    ],
    ids=range(5),
)
def test_a_slip_in_the_settings_is_named(save, content, message):
    with pytest.raises(RegistraError, match=message):
        load_settings([str(save("a.yaml", content))])
