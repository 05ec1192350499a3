"""Cuts an input into splits that executors read side by side. The records do not depend on the cuts."""

import codecs
import os
import secrets
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise

from registra.sources.archives import archive_frames, record_cuts
from registra.sources.chunks import read_chunk, write_chunks
from registra.sources.delimited import NoHeader, delimited_frames
from registra.sources.documents import KeyNeeded, RowParser, missing_column, text_headers
from registra.sources.encodings import ENCODED_FORMATS, file_encoding
from registra.sources.formats import FORMATS
from registra.sources.json_lines import cells_of, has_byte_lines, json_frames, line_cuts, line_frames
from registra.sources.listing import Input
from registra.sources.members import has_member_per_record, member_cuts, member_frames
from registra.sources.options import IngestOptions, ReadOptions, RedditOptions
from registra.sources.pages import parse_archived, parse_file
from registra.sources.parquet import parquet_frames, row_cuts
from registra.sources.pseudonyms import KEY_VARIABLE, pseudonym_key
from registra.sources.records import BadRecord, Frame, Reason, Record, Reject, UnreadableInput, too_large
from registra.sources.streams import (
    Stream,
    bounded_lines,
    decompressed,
    encoding_of,
    is_compressed,
    open_stored,
    stored_size,
)

# A file that opens with this many such rejects, or has nothing else, is not what its name says.
_PROBE_RECORDS = 100
_PREVIEWED_FILES = 20
_NOT_UNDERSTOOD = {Reason.MALFORMED, Reason.BAD_ENCODING, Reason.DAMAGED, Reason.TRUNCATED, Reason.MISSING_COLUMN}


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


def read_options(inputs: Sequence[Input], ingest: IngestOptions, reddit: RedditOptions) -> ReadOptions:
    """The options to read these inputs with. They hold the pseudonym key if it is set, or if first rows need it.

    Reading the tables' first rows here also shows the user their warnings, which on an executor nobody sees.
    """
    options = ReadOptions(ingest, reddit)
    tables = (file for file in inputs if file.format and FORMATS[file.format].is_table)
    for number, file in enumerate(tables):
        if ingest.pseudonyms and not options.key:
            if KEY_VARIABLE not in os.environ:
                with suppress(KeyNeeded):
                    _preview(file, options)
                    continue
            options = ReadOptions(ingest, reddit, pseudonym_key())
        if number < _PREVIEWED_FILES:
            _preview(file, options)
    return options


def plan_splits(file: Input, target_bytes: int, scratch_uri: str, options: ReadOptions) -> list[Split]:
    """Pieces of about `target_bytes`, in order. The caller removes `scratch_uri` once they have been read."""
    whole = Split(file, file.size)
    if file.size <= target_bytes or file.format in ("html", "text"):
        return [whole]
    with closing(_probed(whole, options)) as records:
        next(records, None)  # an unreadable file is refused here, once
    with open_stored(file.uri) as stored:
        ranges = _ranges(file, stored, target_bytes, options.ingest)
    if ranges is None:
        # A retried task must not write over the chunks of an attempt that still runs.
        prefix = f"{scratch_uri.rstrip('/')}/{file.fingerprint}-{secrets.token_hex(4)}"
        chunks = write_chunks(_frames(whole, options.ingest), prefix, target_bytes)
        return [Split(file, size, chunk=uri) for uri, size in chunks] or [whole]
    return ranges or [whole]


def read_split(split: Split, options: ReadOptions) -> Generator[Record | Reject, None, None]:
    """Streams the records and rejects. Raises UnreadableInput if the file cannot be read at all."""
    file, is_whole = split.input, split == Split(split.input, split.input.size)
    if is_whole and file.format in ENCODED_FORMATS:
        file_encoding(file, options.ingest.encoding, options.ingest.max_record_bytes)
    yield from _probed(split, options)


def _probed(split: Split, options: ReadOptions) -> Generator[Record | Reject, None, None]:
    outcomes = _outcomes(split, options)
    if split == Split(split.input, split.input.size):
        opening: list[Reject] = []
        for outcome in outcomes:
            if not (isinstance(outcome, Reject) and outcome.reason in _NOT_UNDERSTOOD):
                yield from filter(None, [*opening, outcome])
                opening = []
                break
            opening.append(outcome)
            if len(opening) == _PROBE_RECORDS:
                break
        if opening:
            unit = "byte" if split.input.format == "warc" else "line"
            raise UnreadableInput(f"cannot read {split.input.uri}, {unit} {opening[0].position}: {opening[0].detail}")
    yield from filter(None, outcomes)


def _preview(file: Input, options: ReadOptions) -> None:
    """Raises KeyNeeded; any other fault is told when the file is read in earnest."""
    try:
        list(islice(_outcomes(Split(file, file.size), options), _PROBE_RECORDS))
    except KeyNeeded:
        raise
    except UnreadableInput:
        return


def _outcomes(split: Split, options: ReadOptions) -> Iterator[Record | Reject | None]:
    parse = _parser(split.input, options)
    for frame in read_chunk(split.chunk) if split.chunk else _frames(split, options.ingest):
        try:
            outcome = frame if isinstance(frame, Reject) else parse(frame)
        except BadRecord as error:
            outcome = error.at(frame.position)
        if isinstance(outcome, Reject) and outcome.reason == Reason.BAD_ENCODING:
            _refuse_unless_damage(split.input, outcome, options.ingest)
        yield outcome


def _refuse_unless_damage(file: Input, reject: Reject, options: IngestOptions) -> None:
    """A large file pays for the check of its encoding only once a piece of it has met a bad byte."""
    if file.format in ENCODED_FORMATS and file_encoding(file, options.encoding, options.max_record_bytes) != "utf-8":
        raise UnreadableInput(f"cannot read {file.uri}, line {reject.position}: {reject.detail}")


def _encoding(file: Input, options: IngestOptions) -> str:
    """`ingest.encoding` holds only for the files that are not UTF-8."""
    if codecs.lookup(options.encoding).name == "utf-8" or file.format not in ENCODED_FORMATS:
        return "utf-8"
    return file_encoding(file, options.encoding, options.max_record_bytes)


def _parser(file: Input, options: ReadOptions) -> Callable[[Frame], Record | Reject | None]:
    if file.format == "warc":
        return partial(parse_archived, limit=options.ingest.max_record_bytes)
    if file.format in ("html", "text"):
        return partial(parse_file, file=file, encoding=_encoding(file, options.ingest))
    rows = RowParser(file.uri, options)
    return lambda frame: rows.parse(frame.position, cells_of(frame))


def _ranges(file: Input, stored: Stream, target_bytes: int, options: IngestOptions) -> list[Split] | None:
    """None if the file can only be read from its start."""
    limit = options.max_record_bytes
    if file.format == "warc" and has_member_per_record(stored, limit):
        cuts = member_cuts(stored, target_bytes)
    elif is_compressed(stored):
        return [] if file.format == "parquet" else None
    elif file.format == "warc":
        cuts = record_cuts(stored, limit, target_bytes)
    elif file.format == "parquet":
        cuts = row_cuts(stored, limit, target_bytes)
    elif file.format == "jsonl" and has_byte_lines(stored, encoding_of(stored, _encoding(file, options))):
        bounds = pairwise([(stored.tell(), 1), *line_cuts(stored, target_bytes)])
        return [Split(file, end - start, start, end, range(line, after)) for (start, line), (end, after) in bounds]
    else:
        return None
    return [Split(file, size, start, end) for (start, _), (end, size) in pairwise([(0, 0), *cuts])]


def _frames(split: Split, options: IngestOptions) -> Iterator[Frame | Reject]:
    file, limit = split.input, options.max_record_bytes
    with open_stored(file.uri) as stored:
        if stored_size(stored) != file.size:
            raise UnreadableInput(f"{file.uri} changed while it was being read: run again once it is complete")
        if not file.size:
            yield Reject(1, Reason.NO_TEXT, "the file is empty")
        elif file.format == "warc":
            yield from _archive_frames(split, stored, limit)
        elif split.lines:
            stored.seek(split.start)
            yield from line_frames(islice(bounded_lines(stored, limit), len(split.lines)), split.lines.start, limit)
        else:
            with decompressed(stored) as stream:
                yield from _stream_frames(split, stream, options)


def _archive_frames(split: Split, stored: Stream, limit: int) -> Iterator[Frame | Reject]:
    if not is_compressed(stored):
        stored.seek(split.start)
        yield from archive_frames(stored, limit, split.start, split.end)
    elif split.end < sys.maxsize or has_member_per_record(stored, limit):
        yield from member_frames(stored, limit, split.start, split.end)
    else:
        with decompressed(stored) as stream:
            yield from archive_frames(stream, limit)


def _stream_frames(split: Split, stream: Stream, options: IngestOptions) -> Iterator[Frame | Reject]:
    file, limit = split.input, options.max_record_bytes
    match file.format:
        case "jsonl":
            yield from json_frames(stream, _encoding(file, options), limit)
        case "csv" | "tsv":
            wanted = partial(text_headers, options=options)
            try:
                yield from delimited_frames(stream, _encoding(file, options), limit, wanted)
            except NoHeader as error:
                raise missing_column("text", str(error), options) from None
        case "parquet":
            frames = parquet_frames(stream, limit, split.start, split.end)
            yield from file.delta.apply(frames) if file.delta else frames
        case "html" | "text":
            content = stream.read(limit + 1)
            yield Frame(1, content) if len(content) <= limit else too_large(limit).at(1)
        case _:
            stream.peek()  # damage is the likelier cause, and the better message
            raise BadRecord(Reason.MALFORMED, f"unknown format; set ingest.format to one of {', '.join(FORMATS)}")
