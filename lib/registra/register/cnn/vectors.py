"""Word vectors that are aligned across languages, in MUSE's .vec format."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import orjson
import regex

from registra.errors import RegistraError
from registra.outputs import whole_file
from registra.sources.streams import encoding_of, is_decoded, open_bytes, text_lines

_TOKEN = regex.compile(r"\w+|[^\w\s]")
_HEADER = regex.compile(r"\s*(\d{1,9})\s+([1-9]\d{0,4})\s*", regex.ASCII)
_FILE = regex.compile(r"(?:^|\.)([a-z]{2,3})\.vec(?:\.(?:gz|bz2|xz|zst))?$")
_LONGEST_LINE = 1 << 20
_FIELD_END = regex.compile(r"[ \t]")


def tokenise(text: str) -> list[str]:
    """Words and punctuation marks, in lower case like MUSE's."""
    return _TOKEN.findall(text.lower())


def tagged(language: str | None, word: str) -> str:
    """The tag tells English `on` from Finnish `on`."""
    return f"{language}:{word}"


@dataclass(frozen=True)
class Vectors:
    words: Sequence[str]
    matrix: np.ndarray
    """One float32 row per word."""

    @cached_property
    def rows(self) -> Mapping[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def look_up(self, text: str, language: str | None, limit: int) -> np.ndarray:
        """The rows of the first `limit` tagged words that have a vector."""
        rows, tag = self.rows, tagged(language, "")
        found = [row for word in tokenise(text) if (row := rows.get(tag + word)) is not None]
        return np.array(found[:limit], np.int32)

    def write(self, path: Path) -> None:
        with whole_file(path) as file:
            file.write(b"%d %d\n" % self.matrix.shape)
            for word, vector in zip(self.words, self.matrix, strict=True):
                # orjson formats an array several times faster than Python or numpy.
                numbers = orjson.dumps(vector.round(6), option=orjson.OPT_SERIALIZE_NUMPY)
                file.write(b"%s %s\n" % (word.encode(), numbers[1:-1].replace(b",", b" ")))


def vector_files(folder: Path, required: Iterable[str] = ()) -> dict[str, Path]:
    """The files of a folder, such as fi.vec or wiki.multi.fi.vec.gz, by language."""
    files = {named[1]: file for file in sorted(folder.glob("*")) if (named := _FILE.search(file.name.lower()))}
    missing = [language for language in required if language not in files]
    if missing or not files:
        name = missing[0] if missing else "LANGUAGE"
        raise RegistraError(
            f"{folder} holds no {name}.vec or wiki.multi.{name}.vec: "
            "add MUSE's file, or derive one with `registra train vectors`"
        )
    return files


def read_aligned(files: Mapping[str, Path], limit: int) -> Vectors:
    """The tagged vectors of several languages, `limit` of each."""
    parts = {language: read_vectors(file, limit) for language, file in files.items()}
    if len({part.matrix.shape[1] for part in parts.values()}) > 1:
        sizes = ", ".join(f"{files[language]}, line 1: {part.matrix.shape[1]}" for language, part in parts.items())
        raise RegistraError(f"the vectors differ in size, so they are not aligned ({sizes})")
    words = [tagged(language, word) for language, part in parts.items() for word in part.words]
    return Vectors(words, np.concatenate([part.matrix for part in parts.values()]))


def read_vectors(path: Path, limit: int) -> Vectors:
    """The first `limit` vectors. Of words that differ only in case, the first and so most frequent is kept."""
    lines = _lines(path)
    number, first = next(lines, (1, ""))
    if not (header := _HEADER.fullmatch(first)) or not int(header[1]):
        raise RegistraError(f"{path}, line {number}: expected the number of words and their size, such as `200000 300`")
    count, size = int(header[1]), int(header[2])
    found: dict[str, np.ndarray] = {}
    read = 0
    for number, line in lines:
        read += 1
        if read > count:
            raise RegistraError(f"{path}, line {number}: more words than the {count} that the first line announces")
        word, numbers = [*_FIELD_END.split(line, 1), ""][:2]
        found.setdefault(word.lower(), _parse(numbers, size, f"{path}, line {number}"))
        if len(found) == limit:
            break
    if len(found) < limit and read < count:
        raise RegistraError(f"{path}, line {number}: the file ends after {read} of {count} words; fetch it again")
    return Vectors(list(found), np.stack(list(found.values())))


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with open_bytes(str(path)) as file:
        for number, line in enumerate(text_lines(file, encoding_of(file, "utf-8"), _LONGEST_LINE), 1):
            if line is None or not is_decoded(line):
                raise RegistraError(f"{path}, line {number}: this is not a line of UTF-8 text with one word's vector")
            if line.strip():
                yield number, line


def _parse(numbers: str, size: int, place: str) -> np.ndarray:
    fields = numbers.split()
    if len(fields) != size:
        raise RegistraError(f"{place}: expected a word and {size} numbers, found {len(fields)}")
    try:
        vector = np.array(fields, np.float32)
    except ValueError as error:
        raise RegistraError(f"{place}: {error}") from None
    if not np.isfinite(vector).all():
        raise RegistraError(f"{place}: a number is infinite or NaN")
    return vector
