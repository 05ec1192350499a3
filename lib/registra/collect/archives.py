"""The lake's WARC files. Each record is a gzip member of its own, so files are joined and filtered without parsing."""

import io
from collections.abc import Callable, Iterable

from fastwarc.warc import ArchiveIterator, WarcRecord, WarcRecordType
from fsspec import AbstractFileSystem
from isal import igzip

from registra.collect.journal import write_whole

ARCHIVES = "archives"
# The body is stored decoded, so the headers that describe its transport no longer hold. Cookies are nobody's business.
_DROPPED_HEADERS = {b"content-encoding", b"transfer-encoding", b"content-length", b"set-cookie"}


def warc_record(record_id: str, url: str, headers: Iterable[tuple[bytes, bytes]], body: bytes) -> bytes:
    kept = b"".join(b"%s: %s\r\n" % header for header in headers if header[0].lower() not in _DROPPED_HEADERS)
    record = WarcRecord()
    record.init_headers(WarcRecordType.response, f"uuid:{record_id}".encode())
    record.headers["WARC-Target-URI"] = url
    record.is_http = True
    record.set_bytes_content(b"HTTP/1.1 200 OK\r\n%sContent-Length: %d\r\n\r\n%s" % (kept, len(body), body))
    plain = io.BytesIO()
    record.write(plain)
    return igzip.compress(plain.getbuffer(), 1)


def erase_records(files: AbstractFileSystem, path: str, is_forgotten: Callable[[str], bool]) -> int:
    """Rewrite one archive without the records of forgotten URLs, and say how many those were."""
    content = files.cat_file(path)
    records = ArchiveIterator(io.BytesIO(content), parse_http=False)
    starts = {record.stream_pos: is_forgotten(record.headers["WARC-Target-URI"]) for record in records}
    spans = zip(starts, [*list(starts)[1:], len(content)], strict=True)
    kept = [content[start:end] for start, end in spans if not starts[start]]
    if not kept:
        files.rm_file(path)
    elif len(kept) < len(starts):
        write_whole(files, path, b"".join(kept))
    return len(starts) - len(kept)
