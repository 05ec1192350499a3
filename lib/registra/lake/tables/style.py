"""The tables of style: what encoders are trained and measured on, and the vectors that they give."""

import pyarrow as pa

from registra.lake.schema import BATCH, DOC_ID, DOUBLE, INT, LONG, STRING, STRINGS, Column, Table
from registra.lake.tables import records, texts
from registra.style.traits import TRAITS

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

STEL_ANSWERS = Table(
    "stel_answers",
    "One row per STEL item and measured encoder. The first four columns name the measurement in `evaluations`.",
    (
        *records.EVALUATIONS.pick("experiment", "setting", "repeat"),
        Column("model_version", STRING, "The encoder, from `evaluate style`; null from `train style`."),
        Column("task", STRING, "What the item's sentences differ in."),
        Column("item", INT, "Its place in the task, from 0."),
        Column("pair", STRING, "The anchors' row of `stel_pairs`: the MD5 of `marked` followed by `standard`."),
        Column("other_pair", STRING, "The same for the alternatives. Both are null for a task from a file."),
        Column("doc_id", STRING, "The document that the anchors are from."),
        Column("other_doc_id", STRING, "The document that the alternatives are from."),
        Column("stel", DOUBLE, "1 if the answer was right, 0 if it was wrong, and 0.5 for a tie."),
        Column("stel_or_content", DOUBLE, "The same for STEL-or-content."),
    ),
)

STYLE_AUTHORS = Table(
    "style_authors",
    "One row per encoder and author that it was trained on. `evaluate style` leaves those authors out.",
    (_MODEL, *texts.DOCUMENTS.pick("author")),
)

HAS_VECTOR = "superseded_by IS NULL AND text IS NOT NULL"
"""In SQL, a document that gets a style vector."""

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
    "One row per community, with its mean style. To compare communities, `group_profiles` serves better.",
    (
        *texts.DOCUMENTS.pick("community"),
        Column("texts", LONG, "Its documents in `corpus` that are no junk."),
        Column("vector", pa.list_(pa.float32()), "The mean of their style vectors."),
        _MODEL,
    ),
)

GROUP_PROFILES = Table(
    "group_profiles",
    "One row per community, site or data set, and for the largest one more for each month. Junk does not count.",
    (
        Column("grouped_by", STRING, "`community`, `domain`, `dataset`, or `corpus` for the one group `all`."),
        Column("name", STRING, "The group's value in that column of `corpus`."),
        Column("month", STRING, "As in `2024-03`, by `created_at` or else `fetched_at`; null for all its texts."),
        Column("texts", LONG, "Its documents in `corpus` that have a style vector."),
        Column("vector", pa.list_(pa.float32()), "The mean of their vectors, less that of the average group."),
        Column("noise", DOUBLE, "What having only so many texts adds to that vector's squared length."),
        Column(
            "distance", DOUBLE, "The vector's length without the noise; null if it is mostly noise, or under ten texts."
        ),
        *(Column(trait.name, DOUBLE, trait.comment) for trait in TRAITS),
        Column("apart", STRINGS, "How those differ from the average group's, in words, the largest difference first."),
        _MODEL,
    ),
)
