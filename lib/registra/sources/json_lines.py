"""JSON Lines, and the arrays and indented objects that people save in their place."""

import json
import re
from collections.abc import Iterator
from typing import Any

import orjson

from registra.sources.records import BadRecord, Frame, Reason, Reject, bad_encoding, too_large, valid_unicode
from registra.sources.streams import Stream, bounded_lines, encoding_of, text_lines

_NOT_BY_LINE = re.compile(r"\s*(?:\[\s*(?:\{|\]\s*$)|\{[ \t]*[\r\n])")
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]]*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_TOO_DEEP = "the JSON is nested about 1,000 levels deep or more"


def json_frames(stream: Stream, encoding: str, limit: int) -> Iterator[Frame | Reject]:
    encoding = encoding_of(stream, encoding)
    if has_byte_lines(stream, encoding):
        return line_frames(bounded_lines(stream, limit), 1, limit)
    if _NOT_BY_LINE.match(stream.peek().decode(encoding, "ignore")):
        return _document_frames(stream, encoding, limit)
    recoded = (line and line.encode("utf-8", "surrogatepass") for line in text_lines(stream, encoding, limit))
    return line_frames(recoded, 1, limit)


def has_byte_lines(stream: Stream, encoding: str) -> bool:
    """Whether each newline byte ends a record, so that the file can be cut there."""
    head = stream.peek().decode(errors="ignore")
    ends_lines_with_return = "}\r{" in head and "\n" not in head
    return encoding == "utf-8" and not ends_lines_with_return and not _NOT_BY_LINE.match(head)


def line_cuts(stream: Stream, target_bytes: int) -> Iterator[tuple[int, int]]:
    """The offset at which each piece ends, and the number of the line that starts there."""
    start, line = 0, 1
    while block := stream.read(min(target_bytes, 1 << 20)):
        line += block.count(b"\n")
        if stream.tell() - start >= target_bytes and (newline := block.rfind(b"\n")) >= 0:
            start = stream.tell() - len(block) + newline + 1
            yield start, line
    if stream.tell() > start:
        yield stream.tell(), line + 1


def line_frames(lines: Iterator[Any], first: int, limit: int) -> Iterator[Frame | Reject]:
    number = first - 1
    try:
        for number, line in enumerate(lines, first):
            if line is None:
                yield too_large(limit).at(number)
            elif not line.isspace():
                yield Frame(number, line)
    except BadRecord as error:
        yield error.at(number + 1)


def cells_of(frame: Frame) -> dict[str, Any]:
    """The cells of any table's row. Their strings are valid Unicode."""
    if isinstance(frame.content, dict):
        return frame.content
    try:
        cells = orjson.loads(frame.content)
    except orjson.JSONDecodeError:
        cells = _parse_leniently(frame.content)
    if not isinstance(cells, dict):
        raise BadRecord(Reason.MALFORMED, 'not a JSON object: write each line like {"text": "..."}')
    # orjson rounds an integer past 64 bits, which would give two rows one id.
    if float in map(type, cells.values()) and any(type(v) is float and abs(v) >= 2**63 for v in cells.values()):
        return dict(_parse_leniently(frame.content))
    return cells


def _parse_leniently(line: bytes) -> Any:
    """Takes what programs write although JSON forbids it: NaN, raw tabs, half a surrogate pair."""
    try:
        text = line.decode("utf-8-sig")
        value = json.loads(text, strict=False)
        if _SURROGATE.search(text):
            return json.loads(valid_unicode(json.dumps(value, ensure_ascii=False)))
    except RecursionError:
        raise BadRecord(Reason.TOO_DEEP, _TOO_DEEP) from None
    except ValueError as error:
        if isinstance(error, UnicodeDecodeError) and error.end < len(line):
            raise bad_encoding("utf-8") from None
        if line.startswith(b'{"') and not line.endswith((b"\n", b"}")):
            raise BadRecord(Reason.TRUNCATED, "the file ends inside this line") from None
        raise BadRecord(Reason.MALFORMED, f"not valid JSON: {_cause(error)}") from None
    return value


def _document_frames(stream: Stream, encoding: str, limit: int) -> Iterator[Frame | Reject]:
    """Objects that do not keep to one line each. Their position is their rank."""
    data = stream.read(limit + 1)
    if len(data) > limit:
        raise BadRecord(Reason.TOO_LARGE, f"a JSON array is {too_large(limit)}: write one object a line (jq -c '.[]')")
    try:
        text = data.decode(encoding)
    except UnicodeError:
        raise bad_encoding(encoding) from None
    decoder, rank, end = json.JSONDecoder(strict=False), 1, 0
    while (gap := _BETWEEN_OBJECTS.match(text, end)) and gap.end() < len(text):
        try:
            end = decoder.raw_decode(text, gap.end())[1]
        except RecursionError:
            raise BadRecord(Reason.TOO_DEEP, _TOO_DEEP) from None
        except ValueError as error:
            raise BadRecord(Reason.MALFORMED, f"not valid JSON: {error}") from None
        yield Frame(rank, text[gap.end() : end].encode())
        rank += 1
    if text.lstrip().startswith("[") and "]" not in text[end:]:
        yield Reject(rank, Reason.TRUNCATED, "the file ends inside its array")


def _cause(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at column {error.pos + 1}"
    return "a number or a character cannot be read"
