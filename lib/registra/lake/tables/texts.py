"""The tables of texts and their labels."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pyarrow as pa

from registra.lake.schema import (
    BATCH,
    DOC_ID,
    DOUBLE,
    INT,
    LONG,
    NUMBERS_BY_NAME,
    RUN_ID,
    STRING,
    STRINGS,
    TIMESTAMP,
    Column,
    Table,
)
from registra.learning.task import Task
from registra.tasks import LABELLING

SEGMENT_ID = Column("segment_id", STRING, "The document's id, a hyphen and the segment's position.")
LANGUAGE = Column("language", STRING, "The ISO 639-1 code; null where it cannot be told.", skipping=True)

DOCUMENTS = Table(
    "documents",
    "One row per version of a page or comment.",
    (
        DOC_ID,
        Column("key", STRING, "What the versions of a document share; for a page, a hash of its URL."),
        Column("dataset", STRING, "The name of the data set; by default the file's name."),
        Column("source", STRING, "The file that it was last read from."),
        Column("position", LONG, "Its line or row in that file, or its byte offset in an archive."),
        Column("source_id", STRING, "Its id in the input."),
        Column("url", STRING, "Its address, as given."),
        Column("domain", STRING, "The host of that address, without `www.`."),
        Column("title", STRING, "Its title."),
        Column("text", STRING, "The main text, one paragraph a line."),
        Column("comments", STRING, "Readers' comments under the main text."),
        LANGUAGE,
        Column("word_count", INT, "The words of `text`; in a script without spaces, its characters."),
        Column("author", STRING, "Who wrote it; a pseudonym by default."),
        Column("thread_id", STRING, "The conversation that it belongs to."),
        Column("community", STRING, "The subreddit or forum."),
        Column("created_at", TIMESTAMP, "When it was written."),
        Column("fetched_at", TIMESTAMP, "When it was downloaded."),
        Column("metadata", pa.map_(STRING, STRING), "The input's other columns."),
        Column("minhash", pa.binary(), "The signature by which copies are found."),
        Column("duplicate_of", STRING, "The surviving document that this one copies."),
        Column("superseded_by", STRING, "The later version that replaced this one."),
        BATCH,
        Column("changed_batch", LONG, "The batch that last changed its values or its standing.", skipping=True),
        RUN_ID,
        Column("kind", STRING, "`page`, `post` on a platform, or `row` of a table or text file; null from 0.2.0."),
        Column("edition", LONG, "The `edition` of `source` that `position` refers to; null from 0.2.0."),
    ),
)

IS_SURVIVOR = "superseded_by IS NULL AND duplicate_of IS NULL"
"""In SQL, a document that is current and no copy."""
DAY = "coalesce(created_at, fetched_at)::TIMESTAMP::DATE"
"""In DuckDB's SQL, when a document was written, or else fetched."""
IS_DATED = f"{DAY} BETWEEN '1000-01-01' AND '2999-12-31'"
"""Years such as 0001 and 9999 are how databases say that there is no date."""

SEGMENTS = Table(
    "segments",
    "One row per piece of about 5,000 characters. A part's segments, joined in order, are exactly its text.",
    (
        SEGMENT_ID,
        DOC_ID,
        Column("position", INT, "Its place in the document, from 0."),
        Column("part", STRING, "`body` or `comments`."),
        Column("text", STRING, "The text."),
        Column("length", INT, "Its characters."),
        LANGUAGE,
        BATCH,
    ),
)

FEATURES = Table(
    "features",
    "One row per French segment, with one more column for each input of the formality model.",
    (SEGMENT_ID, DOC_ID, BATCH),
)


def features_table(names: Sequence[str]) -> Table:
    inputs = (Column(name, pa.float32(), "An input of the formality model.") for name in names)
    return replace(FEATURES, columns=(*FEATURES.columns, *inputs))


LABELS = Table(
    "labels",
    "One row per text, task and model version. A new model adds rows and changes none.",
    (
        DOC_ID,
        replace(SEGMENT_ID, comment="The segment; null for a whole document."),
        Column("task", STRING, "The name of the task.", skipping=True),
        Column("label", STRING, "The main label, or `undetermined`."),
        Column("labels", STRINGS, "Every label that applies, the main one first."),
        Column("confidence", DOUBLE, "The probability of `label`; for `undetermined`, that of the likeliest class."),
        Column("probabilities", NUMBERS_BY_NAME, "The probability of each class."),
        Column("score", DOUBLE, "The estimate of a number, or the place on a scale of labels from 0 to 1."),
        Column("reason", STRING, "The rule that decided the label; null where the model did."),
        Column("model_version", STRING, "The row of `models` that gave the label.", skipping=True),
        Column("round", INT, "The self-training round that accepted the text; otherwise null.", skipping=True),
        BATCH,
    ),
)


def task_columns(task: Task) -> list[Column]:
    return [Column(name, LABELS.schema.field(holds).type, comment) for name, holds, comment in task.columns]


def corpus_table(tasks: Iterable[Task]) -> Table:
    """With the columns of the built-in tasks, and of any others among `tasks`."""
    every_task = {task.name: task for task in (*LABELLING, *tasks)}.values()
    return Table(
        "corpus",
        "One row per current document that is no duplicate, with its current labels.",
        (
            *DOCUMENTS.pick("doc_id", "dataset", "source", "source_id", "url", "domain", "title", "text", "language"),
            *DOCUMENTS.pick("word_count", "author", "thread_id", "community", "created_at", "fetched_at", "metadata"),
            *(column for task in every_task for column in task_columns(task)),
            BATCH,
        ),
    )


CORPUS = corpus_table([])
