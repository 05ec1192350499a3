"""The files that a DuckDB query writes. Like any output, they replace nothing but Registra's own earlier ones."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import duckdb

from registra.errors import UsageError
from registra.outputs import RECORD, check_file, record_file
from registra.sources.streams import filesystem

Parameters = Sequence[Any] | Mapping[str, Any]

_PATH_SETTINGS = ("profile_output", "profiling_output", "log_query_path", "storage_path")
_FOLDER_OPTIONS = {"partition_by", "per_thread_output", "file_size_bytes", "row_groups_per_file", "export"}
_NO_FILE = re.compile(r"|:memory:.*|/dev/(?:stdout|stderr|null)")


@dataclass(frozen=True)
class _Token:
    word: str
    """In lower case and without double quotes. Empty for a string, which is never a keyword."""
    text: str
    start: int


def claim_outputs(query: str, parameters: Parameters) -> tuple[str, list[str]]:
    """Refuses a query that would write over the user's files. Returns the query to run, and where it writes."""
    outputs, script = [], query.encode()
    for statement in reversed(_statements(script)):  # From the end, so that an edit moves no earlier token.
        words = [token.word for token in statement]
        for position in _path_positions(words):
            path = _path(statement[position:], parameters)
            if _NO_FILE.fullmatch(path):
                continue
            if words[0] != "attach":
                _check(path, may_be_folder=not _FOLDER_OPTIONS.isdisjoint(words) or "storage_path" in words)
            elif re.search(r"read_only (true )?[,)]", " ".join(words)):
                continue
            else:
                path = re.sub(r"^(?:duckdb|sqlite):", "", path)
                try:
                    check_file(path)
                except UsageError as error:
                    if "(" in words:
                        raise UsageError(f"{error}; to read it, add the option READ_ONLY") from None
                    end = statement[-1].start + len(statement[-1].text.encode())
                    script = script[:end] + b"\n(READ_ONLY)" + script[end:]
                    continue
            outputs.append(path)
    return script.decode(), outputs


def record_outputs(outputs: Sequence[str]) -> None:
    for output in outputs:
        for file in _files_at(output):
            record_file(file)


def _statements(script: bytes) -> list[list[_Token]]:
    """DuckDB gives the byte at which each token starts. Comments stay with the token before them."""
    statements: list[list[_Token]] = [[]]
    for (start, kind), (end, _) in pairwise([*duckdb.tokenize(script.decode()), (len(script), None)]):
        text = script[start:end].decode()
        bare = re.split(r"\s|--|/\*", text)[0].strip('"').lower()
        if bare == ";":
            statements.append([])
        else:
            statements[-1].append(_Token("" if kind == duckdb.token_type.string_const else bare, text, start))
    return statements


def _path_positions(words: Sequence[str]) -> Iterator[int]:
    """The tokens of a statement at which a path to write to begins."""
    depths = _depths(words)
    for position, word in enumerate(words[:-1]):
        before = words[:position]
        if word == "to" and not depths[position] and _is_copy(before):
            yield position + 1
        elif word == "database" and before[-1:] == ["export"]:
            yield (words.index("to") if "to" in words[position:] else position) + 1
        elif word in _PATH_SETTINGS and words[0] in ("set", "pragma", "call") and words[position + 2 :]:
            yield position + 2
    if words[:1] == ["attach"]:
        options = ("attach", "or", "replace", "database", "if", "not", "exists")
        yield from [position for position, word in enumerate(words) if word not in options][:1]


def _is_copy(words: Sequence[str]) -> bool:
    """COPY FROM DATABASE writes to an attached database, which was checked when it was attached."""
    if not words or words[0] not in ("copy", "explain", "prepare") or "copy" not in words:
        return False
    return words[words.index("copy") + 1 :][:1] != ["from"]


def _path(tokens: Sequence[_Token], parameters: Parameters) -> str:
    """The value of the string, parameter or bracketed expression that `tokens` start with."""
    first, second = [*(token.word for token in tokens), ""][:2]
    try:
        if first == "?" and isinstance(parameters, Sequence):  # The path is the last thing that a COPY asks for.
            return str(parameters[-1])
        if first == "$":
            return str(parameters[second] if isinstance(parameters, Mapping) else parameters[int(second) - 1])
        if first in ("", "("):
            end = _depths([token.word for token in tokens]).index(0) + 1
            value = duckdb.connect().sql(f"SELECT {''.join(token.text for token in tokens[:end])}").fetchall()[0][0]
            if isinstance(value, str) and (first or second or len(tokens) == 1):
                return value
    except (duckdb.Error, LookupError, ValueError):
        pass
    raise UsageError(f"cannot tell which file {tokens[0].text.strip()} is: write its path in single quotes")


def _depths(words: Sequence[str]) -> list[int]:
    """How many brackets are open after each word."""
    return list(accumulate((word == "(") - (word == ")") for word in words))


def _check(path: str, may_be_folder: bool) -> None:
    store, place = filesystem(path)
    if may_be_folder and store.isdir(place):
        for file in _files_at(path):
            check_file(file)
        return
    check_file(path)
    if store.exists(place):  # DuckDB replaces a file by way of one with this name.
        folder, slash, name = path.rpartition("/")
        check_file(f"{folder}{slash}tmp_{name}")


def _files_at(path: str) -> list[str]:
    store, place = filesystem(path)
    store.invalidate_cache()
    names = [name for name in store.find(place) if not name.endswith(RECORD)]
    return [store.unstrip_protocol(name) for name in names] if "://" in path else names
