"""The word lists that a lake's features and search queries use."""

from registra.formality.lexicon import ENTRIES
from registra.lake.schema import RUN_ID, Column, Table

LEXICON = Table(
    "lexicon",
    "One row per form of a listed word or phrase. While it is absent, the shipped lexicon is used.",
    (*(Column(field.name, field.type, field.metadata[b"comment"].decode()) for field in ENTRIES), RUN_ID),
)
