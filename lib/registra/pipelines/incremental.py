"""The one incremental rule: a stage handles the batches that its current version has not finished."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from registra.lake.schema import Table
from registra.lake.store import Lake, Mark
from registra.lake.tables.texts import DOCUMENTS
from registra.pipelines.job import Job

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

INGEST = "ingest"
# A batch waits in this folder of the lake between parsing and its last commit; the file says that it is whole.
WORK, STAGED = "_work", "batch.json"
# A property of `documents`: the last batch that erased earlier readings, so that those before it may hold fewer rows.
ERASED_BEFORE = "erased_before"


@dataclass(frozen=True)
class Pending:
    """The batches after `done`, up to and including `mark.batch`."""

    done: int
    mark: Mark

    def of(self, rows: "DataFrame", column: str = "batch") -> "DataFrame":
        return rows.where(rows[column].between(self.done + 1, self.mark.batch))


def checkpoint(job: Job, frame: "DataFrame") -> "DataFrame":
    """Compute a frame once, into the work folder, which the caller removes.

    Unlike Spark's local checkpoints it outlives an executor, and its size tells Spark when to broadcast it."""
    return job.frames.save(frame, job.lake.path(WORK, "steps", secrets.token_hex(8)))


def last_batch(lake: Lake) -> int:
    return lake.progress(DOCUMENTS, INGEST)


def pending(lake: Lake, table: Table, stage: str) -> Pending | None:
    """What this version of a stage has yet to write to the table."""
    done, last = lake.progress(table, stage), last_batch(lake)
    return Pending(done, Mark(stage, last)) if done < last else None


def claim(lake: Lake, table: Table, version: str) -> str:
    """Record that a table is to hold this version's rows only, and return the stage that they are marked with.

    A version that comes back after another gets a new stage, and so starts over."""
    stage = lake.get_property(table, "stage") or ""
    if stage.rpartition("#")[0] != version:
        lake.set_property(table, "stage", stage := f"{version}#{secrets.token_hex(4)}")
    return stage


def claimed_progress(lake: Lake, table: Table) -> int:
    """The last batch of the version that has claimed the table; 0 if none has."""
    stage = lake.get_property(table, "stage")
    return lake.progress(table, stage) if stage else 0


def advance(
    job: Job, step: str, table: Table, version: str, rows: Callable[[Pending], "DataFrame"], exclusive: bool = False
) -> None:
    """Commit `rows` for the pending batches, exactly once. With none pending, Spark is not started.

    An `exclusive` table holds one version's rows only."""
    if new := pending(job.lake, table, claim(job.lake, table, version) if exclusive else version):
        with job.step(step):
            write = job.frames.overwrite if exclusive and not new.done else job.frames.append
            job.counts[table.name] += write(table, rows(new), new.mark)
