"""The body of an answer, whole or not at all. aiohttp passes most compressed streams that are cut off as complete."""

from collections.abc import Callable
from typing import Any

import aiohttp
import brotli
from isal import isal_zlib

from registra.sources.streams import GZIP_MAGIC, ZSTD_MAGIC, zstd

ACCEPTED = "gzip, deflate, br, zstd"
# Each further member costs a copy of the rest of the body. Servers send one.
MAX_MEMBERS = 1024
_DAMAGE: tuple[Any, ...] = (isal_zlib.error, brotli.error, zstd.ZstdError)


class TooLarge(Exception):
    def __init__(self, limit: int) -> None:
        super().__init__(f"more than {limit} bytes")


async def read_body(response: aiohttp.ClientResponse, limit: int) -> bytes:
    """Decompressed. A body that is cut off or damaged raises a ValueError or one of aiohttp's errors."""
    if response.content_length == 0:
        return b""
    if (response.content_length or 0) > limit:
        raise TooLarge(limit)
    protocol = response.connection.protocol if response.connection else None
    body = bytearray()
    while piece := await response.content.readany():
        body += piece
        if len(body) > limit:
            raise TooLarge(limit)
    # Without a stated end, aiohttp takes even a reset for the end of the body.
    ending = None if protocol is None or states_its_end(response) else protocol.exception()
    if isinstance(ending, OSError):
        raise ending
    return decompress(bytes(body), ",".join(response.headers.getall("Content-Encoding", ())), limit)


def states_its_end(response: aiohttp.ClientResponse) -> bool:
    return response.content_length is not None or "chunked" in response.headers.get("Transfer-Encoding", "").lower()


def decompress(body: bytes, codings: str, limit: int) -> bytes:
    """`codings` is a Content-Encoding header. Names that are no compression, such as `UTF-8`, are passed over."""
    for coding in reversed(codings.lower().replace(" ", "").split(",")):
        if coding not in _DECODERS:
            continue
        try:
            body, ended = _DECODERS[coding](body, limit + 1)
        except _DAMAGE as error:
            raise ValueError(f"its {coding} data is damaged: {error}") from None
        if len(body) > limit:
            raise TooLarge(limit)
        if not ended:
            raise ValueError(f"its {coding} data is cut off")
    return body


def _members(start: Callable[[], Any], magic: bytes, packed: bytes, most: int) -> tuple[bytes, bool]:
    """Bytes after the last member, such as a stray newline, are ignored as browsers do."""
    plain = b""
    for _ in range(MAX_MEMBERS):
        member = start()
        plain += member.decompress(packed, most - len(plain))
        if len(plain) >= most or not member.eof:
            return plain, False
        packed = member.unused_data
        if not packed or not magic.startswith(packed[: len(magic)]):
            return plain, True
    raise ValueError(f"it is compressed in more than {MAX_MEMBERS} parts")


def _gzip(packed: bytes, most: int) -> tuple[bytes, bool]:
    return _members(lambda: isal_zlib.decompressobj(16 + isal_zlib.MAX_WBITS), GZIP_MAGIC, packed, most)


def _zstd(packed: bytes, most: int) -> tuple[bytes, bool]:
    return _members(zstd.ZstdDecompressor, ZSTD_MAGIC, packed, most)


def _deflate(packed: bytes, most: int) -> tuple[bytes, bool]:
    # Some servers leave out the zlib header, whose first four bits name the method 8.
    has_header = bool(packed) and packed[0] & 0xF == 8
    stream = isal_zlib.decompressobj(isal_zlib.MAX_WBITS if has_header else -isal_zlib.MAX_WBITS)
    return stream.decompress(packed, most), stream.eof


def _brotli(packed: bytes, most: int) -> tuple[bytes, bool]:
    stream = brotli.Decompressor()
    return stream.process(packed, output_buffer_limit=most), stream.is_finished()


# Each gives about `most` bytes at the most, and whether the stream came to its end.
_DECODERS = {"gzip": _gzip, "x-gzip": _gzip, "deflate": _deflate, "br": _brotli, "zstd": _zstd}
