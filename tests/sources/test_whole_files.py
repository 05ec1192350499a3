"""A fault of the whole file, in its encoding or its header, never gives half of its rows."""

import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from registra.sources.records import UnreadableInput


def table(name, texts):
    if "csv" in name:
        return "".join(f"{text}\n" for text in ["text", *texts])
    return "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts)


@given(
    name=st.sampled_from(["a.csv", "a.csv.gz", "a.jsonl", "a.jsonl.zst"]),
    place=st.integers(0, 300),
    target=st.sampled_from([200, 1 << 30]),
)
def test_another_encoding_is_refused_wherever_it_shows_and_the_remedy_harms_no_file(write, read, name, place, target):
    texts = ["plain"] * 300
    texts.insert(place, "5 € le café")
    windows, unicode = (write(name, table(name, texts).encode(encoding)) for encoding in ("cp1252", "utf-8"))
    with pytest.raises(UnreadableInput, match=rf"line {place + 1 + ('csv' in name)}: .*ingest\.encoding=cp1252"):
        read(windows, target)
    for path in (windows, unicode):
        assert [record.text for record in read(path, target, encoding="cp1252")] == texts


@pytest.mark.parametrize("encoding", ["cp1252", "shift_jis", "utf-16-le"])
def test_a_text_file_in_utf_8_ignores_the_setting(write, read, encoding):
    for written in ("utf-8", encoding):
        assert read(write("a.txt", "20 °C".encode(written)), encoding=encoding)[0].text == "20 °C"


@pytest.mark.parametrize("target", [200, 1 << 30])
@pytest.mark.parametrize("sound", ['{"text": "thé"}\n', '{"text": "th\\u00e9"}\n'])
def test_a_few_damaged_lines_in_a_dump_cost_only_themselves(write, read, gist, sound, target):
    path = write("a.jsonl", (b'{"text": "th\xc3 cut"}\n' + sound.encode() * 20) * 2)
    found = [text for _, text in gist(read(path, target))]
    assert found == (["bad_encoding"] + ["thé"] * 20) * 2


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_file_joined_from_two_encodings_is_refused(write, read, encoding):
    path = write("a.csv", "text\nthé\nété\n".encode() + "thé\nété\n".encode("cp1252"))
    with pytest.raises(UnreadableInput, match="line 4: 2 lines are not UTF-8, and 2 others are"):
        read(path, encoding=encoding)


def test_a_wrong_setting_is_refused(write, read):
    with pytest.raises(UnreadableInput, match="not valid CP1252"):
        read(write("a.csv", "text\nplain\n橋、川\n".encode("shift_jis")), encoding="cp1252")


@pytest.mark.parametrize("command", [["label", "--task", "language"], ["extract"]])
def test_commands_without_a_lake_print_nothing_of_such_a_file(write, registra, command):
    outcome = registra(*command, write("a.csv", table("csv", ["plain"] * 300 + ["thé"]).encode("cp1252")))
    assert (outcome.status, outcome.out) == (1, "")
    assert "line 302: the text is not valid UTF-8" in outcome.err


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("no,kind,opinion\n1,message,Too loud\n2,post,Fine\n", "no, kind, opinion"),
        ("kind;opinion\npost;Fine\ntext;Too loud\npost;Dull\n", "kind, opinion"),
        ("Export\n\nno,kind,opinion\n\n1,comment,Too loud\n\n2,post,Fine\n", "no, kind, opinion"),
        ("no,opinion\n1,red|body|blue\n2,Fine\n", "no, opinion"),
        ("opinion\nFine\ncomment\nDull\n", "opinion"),
        ("Ana Zed,ana@zed.example,Fine\n", r"the values of its first row \(add a header\)"),
    ],
)
def test_a_row_is_never_taken_for_the_header(write, read, content, names):
    with pytest.raises(UnreadableInput, match=f"no column named text.* among {names}: set"):
        read(write("a.csv", content))


@pytest.mark.parametrize("title", ["Export", "Opinions, March", "Made by:,Sales", "Date,2024-03-01", "Owner,Sales\n"])
def test_a_title_is_never_taken_for_it_either(write, read, title):
    assert [record.text for record in read(write("a.csv", f"{title}\nid,text\n1,Fine\n"))] == ["Fine"]


def test_every_sheet_with_texts_is_read(tmp_path, read, gist):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    for rows in ([["id", "text"], [1, "March"]], [["Comment"], ["April"]]):
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert gist(read(tmp_path / "a.xlsx")) == [(2, "March"), (4, "April")]
