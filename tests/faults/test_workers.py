"""Python workers and executors that die in mid-task, and a page that kills whatever parses it."""

import os
import signal
import sys
import time
from contextlib import suppress

import pytest

from registra.errors import RegistraError
from registra.extraction.options import ExtractionOptions
from registra.lake.store import Lake
from registra.sources.records import Reason, Record
from registra.stages import isolation
from registra.stages.documents import page_of

from .material import article, lines
from .scenario import assert_same, contents, in_process, start

# Python runs this at the start of every process that finds it, so no product code knows of the faults.
FAULTY_PARSER = """
import ctypes, os, pathlib, resource, signal, sys
from registra.extraction import markup

here, parse = pathlib.Path(__file__).parent, markup.parse
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
if "pyspark.daemon" in sys.orig_argv:
    (here / f"jvm-{os.getppid()}").touch()

def faulty(html, *rest):
    if b"segfault" in html or (here / "broken").exists():
        ctypes.string_at(0)
    if b"hungry" in html:
        os.kill(os.getpid(), signal.SIGKILL)
    if b"unlucky" in html and not (here / "struck").exists():
        (here / "struck").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return parse(html, *rest)

markup.parse = faulty
"""
UNLABELLED = tuple(f"--set=models.{task}=none" for task in ("formality", "registers", "quality", "style"))


@pytest.fixture
def faults(tmp_path):
    (folder := tmp_path / "faults").mkdir()
    (folder / "sitecustomize.py").write_text(FAULTY_PARSER)
    return folder


@pytest.fixture
def pages(tmp_path):
    rows = [{"url": f"https://site.example/{name}", "html": article(name)} for name in ("a", "unlucky", "b", "c")]
    rows.insert(3, {"url": "https://site.example/poison", "html": "<html><!-- segfault --></html>"})
    return lines(tmp_path / "pages.jsonl", rows)


@pytest.fixture
def apart(faults, monkeypatch):
    monkeypatch.syspath_prepend(faults)
    yield lambda html: isolation.page_apart(Record(7, html=html.encode()), ExtractionOptions())
    isolation._child().communicate()
    isolation._child.cache_clear()


def with_faults(faults):
    return {"PYTHONPATH": os.pathsep.join([str(faults), *sys.path])}


def assert_only_the_poison_is_rejected(lake, pages, settings):
    in_process(["run", pages, "--lake", undisturbed := lake.parent / "undisturbed", *settings])
    assert_same(contents(lake, without=["rejects"]), contents(undisturbed, without=["rejects"]))
    [reject] = Lake(lake).rows("rejects")
    assert (reject["position"], reject["stage"], reject["reason"]) == (4, "extract", "extraction_failed")
    assert "Segmentation fault" in reject["detail"]


def test_a_page_is_blamed_only_if_it_kills_twice_and_others_do_not(apart, faults):
    page = article("unlucky")
    assert apart(page) == page_of(Record(7, html=page.encode()), ExtractionOptions())
    assert (faults / "struck").exists()
    reject = apart("<p>hungry")
    assert (reject.position, reject.reason) == (7, Reason.EXTRACTION_FAILED)
    (faults / "broken").touch()
    with pytest.raises(RegistraError, match="dies on every page"):
        apart(page)


def test_a_killed_worker_costs_nothing_and_a_crashing_page_is_a_reject(spark, faults, pages, tmp_path):
    run = ["run", pages, "--lake", lake := tmp_path / "lake", *UNLABELLED]
    assert start(run, log := tmp_path / "log", **with_faults(faults)).wait() == 0, log.read_text()
    assert (faults / "struck").exists()
    assert_only_the_poison_is_rejected(lake, pages, UNLABELLED)


@pytest.mark.long
def test_where_spark_retries_no_task_the_next_run_gets_past_the_page(spark, faults, pages, tmp_path):
    run, log = ["run", pages, "--lake", lake := tmp_path / "lake", *UNLABELLED], tmp_path / "log"
    assert [start(run, log, "local[1,1]", **with_faults(faults)).wait() for _ in range(2)] == [1, 0], log.read_text()
    assert_only_the_poison_is_rejected(lake, pages, UNLABELLED)


@pytest.mark.long
def test_an_executor_is_lost_in_every_step(scenario, faults, tmp_path):
    lake, log = scenario.before("run again", tmp_path / "lake"), tmp_path / "log"
    command = [*scenario.command("run again", lake), "--set=spark.conf.spark.deploy.maxExecutorRetries=-1"]
    process = start(command, log, "local-cluster[2,1,1024]", **with_faults(faults))
    steps, killed = 0, 0
    while process.poll() is None:
        time.sleep(2)
        # A step's line means that the next one is under way. Only executors that have run Python are known.
        if (done := log.read_text().count(" s\n")) > steps and (jvm := next(faults.glob("jvm-*"), None)):
            jvm.unlink()
            with suppress(ProcessLookupError):
                if os.getsid(executor := int(jvm.name.removeprefix("jvm-"))) == process.pid:
                    os.kill(executor, signal.SIGKILL)
                    steps, killed = done, killed + 1
    print(f"{killed} executors killed", log.read_text())
    assert process.returncode == 0, log.read_text()
    assert killed >= 3
    scenario.verify("run again", lake)
