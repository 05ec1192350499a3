import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from registra.errors import RegistraError
from registra.register.cnn.vectors import Vectors, read_aligned, read_vectors, tokenise, vector_files

CLEAN = "3 2\non 1 0\nä\u00a0ö 0.5 -2e-1\n, 0 1\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", " \r\n\r\n").encode(),
        CLEAN.replace(" ", "\t").rstrip().encode(),
        CLEAN.upper().encode(),
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
    ids=["clean", "bom", "utf-16", "spaced", "tabs", "capitals", "gzip"],
)
def test_a_file_is_read_however_it_was_saved(tmp_path, content):
    (path := tmp_path / "fi.vec").write_bytes(content)
    vectors = read_vectors(path, 10)
    assert vectors.words == ["on", "ä\u00a0ö", ","]
    np.testing.assert_allclose(vectors.matrix, [[1, 0], [0.5, -0.2], [0, 1]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "line 1: expected the number of words"),
        (b"on 1 0\n", "line 1: expected the number of words"),
        (b"2 2\non 1 0\nei 1\n", "line 3: expected a word and 2 numbers, found 1"),
        (b"2 2\non 1 0\n\nei 1 0,5\n", "line 4: .*0,5"),
        (b"1 2\non nan 0\n", "line 2: a number is infinite or NaN"),
        (b"1 2\n\xe4 1 0\n", "line 2: .*UTF-8"),
        (b"3 2\non 1 0\n", "line 2: the file ends after 1 of 3 words"),
        (b"1 2\non 1 0\nei 1 0\n", "line 3: more words than the 1"),
    ],
)
def test_a_malformed_file_is_refused_with_its_line(tmp_path, content, message):
    (path := tmp_path / "fi.vec").write_bytes(content)
    with pytest.raises(RegistraError, match=f"{path}, {message}"):
        read_vectors(path, 10)


def test_language_tags_keep_equal_words_apart_and_the_limit_is_per_language(tmp_path):
    (tmp_path / "wiki.multi.en.vec").write_text("3 1\non 1\nthe 2\nrare 3\n")
    (tmp_path / "fi.vec").write_text("1 1\non 4\n")
    vectors = read_aligned(vector_files(tmp_path), 2)

    def values(text, language, limit=9):
        return vectors.matrix[vectors.look_up(text, language, limit), 0].tolist()

    assert values("On the rare", "en") == [1, 2]
    assert values("On the rare", "fi") == [4]
    assert values("rare rare the on", "en", limit=1) == [2]
    assert values("on", None) == []


def test_missing_and_unequal_vectors_are_refused(tmp_path):
    (tmp_path / "en.vec").write_text("1 1\non 1\n")
    (tmp_path / "fi.vec").write_text("1 2\non 1 2\n")
    with pytest.raises(RegistraError, match=r"no sv\.vec"):
        vector_files(tmp_path, ["en", "sv"])
    with pytest.raises(RegistraError, match=r"not aligned .*fi\.vec, line 1: 2"):
        read_aligned(vector_files(tmp_path), 9)


def test_tokens_are_words_and_marks():
    assert tokenise("Don't, हिन्दी!") == ["don", "'", "t", ",", "हिन्दी", "!"]


@given(text=st.text(min_size=1))
def test_any_tokens_survive_writing_and_reading(tmp_path_factory, text):
    words = list(dict.fromkeys(["a", *tokenise(text)]))
    matrix = np.random.default_rng(0).normal(size=(len(words), 3)).astype(np.float32)
    Vectors(words, matrix).write(path := tmp_path_factory.getbasetemp() / "any.vec")
    found = read_vectors(path, 10**6)
    assert found.words == words
    np.testing.assert_allclose(found.matrix, matrix, atol=1e-6)
