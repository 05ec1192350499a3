"""Whether bytes that are not UTF-8 are damage to a line, or a sign that the whole file is in another encoding."""

import codecs
import re
from contextlib import suppress
from functools import lru_cache

from registra.sources.listing import Input
from registra.sources.records import BadRecord, UnreadableInput, bad_encoding
from registra.sources.streams import BLOCK, encoding_of, is_decoded, open_bytes, text_lines
from registra.sources.workbooks import is_workbook

# Bad lines are damage if there is only one, or if the lines that are plainly UTF-8 are this many times as many.
SOUND_LINES_PER_BAD = 10
_ESCAPED_CHARACTER = re.compile(r"\\u(?!00[0-7])[0-9a-fA-F]{4}")


@lru_cache(256)
def file_encoding(file: Input, declared: str, limit: int) -> str:
    """UTF-8 if the file is, and otherwise the declared encoding. Refuses a file that is in neither.

    It reads the whole file, so that the answer does not depend on where the first bad byte is."""
    declared = codecs.lookup(declared).name
    with open_bytes(file.uri) as stream:
        if is_workbook(stream):
            return "utf-8"
        marked = encoding_of(stream, "ascii")
    if marked == "utf-8":
        declared = marked
    elif marked != "ascii":
        return marked
    if _decodes(file, "utf-8") and not _is_disguised(file, declared):
        return "utf-8"
    sound, bad, first_bad = _count_lines(file, limit)
    if sound and (bad == 1 or bad * SOUND_LINES_PER_BAD <= sound):
        return "utf-8"
    place = f"cannot read {file.uri}, line {first_bad}"
    if sound * SOUND_LINES_PER_BAD > bad:
        mixed = f"{bad:,} lines are not UTF-8, and {sound:,} others are"
        raise UnreadableInput(f"{place}: {mixed}: mend or remove them, or save each part of the file as UTF-8")
    if declared == "utf-8" or not _decodes(file, declared):
        raise UnreadableInput(f"{place}: {bad_encoding(declared)}")
    return declared


def _decodes(file: Input, encoding: str) -> bool:
    """A file that is cut off or damaged as a whole is judged by the part that can be read."""
    decoder = codecs.getincrementaldecoder(encoding)()
    with open_bytes(file.uri) as stream, suppress(BadRecord):
        try:
            while block := stream.read1(BLOCK):
                decoder.decode(block)
            # The last byte of a file may be a whole letter in another encoding, or the start of one that is cut off.
            if file.format != "jsonl":
                decoder.decode(b"", final=True)
        except UnicodeError:
            return False
    return True


def _is_disguised(file: Input, declared: str) -> bool:
    """Text in UTF-16, UTF-32 or ISO 2022 can be valid UTF-8 too, but has control bytes."""
    if not declared.startswith(("utf-16", "utf-32", "iso2022")):
        return False
    with open_bytes(file.uri) as stream:
        return bool(re.search(b"[\0\x1b]", stream.read(BLOCK)))


def _count_lines(file: Input, limit: int) -> tuple[int, int, int]:
    """The lines that are plainly UTF-8, those that are not, and the number of the first of these."""
    sound = bad = first_bad = 0
    with open_bytes(file.uri) as stream, suppress(BadRecord):
        for number, line in enumerate(text_lines(stream, "utf-8", limit), 1):
            if line is None:
                continue
            if line.isascii():
                # A program that escapes every other character in its JSON wrote no stray byte on purpose.
                sound += file.format == "jsonl" and bool(_ESCAPED_CHARACTER.search(line))
            elif is_decoded(line):
                sound += 1
            else:
                bad, first_bad = bad + 1, first_bad or number
    return sound, bad, first_bad or 1
