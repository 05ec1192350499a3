"""Among the entries under one key: which are the same document, and which document is current. Plain Python."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from registra.stages.identity.entries import ROW, Entry, Verdict
from registra.text.digest import digest


@dataclass(eq=False)
class Version:
    """One text under a key."""

    stored: Entry | None
    sightings: list[Entry] = field(default_factory=list)
    """The earliest first."""

    @property
    def doc_id(self) -> str:
        return (self.stored or self.sightings[0]).doc_id

    @property
    def entries(self) -> list[Entry]:
        """What vouches for the text: a reading that is outdated no longer does."""
        return [self.stored, *self.sightings] if self.stored and not self.stored.outdated else self.sightings

    @property
    def latest(self) -> Entry:
        """The entry whose values the document is to have."""
        latest, *later = self.entries
        for entry in later:
            # A page that a second data set holds too stays in the first, unless it brings news.
            if entry.recency >= latest.recency and (entry.dataset == latest.dataset or entry.cells != latest.cells):
                latest = entry
        return latest


def settle(group: list[Entry], batch: int) -> Iterator[Verdict]:
    """A verdict for each sighting, and for each stored document that changes."""
    strangers = _strangers(group)
    yield from _settle([entry for entry in group if entry not in strangers])
    apart = defaultdict(list)
    for entry in strangers:
        entry.key = entry.doc_id = digest(entry.doc_id, str(batch))
        apart[entry.key].append(entry)
    for entries in apart.values():
        yield from _settle(entries)


def _strangers(group: list[Entry]) -> set[Entry]:
    """Rows that stand side by side in a file are no versions of each other, so only one of them keeps the key."""
    current = {(entry.content, entry.cells) for entry in group if entry.is_current}
    files = defaultdict(list)
    for entry in group:
        if entry.kind == ROW and not entry.is_stored:
            files[entry.source].append(entry)
    strangers: set[Entry] = set()
    for rows in files.values():
        keeper = min(rows, key=lambda row: ((row.content, row.cells) not in current, row.position))
        strangers.update(row for row in rows if row.doc_id != keeper.doc_id)
    return strangers


def _settle(group: list[Entry]) -> Iterator[Verdict]:
    versions = _versions(group)
    living = [version for version in versions if version.entries]
    contenders = [one for one in living if one.sightings or (one.stored and one.stored.is_current)] or living
    current = max(contenders, key=lambda one: (max(entry.recency for entry in one.entries), one.doc_id), default=None)
    living_ids = {version.doc_id for version in living}
    for version in versions:
        before = version.stored and version.stored.superseded_by
        if current is None or not version.entries:
            yield Verdict(version.doc_id, superseded_by=version.doc_id, known=True, moved=True)
        elif version is current:
            yield from _verdicts(version, None)
        else:
            yield from _verdicts(version, before if before in living_ids else current.doc_id)


def _versions(group: list[Entry]) -> list[Version]:
    stored = sorted((entry for entry in group if entry.is_stored), key=attrgetter("outdated", "is_current", "doc_id"))
    versions = [Version(entry) for entry in stored]
    by_content = {entry.content: version for entry, version in zip(stored, versions, strict=True)}
    for sighting in sorted((entry for entry in group if not entry.is_stored), key=attrgetter("recency")):
        if sighting.content not in by_content:
            versions.append(by_content.setdefault(sighting.content, Version(None)))
        by_content[sighting.content].sightings.append(sighting)
    return versions


def _verdicts(version: Version, superseded_by: str | None) -> Iterator[Verdict]:
    stored, latest = version.stored, version.latest
    verdict = Verdict(version.doc_id, latest.row, latest.source, latest.key, latest.kind, superseded_by)
    changes = True
    if stored is None:
        verdict.moved = superseded_by is not None
    else:
        verdict.known = True
        # Segments and labels depend on the language, so in another one the text is stored afresh.
        verdict.present = not latest.is_stored and latest.language == stored.language
        verdict.moved = superseded_by != stored.superseded_by or latest.minhash != stored.minhash
        verdict.updated = latest.cells != stored.cells
        same_place = latest.recency == stored.recency and latest.key == stored.stored_key
        changes = verdict.moved or verdict.updated or not same_place
    if changes:
        yield verdict
    for sighting in version.sightings:
        if not (changes and sighting is latest):
            yield Verdict(row=sighting.row, source=sighting.source, present=True)
