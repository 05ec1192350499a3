"""The result depends on the texts: not on how they are divided, nor on what becomes of their files."""

import os

import pytest

from registra.lake.store import Lake
from registra.pipelines.corpus import batch
from registra.pipelines.upkeep.check import check

from .material import WORDS, french, lines
from .scenario import assert_same, contents, in_process

UNLABELLED = (
    *(f"--set=models.{task}=none" for task in ("formality", "registers", "quality", "style")),
    "--set=duplicates.enabled=false",
)
# Where and when a text was read.
PLACE = ("inputs", "source", "position", "edition", "batch", "changed_batch")


@pytest.fixture(scope="module")
def rows():
    """Texts, pages, a text of several segments, one with a copy, one with a newer version, and a known one."""
    texts = [{"id": number, "text": text} for number, text in enumerate(french())]
    pages = [{"url": f"https://site.example/{n}", "html": f"<p>{' '.join(WORDS[n::3])}"} for n in range(3)]
    pages = [page | {"fetched_at": "2024-01-01"} for page in pages]
    long = {"id": "long", "text": "\n".join(f"{number}. {text}" for number, text in enumerate(french()[:9]))}
    newer = pages[0] | {"html": f"<p>{' '.join(WORDS[::4])}", "fetched_at": "2024-01-02"}
    return [texts[0], texts[0] | {"id": "copy"}, *texts[1:9], *pages, long, *texts[9:], newer, texts[2]]


@pytest.fixture(scope="module")
def run_in(spark, rows, tmp_path_factory):
    def run(partitions):
        home, planned, plan_tasks = tmp_path_factory.mktemp("partitions"), [], batch.plan_tasks
        file = lines(home / "texts.jsonl", rows)

        def in_partitions(spark, files, _, *rest):
            """The product cuts the file; this deals the pieces out to so many tasks."""
            splits = [split for task in plan_tasks(spark, files, 500, *rest) for split in task]
            planned.extend(splits[first::partitions] for first in range(partitions))
            return planned

        conf = ("spark.sql.shuffle.partitions", "spark.sql.files.minPartitionNum")
        settings = [f"--set=spark.conf.{name}={partitions}" for name in conf] + ["--set=segments.size=500"]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(batch, "plan_tasks", in_partitions)
            in_process(["run", file, "--lake", home / "lake", *settings])
        spark.conf.unset(conf[1])
        assert sum(map(bool, planned)) == partitions
        return contents(home / "lake", without=PLACE)

    return run


@pytest.fixture(scope="module")
def in_one(run_in):
    found = run_in(1)
    assert found["labels"].total() > found["segments"].total() > found["documents"].total() > found["corpus"].total()
    return found


@pytest.mark.parametrize("partitions", [pytest.param(2, marks=pytest.mark.long), 7])
def test_partitions_change_no_id_and_no_label(run_in, in_one, partitions):
    assert_same(run_in(partitions), in_one)


@pytest.mark.long
def test_input_in_three_parts_gives_what_it_gives_at_once(in_one, rows, tmp_path):
    for part in range(3):
        file = lines(tmp_path / f"{part}.jsonl", rows[part * 9 :][:9])
        in_process(["run", file, "--lake", tmp_path / "lake", "--set=ingest.dataset=texts", "--set=segments.size=500"])
    assert_same(contents(tmp_path / "lake", without=PLACE), in_one)


@pytest.mark.long
def test_a_file_that_grows_changes_comes_back_and_disappears(spark, registra, tmp_path):
    file, lake = tmp_path / "in" / "texts.jsonl", tmp_path / "lake"
    lines(file.with_name("other.jsonl"), [{"id": 1, "text": "other"}])

    def corpus_after(*rows, time):
        os.utime(lines(file, rows), (time, time))
        in_process(["run", file.parent, "--lake", lake, *UNLABELLED])
        assert check(Lake(lake)) == []
        return sorted(row["text"] for row in Lake(lake).rows("corpus", dataset="texts"))

    one, two = {"id": 1, "text": "one"}, {"id": 2, "text": "two"}
    assert corpus_after(one, '{"id": 2, "te', time=1) == ["one"]
    assert corpus_after(one, two, time=2) == ["one", "two"]
    assert corpus_after(one, two | {"text": "TWO"}, time=3) == ["TWO", "one"]
    assert corpus_after(one, two, time=2) == ["one", "two"]
    before = contents(lake)
    file.unlink()
    assert registra("run", file.parent, "--lake", lake, *UNLABELLED).status == 0
    assert f"{file} matches no file" in registra("run", file, "--lake", lake, *UNLABELLED).err
    assert contents(lake) == before


def test_a_file_that_grows_or_goes_while_the_job_starts_is_left_for_the_next(spark, registra, tmp_path, monkeypatch):
    grows, goes = (lines(tmp_path / "in" / name, [{"text": name}]) for name in ("grows.jsonl", "goes.jsonl"))
    plan_tasks = batch.plan_tasks

    def meanwhile(*arguments):
        lines(grows, [{"text": "one"}, {"text": "two"}])
        goes.unlink()
        return plan_tasks(*arguments)

    monkeypatch.setattr(batch, "plan_tasks", meanwhile)
    outcome = registra("run", tmp_path / "in", "--lake", tmp_path / "lake", *UNLABELLED)
    assert outcome.status == 1
    assert f"{grows} changed while it was being read" in outcome.err and f"cannot read {goes}" in outcome.err
    assert contents(tmp_path / "lake") == {}
