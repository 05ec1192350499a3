"""The tables of style: what encoders are trained and measured on, and the vectors that they give."""

import pyarrow as pa

from registra.lake.schema import BATCH, DOC_ID, DOUBLE, LONG, STRING, Column, Table
from registra.lake.tables import texts

_SPLIT = Column("split", STRING, "`train`, `dev` or `test`. All of an author's texts are in one.", skipping=True)
_SIMILARITY = Column("similarity", DOUBLE, "The cosine in meaning between the anchor and its match.")
_MODEL = Column("model_version", STRING, "The encoder's row of `models`.")

STYLE_TEXTS = Table(
    "style_texts",
    "One row per text that a style encoder may be trained or measured on.",
    (
        *texts.DOCUMENTS.pick("doc_id", "author", "thread_id", "language"),
        _SPLIT,
        Column("text", STRING, "The text without quoted replies, and with placeholders for links and mentions."),
        Column("match_id", STRING, "If this text is an anchor, its author's other text."),
        _SIMILARITY,
        Column("random_mismatch_id", STRING, "For an anchor, a random text of another author."),
        Column("thread_mismatch_id", STRING, "For an anchor, another author's text in its thread."),
    ),
)

TRIPLETS = Table(
    "triplets",
    "One row per triplet. No text occurs twice.",
    (
        _SPLIT,
        Column("anchor_id", STRING, "The anchor's `doc_id`."),
        Column("match_id", STRING, "The match's `doc_id`."),
        Column("mismatch_id", STRING, "The mismatch's `doc_id`."),
        Column("author", STRING, "Who wrote the anchor and the match."),
        Column("mismatch_author", STRING, "Who wrote the mismatch."),
        Column("anchor", STRING, "A normalised text."),
        Column("match", STRING, "Another by the same author."),
        Column("mismatch", STRING, "One by someone else."),
        _SIMILARITY,
    ),
)

STEL_PAIRS = Table(
    "stel_pairs",
    "One row per sentence pair of a STEL task. These sentences and their authors stay out of training.",
    (
        Column("task", STRING, "What the two sentences differ in."),
        Column("marked", STRING, "The shouted, exclaimed, contracted, informal or complex one."),
        Column("standard", STRING, "The other."),
        Column("doc_id", STRING, "The document that the marked one is from; null for a pair from a file."),
        Column("author", STRING, "Who wrote that document."),
    ),
)

STYLE_AUTHORS = Table(
    "style_authors",
    "One row per encoder and author that it was trained on. `evaluate style` leaves those authors out.",
    (_MODEL, *texts.DOCUMENTS.pick("author")),
)

VECTOR = Column(
    "vector",
    pa.list_(pa.float32()),
    "Of unit length: a dot product is a cosine. The shipped encoder's are rounded, which can move that by 0.01.",
)

STYLE_VECTORS = Table(
    "style_vectors",
    "One row per document, from one encoder. Join on `doc_id` with `corpus` for the current ones.",
    (DOC_ID, VECTOR, _MODEL, BATCH),
)

STYLE_PROFILES = Table(
    "style_profiles",
    "One row per community.",
    (
        *texts.DOCUMENTS.pick("community"),
        Column("texts", LONG, "Its current documents."),
        Column("vector", pa.list_(pa.float32()), "The mean of their style vectors."),
        _MODEL,
    ),
)
