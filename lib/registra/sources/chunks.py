"""Scratch files that hold the frames of an input which cannot be read from the middle."""

import struct
from collections.abc import Iterator
from itertools import chain

import orjson

from registra.errors import RegistraError
from registra.sources.records import Frame, Reason, Reject
from registra.sources.streams import filesystem, open_bytes, zstd

_HEAD = struct.Struct("<QI?")  # position, length, is a reject


def write_chunks(frames: Iterator[Frame | Reject], prefix: str, target_bytes: int) -> Iterator[tuple[str, int]]:
    """The URI of each chunk, and its size before compression."""
    for number, first in enumerate(frames):
        uri, size = f"{prefix}-{number:05}.zst", 0
        store, path = filesystem(uri)
        compressor = zstd.ZstdCompressor(level=1)
        try:
            with store.open(path, "wb") as chunk:
                for frame in chain([first], frames):
                    entry = _encode(frame)
                    chunk.write(compressor.compress(entry))
                    if (size := size + len(entry)) >= target_bytes:
                        break
                chunk.write(compressor.flush())
        except OSError as error:
            raise RegistraError(f"cannot cut the input into {uri}: {error.strerror or error}") from None
        yield uri, size


def read_chunk(uri: str) -> Iterator[Frame | Reject]:
    with open_bytes(uri) as stream:
        while head := stream.read(_HEAD.size):
            position, length, is_reject = _HEAD.unpack(head)
            content = stream.read(length)
            if is_reject:
                reason, detail = orjson.loads(content)
                yield Reject(position, Reason(reason), detail)
            else:
                yield Frame(position, content)


def _encode(frame: Frame | Reject) -> bytes:
    if isinstance(frame, Reject):
        content = orjson.dumps([frame.reason.value, frame.detail])
    else:
        content = frame.content if isinstance(frame.content, bytes) else orjson.dumps(frame.content)
    return _HEAD.pack(frame.position, len(content), isinstance(frame, Reject)) + content
