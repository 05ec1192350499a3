"""Gathering the report's sections and filling its template."""

import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, BinaryIO

import jinja2

from registra.catalog import KINDS, explainer, installed, load_folder
from registra.errors import UsageError
from registra.lake.models import corpus_models, corpus_tasks, fetch_model
from registra.lake.store import Lake
from registra.learning.model import Classifier, needs_torch, read_manifest
from registra.learning.task import Task
from registra.outputs import whole_file
from registra.pipelines.analysis.report import alike, examples, funnel, mixes, quality, styles
from registra.pipelines.analysis.report.legend import COLOURS, Legend
from registra.pipelines.choosing import choose_model
from registra.pipelines.style.profiles.tables import compare_groups
from registra.settings import Settings
from registra.shipped import SHIPPED
from registra.style import GROUPINGS, WHOLE_CORPUS

_EARLY_FOOTER = re.compile(rb'<footer class="end">Made by Registra 0\.[12]\.0 on [^<]*</footer>\s*</body>')
_LARGEST_REPORT = 16 << 20


def write_report(settings: Settings, output: str) -> dict[str, Any]:
    if not output.lower().endswith((".html", ".htm")):
        raise UsageError(f"{output}: end the name in .html")
    lake = Lake.existing(settings.lake)
    with whole_file(output, known=_is_early_report) as file:
        sections = gather(lake, settings)
        file.write(_templates().get_template("page.html").render(sections).encode())
    return {"output": output, "documents": sections["totals"]["current"]}


def gather(lake: Lake, settings: Settings) -> dict[str, Any]:
    """A section that the lake has nothing for is None or empty."""
    tasks, versions = corpus_tasks(lake), corpus_models(lake) or {}
    labelling = [task for task in tasks if task.column("label")]
    models = {task.name: _quick_model(lake, versions.get(task.name), task, settings) for task in labelling}
    totals, overall = funnel.totals(lake), mixes.overall(lake)
    languages = [code for code, _ in overall.counts["language"].most_common() if code]
    samples = examples.sample_labels(lake, labelling, next(iter(languages), None))
    legends = {"language": Legend(overall.counts["language"])}
    legends |= {task.name: Legend(overall.counts[task.name], task) for task in tasks}
    if text_map := styles.text_map(lake, [task.name for task in labelling]):
        legends["source"] = styles.source_legend(text_map)
    compared = compare_groups(lake, alike.GROUPS_SHOWN)
    return {
        # The rest of its address says nothing to a reader, and may be private.
        "name": lake.uri.rpartition("/")[2],
        "made": datetime.now(UTC),
        "release": version("registra"),
        "versions": versions,
        "tasks": tasks,
        "totals": totals,
        "funnel": funnel.funnel(lake, totals, tasks),
        "rejects": funnel.rejects(lake),
        "overall": overall,
        "legends": legends,
        "sources": {kind: mixes.by_source(lake, column) for column, kind in mixes.SOURCES.items()},
        "timeline": mixes.over_time(lake),
        "trainings": [found for task in tasks if (found := quality.self_training(lake, task, versions.get(task.name)))],
        "agreements": {
            task.name: quality.dev_agreement(lake, task, model) for task in tasks if (model := models.get(task.name))
        },
        "confidences": {task.name: quality.confidences(lake, task) for task in tasks},
        "whole_corpus": compared[WHOLE_CORPUS],
        "alike": {GROUPINGS[by]: alike.lay_out(found) for by, found in compared.items() if len(found.groups) > 1},
        "text_map": text_map,
        "community_map": styles.community_map(compared["community"].groups),
        "portraits": {task.name: _portraits(task, samples[task.name], models[task.name]) for task in labelling},
    }


def _is_early_report(file: BinaryIO) -> bool:
    """Releases 0.1.0 and 0.2.0 kept no record of their outputs, but their reports end in their name."""
    return _EARLY_FOOTER.search(file.read(_LARGEST_REPORT)) is not None


def _quick_model(lake: Lake, version: str | None, task: Task, settings: Settings) -> Classifier | None:
    """The one that labelled the corpus, unless it reads a text or two a second, or its package is not installed."""
    stored = fetch_model(lake, version) if version else choose_model("current", task.name, settings)
    kind = read_manifest(stored.folder)["kind"]
    return None if needs_torch(stored.folder) or not (kind in KINDS or installed(kind)) else load_folder(stored.folder)


def _portraits(task: Task, sample: examples.Sample, model: Classifier | None) -> list[examples.Portrait]:
    if model and (explain := explainer(model)):
        return examples.explained_portraits(task, sample, model.classes, explain)
    return examples.keyword_portraits(task, sample)


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(SHIPPED / "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"count": "{:,}".format, "percent": percent, "brief": brief}
    templates.globals |= {"COLOURS": COLOURS, "axis_top": axis_top, "zip": zip}
    return templates


def percent(part: float, whole: float = 1) -> str:
    """Never 0% for some, nor 100% for nearly all."""
    share = part / whole if whole else 0
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def brief(number: float) -> str:
    size, suffix = next(unit for unit in ((1e9, "B"), (1e6, "M"), (1e3, "k"), (1, "")) if max(number, 1) >= unit[0])
    return f"{round(number / size, 1):g}{suffix}"


def axis_top(values: Iterable[float]) -> float:
    """The least round number that holds them all, and whose half is whole."""
    highest = max([*values, 2])
    power = 10 ** math.floor(math.log10(highest))
    return next(top for step in (1, 2, 3, 4, 5, 6, 8, 10) if (top := step * power) >= highest and top % 2 == 0)
