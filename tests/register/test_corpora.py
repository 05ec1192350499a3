import gzip

import pytest

from registra.errors import RegistraError
from registra.register.corpora import read_corpus, require_examples

FRENCH = "Le conseil municipal a voté hier soir le budget de la ville pour l'année prochaine."


def rows(path, content, **arguments):
    path.parent.mkdir(exist_ok=True)
    data = content.encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return [tuple(row.values())[1:-1] for row in read_corpus([path], **arguments).to_pylist()]


def test_multilingual_core_is_split_on_line_feeds_only_and_na_is_a_label(tmp_path):
    content = 'NA\t"open quote\rsame text\u2028still\n\tno label\nIP ds\t\nMT OS\tbir\\niki\n'
    assert rows(tmp_path / "jp" / "jp.tsv.gz", content) == [
        (1, '"open quote\rsame text\u2028still', "ja", ["NA"]),
        (4, "bir\niki", "ja", ["MT"]),
    ]


def test_english_core_has_an_id_and_old_codes(tmp_path):
    assert rows(tmp_path / "train.tsv", "NA PB\t3086555\tMy day\n", language="en") == [
        (1, "My day", "en", ["NA", "nb"])
    ]


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("own.csv", f'Register;Text\r\n"NA, ne";{FRENCH}\r\n', 2),
        ("own.tsv", f"My labels\n\ntext\tlabel\tlang\n{FRENCH}\tNE\tfr-FR\n", 4),
        ("core.tsv", f'\r"NA ne"\t"{FRENCH}"\t\r', 2),
        ("own.jsonl", f'{{"text": "{FRENCH}", "labels": ["NA", "ne"]}}\n', 1),
    ],
)
def test_a_users_table_is_read_in_any_usual_form(tmp_path, name, content, line):
    assert rows(tmp_path / name, content) == [(line, FRENCH, "fr", ["NA", "ne"])]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", "NA\tone\nNA XX\ttwo\n", r"a\.tsv, line 2: unknown label 'XX'"),
        ("a.csv", "text,label\none,NA\ntwo,gossip\n", r"a\.csv, line 3: unknown label 'gossip'"),
        ("a.csv", "text,label,lang\none,NA,klingonese\n", r"a\.csv, line 2: unknown language"),
        ("a.csv", "text,label\n", r"a\.csv holds no labelled text"),
        ("a.tsv", f"{FRENCH}\n", r"a\.tsv, line 1: expected labels, a tab and the text"),
    ],
)
def test_bad_input_is_refused_with_its_place(tmp_path, name, content, message):
    with pytest.raises(RegistraError, match=message):
        rows(tmp_path / name, content)


def test_a_class_without_examples_is_refused_with_the_lines_that_were_read(tmp_path):
    (tmp_path / "train.tsv").write_text("NA\tone\nOP\ttwo\n")
    with pytest.raises(RegistraError, match=r"no example of LY in .*train\.tsv \(lines 1 to 2\)"):
        require_examples(read_corpus([tmp_path]), ["NA", "LY", "OP"])


def test_the_published_corpora_are_read_whole(data):
    assert len(read_corpus([data / "registers" / "core"], "dev")) == 400 + 1075 + 832 + 857 + 464
    assert len(read_corpus([data / "registers" / "fincore2019"], "test", "fi")) == 445
