"""From the paths, folders, globs and URIs that a user gives to the files to read."""

import glob
import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import xxhash

from registra.credentials import signed, storable
from registra.errors import RegistraError, UsageError
from registra.sources.delta import DeltaFile, delta_files
from registra.sources.delta_storage import own_file_test
from registra.sources.formats import sniff_format, split_name
from registra.sources.options import IngestOptions
from registra.sources.records import UnreadableInput
from registra.sources.streams import CONVOKIT_FILE, filesystem, open_bytes

log = logging.getLogger(__name__)

# What a lake writes outside its tables and hidden folders: MLflow's database, and the crawler's archives.
_LAKE_FILE = re.compile(r"mlflow\.db(?:-\w+)?|archives/\d{6}-[^/]+-\d{4}\.warc\.gz")
_VERSION_KEYS = (
    "ETag",
    "etag",
    "generation",
    "mtime",
    "LastModified",
    "Last-Modified",
    "last_modified",
    "updated",
    "created",
)


class NoFiles(UsageError):
    """A path or a pattern stands for no file at all."""


@dataclass(frozen=True)
class Input:
    uri: str
    """An absolute path, or a URI without its credentials, which `open_stored` still finds in it."""
    name: str
    """The name of the file without its suffixes, or of the Delta table or ConvoKit folder that it is part of."""
    size: int
    fingerprint: str
    """Changes when the file does."""
    format: str | None
    """A key of FORMATS. None for a file that was asked for by name and cannot be read."""
    delta: DeltaFile | None = None


def list_inputs(patterns: Sequence[str], options: IngestOptions | None = None, skip: str | None = None) -> list[Input]:
    """Each file once, sorted. `skip` is the lake: folders and globs pass over its own files, but not the user's."""
    inputs: dict[str, Input] = {}
    for pattern in map(str, patterns):
        lister = _Lister(pattern, options or IngestOptions(), skip)
        try:
            found = list(lister.inputs())
        except RegistraError:
            raise
        except Exception as error:  # each store's client has errors of its own, for keys and connections
            raise UsageError(f"cannot list {pattern}: {error}") from None
        if lister.unknown:
            examples = ", ".join(lister.unknown[:3]) + (", ..." if len(lister.unknown) > 3 else "")
            log.warning(f"{storable(pattern)}: passed over {len(lister.unknown)} of unknown format: {examples}")
        if not found and not lister.has_table:
            if lister.unknown:
                raise UsageError(f"{pattern} holds no file of a known format: set ingest.format")
            raise NoFiles(f"{pattern} matches no file")
        for file in found:
            if _differ_by_token_alone(inputs.setdefault(file.uri, file), file):
                number = next(number for number in count(2) if f"{file.uri}#{number}" not in inputs)
                uri = storable(f"{signed(file.uri)}#{number}")
                inputs[uri] = replace(file, uri=uri)
    return sorted(inputs.values(), key=lambda file: file.uri)


def name_and_format(uri: str) -> tuple[str, str | None]:
    """On the web, the query is no part of a file's name."""
    return split_name(re.split(r"[?#]", uri)[0] if uri.startswith(("http://", "https://")) else uri)


def _differ_by_token_alone(first: Input, second: Input) -> bool:
    """Two files whose URLs are alike but for their credentials, as some links to shared files are."""
    return signed(first.uri) != signed(second.uri) and first.fingerprint != second.fingerprint


class _Lister:
    def __init__(self, pattern: str, options: IngestOptions, skip: str | None) -> None:
        self._store, self._path = filesystem(pattern)
        self._scheme = "" if "file" in self._store.protocol else pattern.partition("://")[0]
        self._format = options.format
        self._skip = skip and self._uri_of(skip)
        self._tables: dict[str, Callable[[str], bool] | None] = {}
        self._visited: set[str] = set()
        self.unknown: list[str] = []
        self.has_table = False

    def inputs(self) -> Iterator[Input]:
        self._store.invalidate_cache()
        if self._store.exists(self._path):
            entry = self._resolved(self._store.info(self._path))
            yield from self._folder(entry["name"]) if entry["type"] == "directory" else self._file(entry, named=True)
        elif glob.has_magic(self._path.partition("?")[0] if self._scheme.startswith("http") else self._path):
            yield from self._matches()

    def _matches(self) -> Iterator[Input]:
        parts = self._path.split("/")
        # A folder that exists is meant as it is written, even with brackets in its name.
        magic = [n for n, part in enumerate(parts) if glob.has_magic(part)]
        depth = next((n for n in magic if not self._store.exists("/".join(parts[: n + 1]))), len(parts))
        pattern = "/".join([*map(glob.escape, parts[:depth]), *parts[depth:]])
        folders: set[str] = set()
        for name, entry in sorted(self._store.glob(pattern, detail=True).items()):
            is_hidden = _any_hidden(name.split("/")[depth:]) and not _any_hidden(parts[depth:])
            # A folder speaks for its files: a Delta table holds some that are no longer part of it.
            if not is_hidden and name.rpartition("/")[0] not in folders:
                yield from self._entry(entry)
            if entry["type"] == "directory":
                folders.add(name)

    def _entry(self, entry: Mapping[str, Any]) -> Iterator[Input]:
        entry = self._resolved(entry)
        if entry["type"] == "directory":
            yield from self._folder(entry["name"])
        elif not self._is_the_lakes(self._uri(entry["name"])):
            yield from self._file(entry, named=False)

    def _is_the_lakes(self, uri: str) -> bool:
        if not self._skip or not uri.startswith(f"{self._skip}/"):
            return False
        if _LAKE_FILE.fullmatch(uri.removeprefix(f"{self._skip}/")):
            # Someone who names the lake's archives wants them read.
            return not self._uri(self._path).startswith(f"{self._skip}/archives")
        folder, _, name = uri.rpartition("/")
        is_table_file = self._lake_table(folder)
        return bool(is_table_file and is_table_file(name))

    def _lake_table(self, folder: str) -> Callable[[str], bool] | None:
        """If the folder is one of the lake's tables, the test for its own files."""
        if folder.rpartition("/")[0] != self._skip:
            return None
        if folder not in self._tables:
            self._tables[folder] = own_file_test(self._store, folder)
        return self._tables[folder]

    def _folder(self, path: str) -> Iterator[Input]:
        uri = self._uri(path)
        if uri in self._visited:  # links can make a loop
            return
        self._visited.add(uri)
        entries = {entry["name"].rstrip("/").rpartition("/")[2]: entry for entry in self._store.ls(path, detail=True)}
        if "_delta_log" in entries and not self._lake_table(uri):
            self.has_table = True
            for file, size, delta in delta_files(uri):
                fingerprint = _fingerprint(file, size, delta.live.hex())
                yield Input(file, uri.rpartition("/")[2], size, fingerprint, "parquet", delta)
            return
        corpus = [name for name in entries if name.startswith(CONVOKIT_FILE)]
        for name in corpus if corpus and {"corpus.json", "index.json"} & set(entries) else sorted(entries):
            if not _any_hidden([name]) and entries[name]["name"].rstrip("/") != path.rstrip("/"):
                yield from self._entry(entries[name])

    def _file(self, entry: Mapping[str, Any], named: bool) -> Iterator[Input]:
        uri = storable(self._uri(entry["name"]))
        name, format_name = name_and_format(uri)
        format_name = self._format or format_name
        # A folder's notebooks and maps are JSON too, so only a file without a suffix of its own is looked into.
        is_dump = "." not in name or name != uri.rpartition("/")[2]
        if format_name is None and entry["type"] == "file" and (named or is_dump):
            with suppress(UnreadableInput), open_bytes(uri) as stream:
                format_name = sniff_format(stream)
        if entry["type"] != "file" and named:
            raise UsageError(f"{uri} is a pipe or a device, which cannot be read twice: save it to a file")
        if format_name is None and not named:
            self.unknown.append(uri.rpartition("/")[2])
            return
        if uri.rpartition("/")[2].startswith(CONVOKIT_FILE):
            name = uri.split("/")[-2] or name
        version = next((entry[key] for key in _VERSION_KEYS if entry.get(key)), None)
        yield Input(uri, name, entry["size"] or 0, _fingerprint(uri, entry["size"], version), format_name)

    def _resolved(self, entry: Mapping[str, Any]) -> Mapping[str, Any]:
        """A link has the size and time of its target, and its own name."""
        if self._scheme or not entry.get("islink") or not Path(entry["name"]).exists():
            return entry
        target = self._store.info(str(Path(entry["name"]).resolve()))
        return {**target, "name": entry["name"]} if target["type"] != "directory" else target

    def _uri(self, path: str) -> str:
        if not self._scheme:
            # One spelling for each file, however its folder was reached.
            local = Path(path)
            return str(local.resolve() if local.is_dir() else local.parent.resolve() / local.name)
        return path if "://" in path else f"{self._scheme}://{path.rstrip('/')}"

    def _uri_of(self, place: str) -> str | None:
        store, path = filesystem(place)
        return self._uri(path) if store.protocol == self._store.protocol else None


def _any_hidden(names: Sequence[str]) -> bool:
    return any(name.startswith((".", "_", "~$")) for name in names)


def _fingerprint(*facts: object) -> str:
    return xxhash.xxh3_128_hexdigest(repr(facts).encode())
