"""`profiles`: the largest groups of a corpus, each with its closest other and what sets it apart."""

from collections.abc import Mapping
from typing import Any

from registra.errors import RegistraError
from registra.lake.query import one_line
from registra.lake.tables.style import STYLE_VECTORS
from registra.pipelines.job import Job
from registra.pipelines.style.profiles.tables import compare_groups, update_profiles
from registra.style import WHOLE_CORPUS
from registra.style.comparison import Comparison, Group

CANDIDATES = 50
"""The largest groups, among which the closest is sought however few are shown."""


def describe_groups(job: Job, grouped_by: str | None, top: int) -> list[dict[str, Any]]:
    if not job.lake.count(STYLE_VECTORS):
        raise RegistraError(f"{job.lake.uri} has no style vectors: make them with `registra embed`")
    update_profiles(job)
    comparisons = compare_groups(job.lake, max(top, CANDIDATES))
    grouped_by = grouped_by or next((by for by, one in comparisons.items() if len(one.groups) > 1), WHOLE_CORPUS)
    comparison = comparisons[grouped_by]
    if not comparison.groups:
        needs = "a style vector" if grouped_by == WHOLE_CORPUS else f"a style vector and a {grouped_by}"
        raise RegistraError(f"no document of the corpus has {needs}: add some with `registra run`")
    return [{"grouped_by": grouped_by} | _described(group, comparison) for group in comparison.groups[:top]]


def in_words(group: Mapping[str, Any]) -> str:
    lines = [f"{group['name']}: {group['texts']:,} texts"]
    if group["closest"]:
        lines[0] += f", closest to {group['closest']} ({group['likeness']:+z.2f})"
    lines += group["apart"]
    lines += [f"since {group['since']}: {change}" for change in group["changes"]]
    return "\n  ".join(map(one_line, lines))


def _described(group: Group, comparison: Comparison) -> dict[str, Any]:
    closest, likeness = comparison.closest(group) or (None, None)
    alike = {"closest": closest, "likeness": likeness and round(likeness, 4)}
    changed = {"since": comparison.turn, "changes": group.changes}
    return {"name": group.name, "texts": group.profile.texts, **alike, "apart": group.apart, **changed}
