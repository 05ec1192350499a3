"""The rules by which a row finds the stored rows that it is a version of, and takes their key. Plain Python.

Each rule gets one group of entries, changes them in place and returns them. In doubt, a row keeps a key of its own."""

from collections import defaultdict
from collections.abc import Callable
from itertools import groupby
from operator import attrgetter
from typing import Any

from registra.stages.identity.entries import ROW, Entry
from registra.text.digest import digest
from registra.text.minhash import similarity

# Among rows of one file with about the same text, the closest are paired first. Two people can write the same few
# words, so a row with another author must have the same id, or one of the two must have no author.
_LIKENESSES: tuple[Callable[[Entry], Any], ...] = (
    attrgetter("content", "cells"),
    attrgetter("content", "own_id", "url", "author"),
    attrgetter("content", "own_id", "author"),
    lambda entry: (entry.content, entry.own_id or entry),
    attrgetter("own_id", "url", "author"),
)


def by_position(group: list[Entry]) -> list[Entry]:
    """The group shares a place in a file. If the file is unchanged, this is one record read twice."""
    sighting = next((entry for entry in group if not entry.is_stored), None)
    readings = [entry for entry in group if sighting and entry.is_stored and entry.edition >= sighting.edition]
    if sighting and readings:
        # Only release 0.2.0 kept several readings. Those that it showed side by side, as other texts, stay.
        last = max(readings, key=lambda entry: (entry.content == sighting.content, entry.is_current, entry.edition))
        for reading in readings:
            if reading.content == last.content or not reading.is_current:
                reading.outdated = reading.taken = True
        _link(sighting, last)
    return group


def by_text(group: list[Entry]) -> list[Entry]:
    """The group shares a file and a gist. Each row that the file now has is paired with one that it had."""
    seekers = _seekers(group)
    stored = sorted((entry for entry in group if entry.is_stored), key=attrgetter("is_current", "recency"))
    for likeness in _LIKENESSES:
        _pair(seekers, stored, likeness)
    # The file may have gained its column of ids since, and its column of authors may have been named or dropped.
    without_id = [entry for entry in stored if entry.own_id is None]
    _pair(seekers, without_id, attrgetter("content", "author"))
    for likeness in (attrgetter("content", "url"), attrgetter("content")):
        _pair(seekers, [entry for entry in without_id if entry.author is None], likeness)
        _pair([entry for entry in seekers if entry.author is None], without_id, likeness)
    return group


def by_masked_text(group: list[Entry]) -> list[Entry]:
    """The group shares a file, which has changed as well as its settings, and a text apart from the names in it."""
    stored = sorted((entry for entry in group if entry.is_stored and not entry.taken), key=attrgetter("recency"))
    seekers = _seekers(group)
    # Other settings hide more names or fewer. With as many pseudonyms, the texts are about different people.
    for count in sorted({seeker.pseudonyms for seeker in seekers}):
        read_otherwise = [entry for entry in stored if entry.pseudonyms != count]
        _pair([seeker for seeker in seekers if seeker.pseudonyms == count], read_otherwise, attrgetter("own_id"))
    for entry in stored:
        entry.outdated = entry.taken
    return group


def by_name(group: list[Entry], threshold: float, stable_ids: bool) -> list[Entry]:
    """The group shares a data set and an id or, without one, a URL. A name that one file repeats names no row."""
    latest = {entry.key: entry for entry in sorted(group, key=attrgetter("recency")) if not entry.loose}
    repeated = False
    file_of = attrgetter("edition", "source")
    for _, entries in groupby(sorted(group, key=file_of), file_of):
        rows = list(entries)
        alone = len({row.key for row in rows}) == 1
        repeated |= not alone
        for row in (row for row in rows if row.loose):
            trusted = stable_ids and not repeated
            earlier = (
                [other for other in latest.values() if _is_version(row, other, threshold, trusted)] if alone else []
            )
            if earlier:
                _link(row, max(earlier, key=lambda other: (other.content == row.content, other.recency)))
            latest[row.key] = row
    return group


def by_doc_id(group: list[Entry], batch: int) -> list[Entry]:
    """The group's ids are equal. A loose row is then the same row; one that belongs elsewhere needs another id."""
    owner = min(group, key=lambda entry: (not entry.is_stored, entry.loose, entry.key))
    for entry in group:
        if entry.is_stored or entry.key == owner.key:
            continue
        if entry.loose or entry.kind != ROW:
            _link(entry, owner)
        else:
            entry.doc_id = digest(entry.doc_id, entry.key, str(batch))
    return group


def _seekers(group: list[Entry]) -> list[Entry]:
    """Rows that are equal in every cell are one row, so only one of them looks for a partner."""
    sightings = sorted((entry for entry in group if not entry.is_stored), key=attrgetter("recency"))
    linked = {entry.doc_id for entry in sightings if not entry.loose}
    return list({entry.doc_id: entry for entry in sightings if entry.doc_id not in linked}.values())


def _pair(seekers: list[Entry], stored: list[Entry], likeness: Callable[[Entry], Any]) -> None:
    free = defaultdict(list)
    for entry in stored:
        if not entry.taken:
            free[likeness(entry)].append(entry)
    for seeker in seekers:
        if seeker.loose and (partners := free[likeness(seeker)]):
            partner = partners.pop()
            partner.taken = True
            _link(seeker, partner)


def _is_version(row: Entry, other: Entry, threshold: float, stable_id: bool) -> bool:
    if stable_id and row.own_id and (row.url == other.url or None in (row.url, other.url)):
        return True
    is_near_copy = similarity(row.minhash, other.minhash) >= threshold
    if row.author == other.author:
        return row.gist == other.gist or is_near_copy
    # Two people can write the same few words under one address, or under one id in two exports.
    return bool(row.own_id) and (row.content == other.content or is_near_copy)


def _link(entry: Entry, other: Entry) -> None:
    """A row takes the key of what it is linked to. A page or a post has its own, and gives it."""
    if entry.kind == ROW == other.kind:
        entry.key = other.key
    elif entry.content == other.content:
        other.key, other.kind = entry.key, entry.kind
    entry.loose = False
