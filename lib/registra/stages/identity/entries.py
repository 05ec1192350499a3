"""What the rules of identity know of a stored document or of a sighting, which is a record of the batch."""

from dataclasses import dataclass, fields
from types import NoneType
from typing import Any, get_args

import pyarrow as pa

# A page or a post has an address that is its own everywhere. A row of a table, or a text file, has none.
PAGE, POST, ROW = "page", "post", "row"


@dataclass(slots=True, eq=False)
class Entry:
    row: int | None
    """A sighting's number in the batch; None for a stored document."""
    doc_id: str
    key: str
    kind: str
    dataset: str
    source: str
    position: int
    edition: int
    fetched: int | None
    family: str | None
    """Set if its file is being read again, perhaps from another place."""
    own_id: str | None
    """A row's id, unless that is a placeholder."""
    url: str | None
    author: str | None
    language: str | None
    minhash: bytes | None
    content: int
    """A hash of the text."""
    gist: int
    """The same, apart from case, spacing and punctuation."""
    masked: int | None
    """A hash of the text without its mentions, if it has any and its file is being read with other settings."""
    pseudonyms: int
    """How many the text has, if its file is being read with other settings."""
    cells: int
    """A hash of the other columns."""
    superseded_by: str | None
    duplicate_of: str | None
    stored_key: str | None
    """A stored document's key, before any rule changed it."""
    loose: bool
    """Whether this row has yet to find the versions that it belongs with."""
    taken: bool
    """Whether a sighting from the same file has been paired with this stored document."""
    outdated: bool
    """Whether this stored document's record has just been read again, so that it stays only if it reads the same."""

    @property
    def is_stored(self) -> bool:
        return self.row is None

    @property
    def is_current(self) -> bool:
        return self.is_stored and self.superseded_by is None

    @property
    def recency(self) -> tuple[Any, ...]:
        """The last fetched is the latest; where that does not tell, the last read."""
        return self.fetched is not None, self.fetched or 0, self.edition, self.source, self.position


@dataclass(slots=True)
class Verdict:
    doc_id: str | None = None
    """The document to write; None for a sighting that changes nothing."""
    row: int | None = None
    """The sighting that gives the document its columns; None if those stay."""
    source: str | None = None
    key: str | None = None
    kind: str | None = None
    superseded_by: str | None = None
    """The document's own id if it is a reading that must go."""
    known: bool = False
    """Whether `documents` has that id already."""
    present: bool = False
    """Whether the sighting adds no text to segment and label."""
    moved: bool = False
    """Whether the document's standing has to be worked out again."""
    updated: bool = False
    """Whether a stored document gets other values."""


def arrow_schema(record: type[Entry] | type[Verdict]) -> pa.Schema:
    types = {int: pa.int64(), str: pa.string(), bytes: pa.binary(), bool: pa.bool_()}

    def arrow_type(annotation: Any) -> pa.DataType:
        return types[next(kind for kind in (*get_args(annotation), annotation) if kind is not NoneType)]

    return pa.schema((field.name, arrow_type(field.type)) for field in fields(record))
