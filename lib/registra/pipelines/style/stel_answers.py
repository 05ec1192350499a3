"""The one writer of `stel_answers`: what an encoder earned on each STEL item."""

from collections.abc import Iterator
from functools import reduce
from hashlib import md5
from operator import and_
from typing import Any

import pyarrow.compute as pc

from registra.lake.store import Lake
from registra.lake.tables.style import STEL_ANSWERS, STEL_PAIRS
from registra.style.measuring import Measurement
from registra.style.stel import Tasks


def record_answers(lake: Lake, tasks: Tasks, measured: Measurement, **subject: Any) -> None:
    """In place of the earlier answers whose columns have the values of `subject`."""
    rows = [row | subject for row in _rows(lake, tasks, measured)]
    is_earlier = reduce(and_, (pc.field(name) == value for name, value in subject.items()))
    stored = lake.dataset(STEL_ANSWERS)
    if stored.count_rows(filter=is_earlier):
        others = stored.to_table(filter=~is_earlier | is_earlier.is_null())
        lake.replace_rows(STEL_ANSWERS, others.to_pylist() + rows)
    elif rows:
        lake.append_rows(STEL_ANSWERS, rows)


def _rows(lake: Lake, tasks: Tasks, measured: Measurement) -> Iterator[dict[str, Any]]:
    pairs = {}
    for pair in lake.rows(STEL_PAIRS):
        task, marked, standard = pair["task"], pair["marked"], pair["standard"]
        source = md5(f"{marked}{standard}".encode(), usedforsecurity=False).hexdigest(), pair["doc_id"]
        pairs[task, marked, standard] = source
        pairs.setdefault((task, standard, marked), source)
    for task, items in tasks.items():
        for number, item in enumerate(items):
            row: dict[str, Any] = {"task": task, "item": number}
            row["pair"], row["doc_id"] = pairs.get((task, *item[:2]), (None, None))
            row["other_pair"], row["other_doc_id"] = pairs.get((task, *item[2:]), (None, None))
            yield row | {setup: credits[number] for setup, credits in measured.answers[task].items()}
