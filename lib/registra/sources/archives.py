"""Cuts WARC, WET and ARC files into records, and finds the next record after damage.

FastWARC parses each record. Its own iterator stops at the first damage, and passes over a file that is cut off.
"""

import io
import re
import sys
from collections.abc import Iterator

from registra.sources.records import BadRecord, Frame, Reason, Reject, too_large
from registra.sources.streams import Stream

_MAX_HEADER = 32 << 10
_WARC_START = re.compile(rb"WARC/\d\.\d+\r?\n")
_ARC_START = re.compile(rb"(\w+:\S*) \S+ (\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d) (\S+)(?: \S+){0,5} (\d{1,15})\r?\n")
_LENGTH = re.compile(rb"\ncontent-length:[ \t]*(\d{1,15})\s", re.IGNORECASE)
_CUT_OFF = "the file ends inside this record: copy it again"


class _Rewindable:
    """A stream that counts its bytes and takes back the last ones, since a decompressor cannot seek cheaply."""

    def __init__(self, stream: Stream, offset: int) -> None:
        self._stream, self._returned, self.offset = stream, io.BytesIO(), offset

    def line(self) -> bytes:
        line = self._returned.readline(_MAX_HEADER)
        if not line.endswith(b"\n"):
            line += self._stream.readline(_MAX_HEADER - len(line))
        self.offset += len(line)
        return line

    def read(self, size: int) -> bytes:
        data = self._returned.read(size)
        data += self._stream.read(size - len(data))
        self.offset += len(data)
        return data

    def take_back(self, data: bytes) -> None:
        if self._returned.read(1):  # then all of the data came from there
            self._returned.seek(-len(data) - 1, io.SEEK_CUR)
        else:
            self._returned = io.BytesIO(data)
        self.offset -= len(data)


def starts_record(data: bytes) -> bool:
    return bool(_WARC_START.match(data) or _ARC_START.match(data))


def archive_frames(stream: Stream, limit: int, start: int = 0, end: int = sys.maxsize) -> Iterator[Frame | Reject]:
    """The records that start from `start`, where the stream stands, up to `end`. ARC records come as WARC records."""
    source, position, lost = _Rewindable(stream, start), start, False
    try:
        while (position := source.offset) < end and (line := source.line()):
            if starts_record(line):
                found = _read_record(source, line, limit)
                lost = isinstance(found, BadRecord)
                yield found.at(position) if isinstance(found, BadRecord) else Frame(position, found)
            elif not line.isspace():
                if not lost and b"WARC/1.0\r".startswith(line):
                    yield Reject(position, Reason.TRUNCATED, _CUT_OFF)
                elif not lost:
                    yield Reject(position, Reason.DAMAGED, "no WARC or ARC record starts here")
                lost = True
                if glued := _WARC_START.search(line):
                    source.take_back(line[glued.start() :])
    except BadRecord as error:
        yield error.at(position)


def record_cuts(stream: Stream, limit: int, target_bytes: int) -> Iterator[tuple[int, int]]:
    """The offset at which each piece of an uncompressed archive ends, and its bytes."""
    start = 0
    for frame in archive_frames(stream, limit):
        if isinstance(frame, Frame) and frame.position - start >= target_bytes:
            yield frame.position, frame.position - start
            start = frame.position
    yield stream.tell(), stream.tell() - start


def _read_record(source: _Rewindable, first_line: bytes, limit: int) -> bytes | BadRecord:
    arc = _ARC_START.match(first_line)
    header = _as_warc_header(arc) if arc else _read_header(source, first_line)
    if isinstance(header, BadRecord):
        return header
    if not (declared := _LENGTH.search(header)):
        return BadRecord(Reason.DAMAGED, "the record's header has no Content-Length")
    length = int(declared[1])
    if length > limit:
        # The length itself may be the damage, so the caller looks for the next record instead of skipping that far.
        return too_large(limit)
    block = source.read(length)
    gap = source.read(2)
    if len(block) == length and (gap in (b"\r\n", b"\n\n", b"\n", b"\r", b"") or (arc and gap.startswith(b"\n"))):
        source.take_back(gap)
        return header + block
    source.take_back(block + gap)
    if len(block) < length and not _WARC_START.search(block):
        return BadRecord(Reason.TRUNCATED, _CUT_OFF)
    return BadRecord(Reason.DAMAGED, f"the record does not end after the {length:,} bytes that its header announces")


def _read_header(source: _Rewindable, header: bytes) -> bytes | BadRecord:
    while len(header) <= _MAX_HEADER:
        line = source.line()
        header += line
        if line in (b"\r\n", b"\n"):
            return header
        if not line:
            return BadRecord(Reason.TRUNCATED, _CUT_OFF)
        if b"WARC/" in line and (glued := _WARC_START.search(line)) and line[: glued.start()][-1:] != b" ":
            source.take_back(line[glued.start() :])
            break
    return BadRecord(Reason.DAMAGED, "the record's header does not end")


def _as_warc_header(arc: re.Match[bytes]) -> bytes:
    url, *date, content_type, length = arc.groups()
    is_http = url.lower().startswith(b"http")
    fields = {
        b"WARC-Type": b"warcinfo" if url.startswith(b"filedesc:") else b"response" if is_http else b"resource",
        b"WARC-Target-URI": url,
        b"WARC-Date": b"%s-%s-%sT%s:%s:%sZ" % tuple(date),
        b"Content-Type": b"application/http" if is_http else content_type,
        b"Content-Length": length,
    }
    return b"WARC/1.0\r\n%s\r\n" % b"".join(b"%s: %s\r\n" % field for field in fields.items())
