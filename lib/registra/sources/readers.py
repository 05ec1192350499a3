"""How each format is read: where a file can be cut, what its frames are, and which record a frame gives."""

import codecs
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from pkgutil import resolve_name

from registra.sources.archives import archive_frames, record_cuts
from registra.sources.bare import bare_row, needed_headers
from registra.sources.delimited import NoHeader, Wanted, delimited_frames
from registra.sources.documents import RowParser, missing_column, text_headers
from registra.sources.encodings import file_encoding
from registra.sources.formats import FORMATS
from registra.sources.json_lines import cells_of, has_byte_lines, json_frames, line_cuts, line_frames
from registra.sources.listing import Input
from registra.sources.members import has_member_per_record, member_cuts, member_frames
from registra.sources.options import ReadOptions
from registra.sources.pages import parse_archived, parse_file
from registra.sources.parquet import parquet_frames, row_cuts
from registra.sources.records import BadRecord, Frame, Reason, Record, Reject, too_large
from registra.sources.streams import Stream, bounded_lines, decompressed, encoding_of, is_compressed

Frames = Iterator[Frame | Reject]
Parser = Callable[[Frame], Record | Reject | None]


@dataclass(frozen=True)
class Split:
    input: Input
    size: int
    """Its bytes, for balancing the work."""
    start: int = 0
    """A byte offset, or a row of Parquet."""
    end: int = sys.maxsize
    lines: range | None = None
    """Their numbers, in a byte range of JSON Lines."""
    chunk: str | None = None
    """The scratch file to read in place of the input."""


class Reader:
    """Of one file. This base class takes a file of no known format, and refuses it."""

    unit = "line"
    """What a record's position counts, for messages."""
    is_encoded = False
    """Whether its bytes are text in `ingest.encoding`."""

    def __init__(self, file: Input, options: ReadOptions) -> None:
        self.file, self.options, self.limit = file, options, options.ingest.max_record_bytes

    def ranges(self, stored: Stream, target_bytes: int) -> list[Split] | None:
        """Pieces that can be read apart. None if the file can be read only from its start, and so goes into chunks."""
        return None

    def frames(self, stored: Stream, split: Split) -> Frames:
        """`stored` is the file as it is stored, perhaps compressed."""
        with decompressed(stored) as stream:
            yield from self.stream_frames(stream, split)

    def stream_frames(self, stream: Stream, split: Split) -> Frames:
        stream.peek()  # Damage is the likelier cause, and the better message.
        raise BadRecord(Reason.MALFORMED, f"unknown format; set ingest.format to one of {', '.join(FORMATS)}")

    def parser(self) -> Parser:
        return partial(parse_file, file=self.file, encoding=self.encoding())

    def encoding(self) -> str:
        """`ingest.encoding` holds only for the files that are not UTF-8."""
        is_other = self.is_encoded and codecs.lookup(self.options.ingest.encoding).name != "utf-8"
        return self.checked_encoding() if is_other else "utf-8"

    def checked_encoding(self) -> str:
        """Reads the whole file, and refuses one that is in neither encoding."""
        return file_encoding(self.file, self.options.ingest.encoding, self.limit) if self.is_encoded else "utf-8"

    def _between(self, cuts: Iterable[tuple[int, int]]) -> list[Split]:
        """`cuts` has the end of each piece, and its bytes."""
        return [Split(self.file, size, start, end) for (start, _), (end, size) in pairwise([(0, 0), *cuts])]


class Page(Reader):
    """A file that is one document."""

    def ranges(self, stored: Stream, target_bytes: int) -> list[Split]:
        return []

    def stream_frames(self, stream: Stream, split: Split) -> Frames:
        content = stream.read(self.limit + 1)
        yield Frame(1, content) if len(content) <= self.limit else too_large(self.limit).at(1)


class Text(Page):
    is_encoded = True


class Archive(Reader):
    unit = "byte"

    def ranges(self, stored: Stream, target_bytes: int) -> list[Split] | None:
        if has_member_per_record(stored, self.limit):
            return self._between(member_cuts(stored, target_bytes))
        return None if is_compressed(stored) else self._between(record_cuts(stored, self.limit, target_bytes))

    def frames(self, stored: Stream, split: Split) -> Frames:
        if not is_compressed(stored):
            stored.seek(split.start)
            return archive_frames(stored, self.limit, split.start, split.end)
        if split.end < sys.maxsize or has_member_per_record(stored, self.limit):
            return member_frames(stored, self.limit, split.start, split.end)
        return super().frames(stored, split)

    def stream_frames(self, stream: Stream, split: Split) -> Frames:
        return archive_frames(stream, self.limit)

    def parser(self) -> Parser:
        return partial(parse_archived, limit=self.limit)


class Table(Reader):
    """A format whose frames are rows. A new one needs only `rows`."""

    @staticmethod
    def rows(stream: Stream, encoding: str, limit: int, wanted: Wanted) -> Frames:
        """Where the header has to be looked for, it is the line in which `wanted` finds its columns."""
        raise NotImplementedError

    def stream_frames(self, stream: Stream, split: Split) -> Frames:
        ingest = self.options.ingest
        try:
            yield from self.rows(stream, self.encoding(), self.limit, partial(text_headers, options=ingest))
        except NoHeader as error:
            raise missing_column("text", str(error), ingest) from None

    def parser(self) -> Parser:
        if self.options.bare:
            return lambda frame: bare_row(frame.position, cells_of(frame), self.options.ingest)
        rows = RowParser(self.file.uri, self.options)
        return lambda frame: rows.parse(frame.position, cells_of(frame))


class Delimited(Table):
    is_encoded = True
    rows = staticmethod(delimited_frames)


class JsonLines(Table):
    is_encoded = True

    @staticmethod
    def rows(stream: Stream, encoding: str, limit: int, wanted: Wanted) -> Frames:
        return json_frames(stream, encoding, limit)

    def ranges(self, stored: Stream, target_bytes: int) -> list[Split] | None:
        if is_compressed(stored) or not has_byte_lines(stored, encoding_of(stored, self.encoding())):
            return None
        bounds = pairwise([(stored.tell(), 1), *line_cuts(stored, target_bytes)])
        return [Split(self.file, end - start, start, end, range(line, after)) for (start, line), (end, after) in bounds]

    def frames(self, stored: Stream, split: Split) -> Frames:
        if not split.lines:
            return super().frames(stored, split)
        stored.seek(split.start)
        return line_frames(islice(bounded_lines(stored, self.limit), len(split.lines)), split.lines.start, self.limit)


class Parquet(Table):
    @staticmethod
    def rows(stream: Stream, encoding: str, limit: int, wanted: Wanted) -> Frames:
        return parquet_frames(stream, limit)

    def ranges(self, stored: Stream, target_bytes: int) -> list[Split]:
        return [] if is_compressed(stored) else self._between(row_cuts(stored, self.limit, target_bytes))

    def stream_frames(self, stream: Stream, split: Split) -> Frames:
        delta = self.file.delta
        chosen = partial(needed_headers, options=self.options.ingest) if self.options.bare else list
        columns = partial(delta.stored_names, chosen) if delta else chosen
        frames = parquet_frames(stream, self.limit, split.start, split.end, columns)
        return delta.apply(frames) if delta else frames


def reader_class(format_name: str | None) -> type[Reader]:
    return resolve_name(f"{__name__}:{FORMATS[format_name].reader}") if format_name else Reader
