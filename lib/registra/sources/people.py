"""The people in one row of a table: found in its fields at any depth, and replaced by their pseudonyms."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import quote

import orjson

from registra.sources.cells import cell_text, match_columns
from registra.sources.mentions import replace_mentions
from registra.sources.personal import Holds, author_fields, classify
from registra.sources.pseudonyms import Pseudonyms

# Lakes hold pseudonyms of the first of these that a profile has, so new ones go last.
_PROFILE_NAMES = ("screen_name", "username", "handle", "login", "name", "id", "acct", "display_name", "email", "did")
_NOBODY = {"true", "false", "[deleted]"}
_QUOTED_FIELD = re.compile(r"""(["'](\w+)["']: ?["'])([^"']+)""")
# Not so an image such as icon@2x.png, or a mail's Message-ID in its angle brackets.
_EMAIL_ADDRESS = re.compile(r" *[\w.+'-]{1,64}@(?!\dx\.)(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2,24} *")
_LONGEST_LITERAL = 100_000


def unpacked(value: Any) -> Any:
    """The object or list that a CSV cell spells, in JSON or as pandas writes it; any other value as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return orjson.loads(value)
        not_a_literal = suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
        if len(value) <= _LONGEST_LITERAL:
            with not_a_literal, warnings.catch_warnings(action="ignore"):  # about unknown escapes
                return orjson.loads(json.dumps(ast.literal_eval(value.strip())))
    return value


def name_of(person: Any) -> str | None:
    """The name by which an author's cell, which may be a whole profile, is known."""
    if isinstance(profile := unpacked(person), dict):
        spelled = match_columns(map(str, profile), {name: [name] for name in _PROFILE_NAMES})
        person = next(filter(None, map(profile.get, (*_PROFILE_NAMES, *spelled.values()))), None)
    return (cell_text(person) or "").strip() or None


def author_of(cells: Mapping[str, Any]) -> str | None:
    """The author of a row that has no author column."""
    kinds = classify(tuple(cells), is_row=True)
    people = (cells[field] for field in author_fields(tuple(cells)) if _is_person(kinds[field], cells[field]))
    author = next(filter(None, map(name_of, people)), None)
    return handles_by_id(cells).get(author, author) if author and author.isdigit() else author


def handles_by_id(value: Any) -> dict[str, str]:
    """Twitter and Discord refer to a person by a number, and may give their profile elsewhere in the row."""
    value = unpacked(value)
    inner = value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else ()
    handles = {}
    for part in map(unpacked, inner):
        if isinstance(part, Mapping) and (handle := cell_text(part.get("screen_name") or part.get("username"))):
            handles[cell_text(part.get("id")) or ""] = handle
        if isinstance(part, Mapping | list):
            handles |= handles_by_id(part)
    return handles


def names_in(cells: Mapping[str, Any]) -> set[str]:
    """Every value of a personal field, in lower case."""
    names: set[str] = set()

    def note(value: str) -> str:
        names.add(value.removeprefix("@").lower())
        return value

    _rewritten(cells, note, str, is_row=True)
    return names


class People:
    """Hides one row's people. A name has the same pseudonym as an author, in a mention and in an address."""

    def __init__(
        self, pseudonyms: Pseudonyms, cells: Mapping[str, Any], names: set[str], author: str | None, on_reddit: bool
    ) -> None:
        self._of, self._cells, self._on_reddit = pseudonyms.of, cells, on_reddit
        self._author = (author or "").removeprefix("@").lower()
        self._names = (names | {self._author}) - {""}
        # An id that is a number could be any number in an address. The longest name goes first: it may hold another.
        words = (name for name in self._names if not name.isdigit() and len(name) < 100 and "/" not in name)
        self._words = sorted(words, key=lambda name: (name != self._author, -len(name), name))[:100]

    def is_name(self, value: str) -> bool:
        return value.removeprefix("@").lower() in self._words

    def in_text(self, text: str) -> str:
        return replace_mentions(text, self._mentioned, self._names, self._on_reddit)

    def in_url(self, url: str) -> str:
        """A newspaper may be the author of its own pages, so a URL keeps its host."""
        return self._hide(self.in_text(url), self._words, before=r"(?:(?<=[^/][/~=])|(?<=/@))")

    def in_cells(self, cells: Mapping[str, Any]) -> dict[str, Any]:
        hidden: dict[str, Any] = _rewritten(cells, self._in_personal, self._in_other, is_row=True)
        return hidden

    @cached_property
    def _handles(self) -> dict[str, str]:
        return handles_by_id(self._cells)

    def _mentioned(self, name: str) -> str:
        return self._of(self._handles.get(name, name) if name.isdigit() else name)

    def _in_personal(self, value: str) -> str:
        is_profile = "://" in value and self.is_name(value.rstrip("/").rpartition("/")[2])
        return self.in_url(value) if is_profile else self._of(value)

    def _in_other(self, value: str) -> str:
        if "://" in value or value.startswith("/"):
            value = self.in_url(value)
            if " " not in value:
                return value
        else:
            value = self.in_text(value)
        # Another person's short name may as well be a word, so only full names and e-mail addresses are sought.
        sought = [name for name in self._words if (name == self._author and len(name) > 2) or {" ", "@"} & set(name)]
        return self._hide(value, sought, before=r"(?<!\w)")

    def _hide(self, value: str, names: list[str], before: str) -> str:
        for name in names:
            for spelling in _spellings(name):
                if spelling in value.lower():
                    pattern = rf"{before}{re.escape(spelling)}(?!\w)"
                    value = re.sub(pattern, self._of(name), value, flags=re.IGNORECASE)
        return value


def _spellings(name: str) -> Iterator[str]:
    yield name
    if " " in name or not name.isascii():
        yield from (quote(name, errors="replace").lower(), name.replace(" ", "-"))


def _is_person(kind: Holds, value: Any) -> bool:
    if kind == Holds.OTHER:  # A survey may call any question Q1.
        return isinstance(value, str) and "@" in value and bool(_EMAIL_ADDRESS.fullmatch(value))
    if kind == Holds.PERSON:
        return True
    return isinstance(value := unpacked(value), dict | list) or (isinstance(value, str) and "@" in value)


def _rewritten(
    value: Any,
    personal: Callable[[str], str],
    other: Callable[[str], str],
    is_person: bool = False,
    is_row: bool = False,
) -> Any:
    """A copy in which each personal value has passed through `personal`, and each other string through `other`."""
    if isinstance(value, Mapping):
        kinds = classify(tuple(map(str, value)), is_person, is_row)
        return {
            field: _rewritten(cell, personal, other, _is_person(kinds[str(field)], cell) and not _is_count(field, cell))
            for field, cell in value.items()
        }
    if isinstance(value, list | tuple):
        # Arrow gives a map as a list of pairs.
        if value and all(isinstance(pair, tuple) and len(pair) == 2 for pair in value):
            return list(_rewritten(dict(value), personal, other, is_person).items())
        if not is_person and set(map(type, value)) <= {int, float}:  # a vector, which may be long
            return value
        return [_rewritten(item, personal, other, is_person) for item in value]
    if (inner := unpacked(value)) is not value:
        changed = _rewritten(inner, personal, other, is_person)
        return value if changed == inner else changed
    if is_person:
        text = (cell_text(value) or "").strip()
        return personal(text) if text and text.lower() not in _NOBODY else value
    if not isinstance(value, str):
        return value
    if value.startswith(("{", "[")):  # JSON that was cut off, as a spreadsheet does to a long cell
        value = _QUOTED_FIELD.sub(lambda field: field[1] + _in_loose_field(field[2], field[3], personal), value)
    return other(value)


def _in_loose_field(field: str, value: str, personal: Callable[[str], str]) -> str:
    return personal(value) if field == "name" or classify((field,))[field] == Holds.PERSON else value


def _is_count(field: Any, value: Any) -> bool:
    """Such as `mentions: 3`."""
    name = str(field).lower()
    return (
        name.endswith("s")
        and not name.endswith(("ids", "ss"))
        and isinstance(value, int | str)
        and str(value).isdigit()
    )
