"""Archives in which each record is a gzip member of its own, which lets a reader start anywhere."""

import io
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from isal import isal_zlib

from registra.sources.archives import archive_frames, starts_record
from registra.sources.records import BadRecord, Frame, Reason, Reject
from registra.sources.streams import BLOCK, GZIP_MAGIC, Expansion, Stream, stored_size

# Deflate stores at most 64 KiB verbatim, so the members of an archive held inside a record cannot run on for longer.
_PROOF_BYTES = 2 * BLOCK


class _Member:
    """Decompresses the one member at an offset, and learns where it ends."""

    def __init__(self, stored: Stream, offset: int, until: int = sys.maxsize) -> None:
        self._stored, self._offset, self._until = stored, offset, until
        self._inflater = isal_zlib.decompressobj(wbits=31)
        self._pending = b""

    @property
    def end(self) -> int | None:
        """None until the member has been read and its checksum found right."""
        return self._offset - len(self._inflater.unused_data) if self._inflater.eof else None

    def read1(self, size: int) -> bytes:
        while not self._inflater.eof:
            if not self._pending and self._offset < self._until:
                self._stored.seek(self._offset)
                self._pending = self._stored.read(BLOCK // 8)
                self._offset += len(self._pending)
            starved = not self._pending
            data = self._inflater.decompress(self._pending, size)
            self._pending = self._inflater.unconsumed_tail
            if data:
                return data
            if starved and not self._inflater.eof:
                raise EOFError
        return b""

    def stream(self, size: int) -> Stream:
        return io.BufferedReader(Expansion(self, size), BLOCK)


def has_member_per_record(stored: Stream, limit: int) -> bool:
    """False for a file that was compressed as a whole, and for any other compression."""
    if not stored.seekable() or not stored.peek(3).startswith(GZIP_MAGIC):
        return False
    frames = archive_frames(_Member(stored, 0).stream(0), limit)
    sound = (frame for frame in frames if isinstance(frame, Frame))
    has_second = next(sound, None) is not None and next(sound, None) is not None
    stored.seek(0)
    return not has_second


def member_frames(stored: Stream, limit: int, start: int = 0, end: int = sys.maxsize) -> Iterator[Frame | Reject]:
    """The records of the members that start from `start` up to `end`, each at its member's offset."""
    size = stored_size(stored)
    offset = start
    while offset < min(end, size):
        member, last = _Member(stored, offset), None
        for frame in archive_frames(member.stream(size), limit):
            # A failing stream condemns the record before it, which its checksum has not yet vouched for.
            if last and (isinstance(frame, Frame) or member.end):
                yield last
            last = Frame(offset, frame.content) if isinstance(frame, Frame) else replace(frame, position=offset)
        following = member.end or _next_member(stored, offset + 1, size)
        if member.end is None and following < size and isinstance(last, Reject) and last.reason != Reason.TOO_LARGE:
            last = Reject(offset, Reason.DAMAGED, f"the {following - offset:,} bytes from here cannot be decompressed")
        if last:
            yield last
        offset = following


def member_cuts(stored: Stream, target_bytes: int) -> Iterator[tuple[int, int]]:
    """The offset at which each piece ends, and its bytes. Reads only a little around each cut."""
    size = stored_size(stored)
    start = 0
    while start < size:
        cut = _next_member(stored, start + target_bytes, size)
        while cut < size and not _runs_on(stored, cut, size):
            cut = _next_member(stored, cut + 1, size)
        yield cut, cut - start
        start = cut


def _next_member(stored: Stream, offset: int, size: int) -> int:
    """Where the next member starts that opens with a record's header; the file's size if none does."""
    while offset < size:
        stored.seek(offset)
        found = stored.read(BLOCK + len(GZIP_MAGIC) - 1).find(GZIP_MAGIC)
        if found < 0:
            offset += BLOCK
            continue
        offset += found
        with suppress(BadRecord):
            # A false start may have a header without end, and must not be followed through the whole file.
            if starts_record(_Member(stored, offset, offset + BLOCK // 8).stream(size).readline(BLOCK)):
                return offset
        offset += 1
    return size


def _runs_on(stored: Stream, start: int, size: int) -> bool:
    offset = start
    while offset < min(size, start + _PROOF_BYTES):
        member = _Member(stored, offset)
        stream = member.stream(size)
        try:
            while stream.read(BLOCK):
                pass
        except BadRecord:
            return False
        offset = member.end or size
    return True
