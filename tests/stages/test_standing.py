import random
from datetime import datetime

from registra.stages import standing
from registra.stages.duplicates import duplicates
from registra.stages.options import DuplicateOptions
from registra.text.minhash import signature

SCHEMA = (
    "doc_id string, key string, fetched_at timestamp, batch long, source string, position long, minhash binary, "
    "superseded_by string, duplicate_of string"
)


def keep(frame):
    return frame.localCheckpoint()


def words(seed):
    return [b"w%d" % word for word in random.Random(seed).choices(range(10_000), k=500)]


def documents(spark, batch, *rows):
    """Each row is (id, key, day fetched, text, superseded_by, duplicate_of)."""
    full = [
        (name, key, datetime(2024, 1, day), batch, "file", at, signature(words(text)), *rest)
        for at, (name, key, day, text, *rest) in enumerate(rows)
    ]
    return spark.createDataFrame(full, SCHEMA).coalesce(1)


def test_near_copies_name_their_survivor_and_distinct_texts_stay(spark):
    def edited(seed):  # Five changed words in 500 leave a Jaccard similarity of 0.904.
        return [b"edit" if at % 100 == 50 else word for at, word in enumerate(words(seed))]

    def signed(texts):
        return spark.createDataFrame(
            [(name, signature(text)) for name, text in texts.items()], "doc_id string, minhash binary"
        )

    committed = {f"z{n}": words(n) for n in range(100)}
    batch = {f"a{n}": edited(n) for n in range(200)} | {f"b{n}": words(n) for n in range(100, 400)}
    batch |= {f"c{n:04}": words("one page") for n in range(3000)}
    # Each is a near copy of the one before, but the last is far from the first.
    batch |= {f"d{n}": (words("start") + words("end"))[20 * n : 20 * n + 500] for n in range(10)}
    assert dict(duplicates(signed(batch), signed(committed), DuplicateOptions(), keep).collect()) == (
        {f"a{n}": f"z{n}" for n in range(100)}
        | {f"b{n}": f"a{n}" for n in range(100, 200)}
        | {f"c{n:04}": "c0000" for n in range(1, 3000)}
        | {f"d{n}": "d0" for n in range(1, 10)}
    )


def test_versions_and_copies_settle_after_a_batch(spark):
    stored = documents(
        spark,
        1,
        ("edited-1", "edited", 1, "first", None, None),
        ("mirror", "mirror", 1, "first", None, "edited-1"),
        ("touched-1", "touched", 1, "same", None, None),
        ("a-copy", "copy", 1, "same", None, "touched-1"),
        ("reverted-1", "reverted", 1, "original", "reverted-2", None),
        ("reverted-2", "reverted", 2, "vandalised", None, None),
        ("late-2", "late", 5, "newer", None, None),
    )
    new = documents(
        spark,
        2,
        ("edited-2", "edited", 3, "second", None, None),
        ("touched-2", "touched", 3, "same", None, None),
        ("late-1", "late", 4, "older", None, None),
    )
    moved = [("edited-1", "edited-2"), ("touched-1", "touched-2"), ("late-1", "late-2")]
    moved += [("reverted-1", None), ("reverted-2", "reverted-1")]
    versions = spark.createDataFrame(moved, "doc_id string, superseded_by string")
    changes = standing.changes(new, stored, versions, DuplicateOptions(), keep)
    assert {row.doc_id: (row.superseded_by, row.duplicate_of) for row in changes.collect()} == {
        **{name: (successor, None) for name, successor in moved},
        "mirror": (None, None),
        "a-copy": (None, "touched-2"),
    }
