"""The table of input formats, and how a file is told to be one."""

import re
from dataclasses import dataclass

from registra.sources.streams import COMPRESSION_SUFFIXES, ZIP_MAGIC, Stream


@dataclass(frozen=True)
class Format:
    suffixes: tuple[str, ...]
    signature: bytes | None
    """How the decompressed file starts, for one whose name does not tell."""
    reader: str
    """Its class in `readers`, which imports this module."""
    is_table: bool = False


FORMATS = {
    "warc": Format((".warc.wet", ".warc", ".wet", ".arc"), rb"WARC/\d|filedesc://", "Archive"),
    "jsonl": Format((".jsonl", ".ndjson", ".json"), rb'[\s\[]*\{\s*"', "JsonLines", is_table=True),
    "csv": Format((".csv",), ZIP_MAGIC, "Delimited", is_table=True),  # or a workbook
    "tsv": Format((".tsv", ".tab"), None, "Delimited", is_table=True),
    "parquet": Format((".snappy.parquet", ".parquet", ".pq"), rb"PAR1", "Parquet", is_table=True),
    "html": Format((".html", ".htm", ".xhtml"), rb"(?i:\s*<(?:!doctype html|html))", "Page"),
    "text": Format((".txt", ".text", ".md"), None, "Text"),
}


def split_name(uri: str) -> tuple[str, str | None]:
    """The file's name without its format and compression suffixes, and the format that they give."""
    name = uri.rstrip("/").rpartition("/")[2]
    if name.lower().endswith(COMPRESSION_SUFFIXES):
        name = name.rpartition(".")[0]
    for format_name, declared in FORMATS.items():
        for suffix in declared.suffixes:
            if name.lower().endswith(suffix):
                return name[: -len(suffix)] or name, format_name
    return name, None


def sniff_format(stream: Stream) -> str | None:
    head = stream.peek()[:1024].removeprefix(b"\xef\xbb\xbf")
    return next((name for name, kind in FORMATS.items() if kind.signature and re.match(kind.signature, head)), None)
