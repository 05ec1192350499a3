"""Cuts an input into splits that executors read side by side. The records do not depend on the cuts."""

import os
import secrets
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice

from registra.sources.chunks import read_chunk, write_chunks
from registra.sources.documents import KeyNeeded
from registra.sources.formats import FORMATS
from registra.sources.listing import Input
from registra.sources.options import IngestOptions, ReadOptions, RedditOptions
from registra.sources.pseudonyms import KEY_VARIABLE, pseudonym_key
from registra.sources.readers import Reader, Split, reader_class
from registra.sources.records import BadRecord, Frame, Reason, Record, Reject, UnreadableInput
from registra.sources.streams import open_stored, stored_size

# A file that opens with this many such rejects, or has nothing else, is not what its name says.
_PROBE_RECORDS = 100
_PREVIEWED_FILES = 20
_NOT_UNDERSTOOD = {Reason.MALFORMED, Reason.BAD_ENCODING, Reason.DAMAGED, Reason.TRUNCATED, Reason.MISSING_COLUMN}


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
    whole, reader = Split(file, file.size), reader_class(file.format)(file, options)
    if file.size <= target_bytes:
        return [whole]
    with closing(_probed(whole, options)) as records:
        next(records, None)  # an unreadable file is refused here, once
    with open_stored(file.uri) as stored:
        ranges = reader.ranges(stored, target_bytes)
    if ranges is None:
        # A retried task must not write over the chunks of an attempt that still runs.
        prefix = f"{scratch_uri.rstrip('/')}/{file.fingerprint}-{secrets.token_hex(4)}"
        chunks = write_chunks(_frames(whole, reader), prefix, target_bytes)
        return [Split(file, size, chunk=uri) for uri, size in chunks] or [whole]
    return ranges or [whole]


def read_split(split: Split, options: ReadOptions) -> Generator[Record | Reject, None, None]:
    """Streams the records and rejects. Raises UnreadableInput if the file cannot be read at all."""
    if split == Split(split.input, split.input.size):
        reader_class(split.input.format)(split.input, options).checked_encoding()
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
            unit = reader_class(split.input.format).unit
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
    reader = reader_class(split.input.format)(split.input, options)
    parse = reader.parser()
    for frame in read_chunk(split.chunk) if split.chunk else _frames(split, reader):
        try:
            outcome = frame if isinstance(frame, Reject) else parse(frame)
        except BadRecord as error:
            outcome = error.at(frame.position)
        # A large file pays for the check of its encoding only once a piece of it has met a bad byte.
        if (
            isinstance(outcome, Reject)
            and outcome.reason == Reason.BAD_ENCODING
            and reader.checked_encoding() != "utf-8"
        ):
            raise UnreadableInput(f"cannot read {split.input.uri}, line {outcome.position}: {outcome.detail}")
        yield outcome


def _frames(split: Split, reader: Reader) -> Iterator[Frame | Reject]:
    file = split.input
    with open_stored(file.uri) as stored:
        if stored_size(stored) != file.size:
            raise UnreadableInput(f"{file.uri} changed while it was being read: run again once it is complete")
        yield from reader.frames(stored, split) if file.size else [Reject(1, Reason.NO_TEXT, "the file is empty")]
