"""Filling `group_profiles` and `style_profiles`, and reading profiles from any lake."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow.compute as pc

from registra.lake.store import Lake
from registra.lake.tables.style import GROUP_PROFILES, STYLE_PROFILES, STYLE_VECTORS
from registra.lake.tables.texts import CORPUS
from registra.pipelines.job import Job
from registra.pipelines.style.profiles.sums import Cell, cell_profiles
from registra.style import GROUPINGS
from registra.style.comparison import Comparison, compare
from registra.style.profiles import Profile, average_group, pooled
from registra.style.traits import differences

_MADE_FROM = "made_from"
"""A property of `group_profiles`."""
_LARGEST = """SELECT name FROM group_profiles WHERE month IS NULL
    QUALIFY row_number() OVER (PARTITION BY grouped_by ORDER BY texts DESC, name) <= ?"""


def update_profiles(job: Job) -> None:
    """If the corpus or its vectors have changed."""
    lake, state = job.lake, _state(job.lake)
    if lake.get_property(GROUP_PROFILES, _MADE_FROM) == state:
        return
    with job.step("profiles"):
        profiles = _with_wholes(cell_profiles(lake))
        versions = lake.dataset(STYLE_VECTORS).head(1, columns=["model_version"])["model_version"].to_pylist()
        encoder = {"model_version": next(iter(versions), None)}
        communities = [
            {"community": cell.name, "texts": profile.texts, "vector": profile.vector} | encoder
            for cell, profile in profiles.items()
            if cell.grouped_by == "community" and not cell.month
        ]
        lake.replace_rows(STYLE_PROFILES, communities)
        lake.replace_rows(GROUP_PROFILES, (row | encoder for row in _rows(profiles)))
        lake.set_property(GROUP_PROFILES, _MADE_FROM, state)
    job.counts.update({table.name: lake.count(table) for table in (STYLE_PROFILES, GROUP_PROFILES)})


def compare_groups(lake: Lake, top: int) -> dict[str, Comparison]:
    """By grouping. Where `group_profiles` is behind the corpus they are computed anew, and nothing is written."""
    if lake.get_property(GROUP_PROFILES, _MADE_FROM) != _state(lake):
        rows = list(_rows(_with_wholes(cell_profiles(lake, by_month=top))))
    else:
        names = lake.sql(_LARGEST, [top])["name"].combine_chunks()
        rows = lake.dataset(GROUP_PROFILES).to_table(filter=pc.field("name").isin(names)).to_pylist()
    return {by: compare(rows, by, top) for by in GROUPINGS}


def _state(lake: Lake) -> str:
    sources = (lake.delta(table) for table in (CORPUS, STYLE_VECTORS))
    return " ".join(f"{delta.metadata().id}@{delta.version()}" if delta else "none" for delta in sources)


def _with_wholes(cells: Mapping[Cell, Profile]) -> dict[Cell, Profile]:
    """Under no month, each group then has the profile of all its texts."""
    parts = defaultdict(list)
    for cell, profile in cells.items():
        parts[cell._replace(month=None)].append(profile)
    together = {whole: pooled(own) for whole, own in parts.items()}
    wholes = {whole: Profile.of_mean(one.texts, one.vector, one.traits) for whole, one in together.items()}
    return {cell: profile.part_of(wholes[cell._replace(month=None)]) for cell, profile in cells.items()} | wholes


def _rows(profiles: Mapping[Cell, Profile]) -> Iterator[dict[str, Any]]:
    """Each kind of group is centred on its own average: all communities would share what sets them apart from sites."""
    wholes = defaultdict(list)
    for cell, profile in profiles.items():
        if not cell.month:
            wholes[cell.grouped_by].append(profile)
    averages = {by: average_group(groups) for by, groups in wholes.items()}
    for cell, uncentred in profiles.items():
        profile = uncentred.centred(average := averages[cell.grouped_by])
        place = {"texts": profile.texts, "vector": profile.vector, "noise": profile.noise, "distance": profile.distance}
        apart = differences(profile.traits, average.traits, profile.texts)
        yield {**cell._asdict(), **place, **profile.traits, "apart": apart}
