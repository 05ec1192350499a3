"""Writing the files and folders that users ask for, over nothing but Registra's own earlier output.

Each output gets a hidden record of what was written: `.NAME.registra` beside a file, `.registra` in a folder. A file
is Registra's while it matches its record, on whichever machine. Once it is edited or replaced, it is the user's.
"""

import hashlib
import io
import json
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

import xxhash

from registra.errors import RegistraError, UsageError
from registra.sources.streams import COMPRESSION_SUFFIXES, filesystem

RECORD = ".registra"
_DRAFT_FOLDER = ".registra.draft"
_WAY_OUT = "name another output, or move or delete it yourself"

Location = str | Path
Record = dict[str, list[str]]
"""From a file's name to its fingerprint. While a file is being replaced it has two, so a kill loses neither."""


@dataclass(frozen=True)
class _Place:
    store: Any
    path: str

    @classmethod
    def of(cls, location: Location) -> "_Place":
        """Links are followed, so that a file has one place however it is spelled."""
        store, path = filesystem(str(location))
        store.invalidate_cache()
        return cls(store, str(Path(path).resolve()) if "file" in store.protocol else path.rstrip("/"))

    @property
    def is_local(self) -> bool:
        return "file" in self.store.protocol

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> "_Place":
        return _Place(self.store, self.path.rpartition("/")[0])

    def __truediv__(self, name: str) -> "_Place":
        return _Place(self.store, f"{self.path}/{name}")

    def exists(self) -> bool:
        return bool(self.store.exists(self.path))

    def holds(self, other: "_Place") -> bool:
        return self.store.protocol == other.store.protocol and f"{other.path}/".startswith(f"{self.path}/")

    def fingerprint(self) -> str:
        """An object store's own checksum saves downloading the file."""
        if checksum := self.store.info(self.path).get("ETag"):
            return str(checksum)
        with self.store.open(self.path, "rb") as file:
            return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def check_place(output: Location, inputs: Iterable[Location | None] = ()) -> None:
    """Refuse a place that holds one of the command's inputs, lies in a Delta table, or cannot be written."""
    place = _Place.of(output)
    for given in filter(None, inputs):
        if place.holds(_Place.of(given)):
            raise UsageError(f"{given} is an input, and writing {output} would replace it: name another output")
    for folder in map(str, (PurePosixPath(place.path), *PurePosixPath(place.path).parents)):
        if folder not in (".", "/") and (_Place(place.store, folder) / "_delta_log").exists():
            raise UsageError(f"{output} lies in the Delta table {folder}: name a place outside it")
    if place.is_local and not Path(place.path).is_dir():
        nearest = next(folder for folder in Path(place.path).parents if folder.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise RegistraError(f"cannot write {output}: {nearest} is not a folder that you may write in")


def check_file(
    output: Location, inputs: Iterable[Location | None] = (), known: Callable[[BinaryIO], bool] | None = None
) -> None:
    """Refuse a file unless it is new, empty or Registra's own. `known` recognises one from before records were kept."""
    place = _Place.of(output)
    check_place(output, inputs)
    _compression_of(output)
    if not place.exists():
        return
    entry = place.store.info(place.path)
    if entry["type"] != "file":
        kind = "a folder: name a file in it" if entry["type"] == "directory" else "a pipe or a device: name a file"
        raise UsageError(f"{output} is {kind}")
    if not entry["size"]:
        return
    if written := _read_record(_record_of(place)).get(place.name):
        if place.fingerprint() not in written:
            raise UsageError(f"{output} has changed since Registra wrote it: {_WAY_OUT}")
        return
    with place.store.open(place.path, "rb") as file:
        if not (known and known(file)):
            raise UsageError(f"{output} exists, and Registra has no record of writing it: {_WAY_OUT}")


def record_file(output: Location) -> None:
    """Mark a file as Registra's own. For a writer that cannot use `whole_file`, after `check_file` and writing."""
    place = _Place.of(output)
    _write_record(_record_of(place), {place.name: [place.fingerprint()]})


@contextmanager
def whole_file(output: Location, known: Callable[[BinaryIO], bool] | None = None) -> Iterator[BinaryIO]:
    """A file that has another name until it is whole, so that nobody reads half of it. Its suffix may compress it."""
    check_file(output, known=known)
    place = _Place.of(output)
    with _draft_of(output) as draft:
        with draft.store.open(draft.path, "wb", compression=_compression_of(output)) as file:
            yield file
        check_file(output, known=known)  # The user may have saved something there in the meantime.
        versions = [each.fingerprint() for each in (place, draft) if each.exists()]
        _write_record(_record_of(place), {place.name: versions})
        place.store.mv(draft.path, place.path)
        record_file(output)


@contextmanager
def whole_text(output: Location, encoding: str = "utf-8") -> Iterator[io.StringIO]:
    """A `whole_file` for a short text."""
    yield (text := io.StringIO(newline=""))
    with whole_file(output) as file:
        file.write(text.getvalue().encode(encoding))


@contextmanager
def edited_file(original: Location) -> Iterator[BinaryIO]:
    """The new version of a file that the user has asked to change. It stays theirs; FILE.bak keeps the old one."""
    place = _Place.of(original)
    with _draft_of(original) as draft:
        with draft.store.open(draft.path, "wb", compression=_compression_of(original)) as file:
            yield file
        with whole_file(f"{original}.bak") as backup:
            backup.write(place.store.cat_file(place.path))
        if place.is_local:
            shutil.copymode(place.path, draft.path)
        place.store.mv(draft.path, place.path)


def check_folder(
    output: Location, inputs: Iterable[Location | None] = (), known: Callable[[Path], bool] | None = None
) -> None:
    """Refuse a local folder unless it is new, empty or Registra's own. Files that the user added to one may stay."""
    if "://" in str(output):
        raise UsageError(f"{output} is a URI: name a local folder")
    place = _Place.of(output)
    check_place(output, inputs)
    folder = Path(place.path)
    if not folder.exists():
        return
    if not folder.is_dir():
        raise UsageError(f"{output} is a file: name a folder")
    if written := _read_record(place / RECORD):
        for name in written.keys() & _files_in(folder):
            if (place / name).fingerprint() not in written[name]:
                raise UsageError(f"{Path(output, name)} has changed since Registra wrote it: {_WAY_OUT}")
    elif (found := next(_visible(folder), None)) and not (known and known(folder)):
        raise UsageError(f"{output} holds {found}, which Registra has no record of writing: name an empty folder")


@contextmanager
def whole_folder(
    output: Location, last: str | None = None, known: Callable[[Path], bool] | None = None
) -> Iterator[Path]:
    """An empty folder to write in, whose files then take the place of those that Registra wrote to `output` before.

    The file `last` is missing while they do, so that a reader who needs it never finds a mix of old and new."""
    check_folder(output, known=known)
    place = _Place.of(output)
    draft = Path(place.path, _DRAFT_FOLDER)
    shutil.rmtree(draft, ignore_errors=True)  # of a writer that was killed
    draft.mkdir(parents=True)
    try:
        yield draft
        check_folder(output, known=known)
        _replace_files(place, draft, last, known)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def _draft_of(output: Location) -> Iterator[_Place]:
    place = _Place.of(output)
    draft = place.parent / f".{place.name}.{secrets.token_hex(4)}.draft"
    try:
        place.store.makedirs(place.parent.path or "/", exist_ok=True)
        yield draft
    except OSError as error:
        raise RegistraError(f"cannot write {output}: {error.strerror or error}") from None
    finally:
        if draft.exists():
            place.store.rm_file(draft.path)


def _compression_of(output: Location) -> str | None:
    from fsspec.utils import infer_compression

    compression: str | None = infer_compression(str(output))
    if not compression and str(output).lower().endswith(COMPRESSION_SUFFIXES):
        raise UsageError(f"{output}: to compress it, end the name in .gz, .zst, .bz2 or .xz")
    return compression


def _replace_files(place: _Place, draft: Path, last: str | None, known: Callable[[Path], bool] | None) -> None:
    folder = Path(place.path)
    new = {name: [(place / _DRAFT_FOLDER / name).fingerprint()] for name in _files_in(draft) - {RECORD}}
    present, old = _files_in(folder), _read_record(place / RECORD)
    if not old and known and known(folder):
        old = {name: [(place / name).fingerprint()] for name in new.keys() & present}
    if foreign := sorted((new.keys() & present) - old.keys()):
        raise UsageError(f"{folder / foreign[0]} exists, and Registra has no record of writing it: {_WAY_OUT}")
    _write_record(place / RECORD, {name: old.get(name, []) + new.get(name, []) for name in old | new})
    for name in sorted(old.keys() & present, key=lambda name: name != last):
        (folder / name).unlink()
    for name in sorted(new, key=lambda name: name == last):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(folder / name)
    _write_record(place / RECORD, new)


def _files_in(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def _visible(folder: Path) -> Iterator[str]:
    """A folder that holds only such files as .gitkeep and .DS_Store is empty."""
    return (path.name for path in sorted(folder.iterdir()) if not path.name.startswith("."))


def _record_of(file: _Place) -> _Place:
    return file.parent / f".{file.name}{RECORD}"


def _read_record(record: _Place) -> Record:
    """A record that is missing or damaged vouches for nothing."""
    try:
        return dict(json.loads(record.store.cat_file(record.path))["written"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}


def _write_record(record: _Place, written: Record) -> None:
    draft = f"{record.path}.{secrets.token_hex(4)}"
    record.store.pipe_file(draft, json.dumps({"written": written}, sort_keys=True).encode())
    record.store.mv(draft, record.path)
