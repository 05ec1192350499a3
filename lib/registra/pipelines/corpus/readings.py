"""What `inputs` tells of a file: whether it must be read, its data set, and what it was before it changed or moved."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import xxhash

from registra.lake.store import Lake
from registra.lake.tables.records import INPUTS
from registra.learning.model import model_version
from registra.settings import Settings
from registra.sources.formats import FORMATS
from registra.sources.listing import Input
from registra.sources.streams import filesystem
from registra.text.digest import digest

# Raise one when a release reads the same files differently enough that lakes should read them again.
ARCHIVE_READER, FILE_READER = 1, 2
_OPENING_BYTES = 1 << 16

Reading = dict[str, Any]
"""A row of `inputs`."""


def version(settings: Settings, file_format: str | None) -> str:
    """A hash of the settings that can change what a file of this format reads as."""
    general = {"dataset", "format", "max_record_bytes"}
    sections: dict[str, Any] = {"ingest": True, "reddit": True, "extraction": True, "language": True}
    if file_format == "text":
        sections = {"ingest": general | {"encoding"}, "language": True}
    elif file_format in FORMATS and not FORMATS[file_format].is_table:
        sections = {"ingest": general, "extraction": True, "language": True}
    chosen = settings.model_dump(include=sections, exclude={"ingest": {"stable_ids"}}, exclude_defaults=True)
    if folder := chosen.get("extraction", {}).get("model"):
        chosen["extraction"]["model"] = model_version(Path(folder))
    changed = [f"{section}.{name}={value}" for section, values in chosen.items() for name, value in values.items()]
    return digest(str(ARCHIVE_READER if file_format == "warc" else FILE_READER), *sorted(changed), size=6)


class Readings:
    """A file's `family` stays the same when the file changes or moves; the files of a Delta table share one."""

    def __init__(self, lake: Lake, settings: Settings) -> None:
        self._chosen = settings.ingest.dataset
        self._version = cache(lambda file_format: version(settings, file_format))
        self._families: dict[str, list[Reading]] = defaultdict(list)
        self._last: dict[tuple[str, str], Reading] = {}
        self._first_datasets: dict[str, str] = {}
        for row in sorted(lake.rows(INPUTS), key=lambda row: row["batch"]):
            # Release 0.2.0 stored neither a family nor an edition.
            last = self._last.get((row["source"], row["dataset"]))
            unchanged = last and last["fingerprint"] == row["fingerprint"]
            row["edition"] = row["edition"] or (last["edition"] if last and unchanged else row["batch"])
            self._families[row["family"] or row["origin"]].append(row)
            self._last[row["source"], row["dataset"]] = row
            self._first_datasets.setdefault(row["source"], row["dataset"])

    def is_done(self, file: Input) -> bool:
        """Only the last reading counts: a file or a setting that is put back has changed too."""
        last = self._last.get((file.uri, self._chosen or self._first_datasets.get(file.uri, "")), {})
        return (last.get("fingerprint"), last.get("version")) == (file.fingerprint, self._version(file.format))

    def describe(self, new: Sequence[Input], listed: Sequence[Input]) -> dict[str, Reading]:
        """For each new file, its row of `inputs` short of the counts. One that has changed has no edition yet."""
        families = self._find_families(new, {_origin(file) for file in listed})
        datasets = {family: rows[0]["dataset"] for family, rows in self._families.items()}
        taken = {row["dataset"] for row in self._last.values()}
        described = {}
        for file in new:
            family = families[_origin(file)]
            if family not in datasets:
                datasets[family] = self._chosen or next(name for name in _names(file) if name not in taken)
                taken.add(datasets[family])
            dataset = self._chosen or datasets[family]
            last = self._last.get((file.uri, dataset), {})
            described[file.uri] = {
                "source": file.uri,
                "origin": _origin(file),
                "family": family,
                "dataset": dataset,
                "fingerprint": file.fingerprint,
                "opening": _opening(file),
                "edition": last["edition"] if last.get("fingerprint") == file.fingerprint else None,
                "size": file.size,
                "version": self._version(file.format),
            }
        return described

    def predecessors(self, files: Sequence[Reading], listed: Sequence[Input]) -> list[Reading]:
        """The last reading of each source that these files take the place of: themselves, or one that is gone."""
        others = {file.uri for file in listed} - {file["source"] for file in files}
        found = {}
        for family, dataset in {(file["family"], file["dataset"]) for file in files}:
            for row in self._families.get(family, ()):
                if row["dataset"] == dataset and row["source"] not in others:
                    found[row["source"], dataset] = row | {"family": family}
        return list(found.values())

    def _find_families(self, new: Sequence[Input], listed: set[str]) -> dict[str, str]:
        """The family of each origin."""
        families = {rows[-1]["origin"]: family for family, rows in self._families.items()}
        strangers = {_origin(file): file for file in new if _origin(file) not in families}
        moved = self._find_moves(strangers, listed) if strangers else {}
        return families | {
            origin: moved.get(origin) or digest(origin, f.fingerprint) for origin, f in strangers.items()
        }

    def _find_moves(self, strangers: dict[str, Input], listed: set[str]) -> dict[str, str]:
        """A file has moved here if one that is gone had its name, or its size and its first bytes."""
        left: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for family, (*_, last) in self._families.items():
            if last["origin"] not in listed and self._chosen in (None, last["dataset"]):
                for clue in filter(None, (*_endings(last["origin"]), last["opening"])):
                    left[clue].append((family, last["origin"]))
        is_gone: Callable[[str], bool] = cache(_is_gone)
        # The longest ending first, so that the files of a moved folder each find their own.
        clues = [(end, origin) for origin, file in strangers.items() for end in _endings(origin) if file.name in end]
        clues.sort(key=lambda clue: -clue[0].count("/"))
        if left:
            clues += [(_opening(file) or "", origin) for origin, file in strangers.items()]
        moved: dict[str, str] = {}
        claimed = set()
        for clue, origin in clues:
            while origin not in moved and left.get(clue):
                family, place = left[clue].pop()
                if family not in claimed and is_gone(place):
                    claimed.add(family)
                    moved[origin] = family
        return moved


def _names(file: Input) -> Iterator[str]:
    """A data set is named after its file or, where another file has that name, after more of its path."""
    yield file.name
    yield from _endings(_origin(file))[1:]
    yield f"{_origin(file)} {file.fingerprint[:8]}"


def _endings(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[-count:]) for count in range(1, len(parts) + 1)]


def _origin(file: Input) -> str:
    return f"{file.uri.rpartition(f'/{file.name}/')[0]}/{file.name}" if file.delta else file.uri


def _opening(file: Input) -> str | None:
    """Only on a disk, where it costs next to nothing."""
    if file.size and not file.delta and "://" not in file.uri:
        with suppress(OSError), Path(file.uri).open("rb") as stream:  # Reading the file will say what is wrong.
            return xxhash.xxh3_128_hexdigest(b"%d %s" % (file.size, stream.read(_OPENING_BYTES)))
    return None


def _is_gone(origin: str) -> bool:
    # A web server says the same of a file that is gone and of one whose link has lost its token.
    if origin.startswith(("http://", "https://")):
        return False
    with suppress(Exception):  # A store that cannot be asked may well hold the file still.
        store, path = filesystem(origin)
        return not store.exists(path)
    return False
