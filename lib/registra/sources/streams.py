"""Local files and object-store URIs as streams of decompressed bytes or lines."""

import bz2
import codecs
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from isal import igzip, isal_zlib

from registra.credentials import signed, without_credentials
from registra.errors import UsageError
from registra.sources.records import BadRecord, Reason, UnreadableInput

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Stream = io.BufferedReader
BLOCK = 1 << 16
GZIP_MAGIC = b"\x1f\x8b\x08"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
ZIP_MAGIC = b"PK\x03\x04"
CONVOKIT_FILE = "utterances.jsonl"
COMPRESSION_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz", ".zip")
# Text shrinks 3 to 15 times. A file may expand to the larger of these two bounds.
MAX_EXPANSION, ALWAYS_ALLOWED_BYTES = 1000, 1 << 30
_SAVE_AS = "save it as CSV UTF-8, as .xlsx or as text"
_DAMAGE: tuple[Any, ...] = (
    igzip.BadGzipFile,
    isal_zlib.error,
    zlib.error,
    zstd.ZstdError,
    lzma.LZMAError,
    zipfile.BadZipFile,
)
_ZIP_DAMAGE = (zipfile.BadZipFile, RuntimeError, ValueError)


def filesystem(uri: str) -> tuple[Any, str]:
    """The fsspec file system of a path or URI, and the path within it."""
    import fsspec

    if "://" not in uri:
        return fsspec.filesystem("file", auto_mkdir=True), str(Path(uri).expanduser().absolute())
    try:
        return fsspec.url_to_fs(signed(uri))
    except (ImportError, ValueError) as error:
        raise UsageError(f"cannot open {uri}: {error}") from None


@contextmanager
def open_stored(uri: str) -> Iterator[Stream]:
    """The bytes as they are stored. A failure of the storage, now or later, makes the file unreadable."""
    try:
        if "://" in uri:
            with _open_remote(uri) as remote:
                yield io.BufferedReader(remote, BLOCK)
        else:
            with Path(uri).expanduser().open("rb", BLOCK) as local:
                yield cast(Stream, local)
    except OSError as error:
        raise UnreadableInput(f"cannot read {uri}: {error.strerror or repr(error)}") from None
    except BadRecord as error:
        raise UnreadableInput(f"cannot read {uri}: {error}") from None
    except Exception as error:
        if without_credentials(str(error)) != str(error):  # Spark would log it, and a traceback show it.
            raise UnreadableInput(f"cannot read {uri}: {error}") from None
        raise


def stored_size(stored: Stream) -> int:
    """Leaves the stream at its start."""
    size = stored.seek(0, io.SEEK_END)
    stored.seek(0)
    return size


def is_compressed(stored: Stream) -> bool:
    return any(stored.peek(8).startswith(magic) for magic in _OPENERS)


@contextmanager
def decompressed(stored: Stream) -> Iterator[Stream]:
    """Goes by the first bytes, since downloads often keep a suffix that no longer holds. A workbook stays packed."""
    head = stored.peek(8)
    _refuse_container(head)
    opener = next((opener for magic, opener in _OPENERS.items() if head.startswith(magic)), None)
    if opener is None or (opener is _open_zip and _is_workbook(stored)):
        yield stored
        return
    size = stored_size(stored) if stored.seekable() else sys.maxsize
    with opener(stored) as inner:
        yield io.BufferedReader(Expansion(inner, size), BLOCK)


@contextmanager
def open_bytes(uri: str) -> Iterator[Stream]:
    with open_stored(uri) as stored, decompressed(stored) as stream:
        yield stream


class Expansion(io.RawIOBase):
    """A decompressor's output. Gives all that precedes any damage, and then raises BadRecord."""

    def __init__(self, inner: Any, size: int) -> None:
        self._inner = inner
        self._offset = 0
        self._limit = max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * size)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._inner.read1(min(len(buffer), BLOCK))
        except EOFError:
            raise BadRecord(Reason.TRUNCATED, "the compressed file is cut off here: copy it again") from None
        except Exception as error:
            # bz2 has no exception of its own. Any other error comes from the storage, and may pass.
            if not isinstance(error, _DAMAGE) and str(error) != "Invalid data stream":
                raise
            raise BadRecord(Reason.DAMAGED, "the compressed data is damaged from here on: copy it again") from None
        if not self._offset:
            _refuse_container(data)
            if any(data.startswith(magic) for magic in _OPENERS):
                raise BadRecord(Reason.MALFORMED, "the file is compressed twice: unpack the outer layer")
        self._offset += len(data)
        if self._offset > self._limit:
            raise BadRecord(Reason.TOO_LARGE, f"the file expands over {MAX_EXPANSION:,} times: decompress it first")
        buffer[: len(data)] = data
        return len(data)


def encoding_of(stream: Stream, declared: str) -> str:
    """A byte-order mark overrules the declared encoding, and is skipped."""
    from w3lib.encoding import read_bom

    marked, mark = read_bom(stream.peek(4)[:4])
    stream.read(len(mark or b""))
    return codecs.lookup(marked or declared).name


def bounded_lines(stream: IO[Any], limit: int) -> Iterator[Any]:
    """Each line with its end. A line past the limit is skipped in flat memory, and None stands for it."""
    while line := stream.readline(limit + 1):
        if len(line) <= limit:
            yield line
            continue
        while line and line[-1:] not in ("\n", b"\n"):
            line = stream.readline(BLOCK)
        yield None


def text_lines(stream: Stream, encoding: str, limit: int) -> Iterator[str | None]:
    """Lines that end in a plain newline. Bytes that do not decode come as lone surrogates."""
    text = io.TextIOWrapper(stream, encoding, "surrogateescape")
    try:
        yield from bounded_lines(text, limit)
    except UnicodeError:
        raise BadRecord(Reason.BAD_ENCODING, f"the file is not valid {encoding.upper()} from here on") from None
    finally:
        if not stream.closed:
            text.detach()


def is_decoded(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _open_remote(uri: str) -> Any:
    store, path = filesystem(uri)
    try:
        return store.open(path, "rb", block_size=8 << 20)
    except Exception as error:  # each store's client has errors of its own, for keys and connections
        # Not its repr, which for HTTP has the request's headers.
        raise UnreadableInput(f"cannot read {uri}: {type(error).__name__}: {error}") from None


def _open_zstd(stored: Stream) -> IO[bytes]:
    # Pushshift compresses with a 2 GiB window, which a decoder must be told to accept.
    return zstd.ZstdFile(stored, options={zstd.DecompressionParameter.window_log_max: 31})  # type: ignore[return-value]


def _refuse_container(head: bytes) -> None:
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise BadRecord(Reason.MALFORMED, f"it is an old or password-protected office document: {_SAVE_AS}")
    if head.startswith((b"ustar\0", b"ustar  \0"), 257):
        raise BadRecord(Reason.MALFORMED, "it is a tar archive: unpack it")


def _zip(stored: Stream) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(stored)
    except _ZIP_DAMAGE as error:
        raise BadRecord(Reason.DAMAGED, f"the zip is cut off or damaged ({error})") from None
    # zipfile cannot stop bzip2, which may turn one block of input into gigabytes.
    if any(member.compress_type == zipfile.ZIP_BZIP2 for member in archive.infolist()):
        raise BadRecord(Reason.MALFORMED, "the zip is compressed with bzip2: unpack it")
    return archive


def _is_workbook(stored: Stream) -> bool:
    found = "xl/workbook.xml" in _zip(stored).namelist()
    stored.seek(0)
    return found


def _open_zip(stored: Stream) -> IO[bytes]:
    archive = _zip(stored)
    names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
    if {"[Content_Types].xml", "mimetype", "Index/Document.iwa"} & set(names):
        raise BadRecord(Reason.MALFORMED, f"it is an office document: {_SAVE_AS}")
    wanted = [name for name in names if name.rpartition("/")[2] == CONVOKIT_FILE] or names
    if len(wanted) != 1:
        raise BadRecord(Reason.MALFORMED, "the zip holds neither one file nor one ConvoKit corpus: unpack it")
    try:
        return archive.open(wanted[0])
    except _ZIP_DAMAGE as error:
        raise BadRecord(Reason.DAMAGED, f"the zip is damaged or encrypted ({error})") from None


_OPENERS: dict[bytes | tuple[bytes, ...], Callable[[Stream], Any]] = {
    GZIP_MAGIC: igzip.open,
    (ZSTD_MAGIC, b"\x50\x2a\x4d\x18"): _open_zstd,  # pzstd starts with a skippable frame
    tuple(b"BZh%d1AY&" % level for level in range(1, 10)): bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
    ZIP_MAGIC: _open_zip,
}
