"""Summing the corpus's style vectors and traits by group and month. Of a document, only a few numbers are held."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from registra.lake.models import is_unfit
from registra.lake.scanning import scan
from registra.lake.store import Lake
from registra.lake.tables.style import STYLE_VECTORS
from registra.lake.tables.texts import CORPUS, DAY, IS_DATED
from registra.style import GROUPINGS, STYLE, WHOLE_CORPUS
from registra.style.profiles import Profile
from registra.style.traits import OPENING, TRAITS, Trait
from registra.style.vectors import vector_matrix

MOST_GROUPS = 1000
"""The largest sites and data sets, which get a profile. Every community gets one."""
MOST_BY_MONTH = 250
"""The largest groups of each kind, which get one for each month too."""


class Cell(NamedTuple):
    """The texts of one group in one month, or those that count under no month."""

    grouped_by: str
    name: str
    month: str | None


def cell_profiles(lake: Lake, by_month: int = MOST_BY_MONTH) -> dict[Cell, Profile]:
    """Not yet centred. Only texts with a style vector count."""
    if not lake.count(STYLE_VECTORS) or not len((members := _read_members(lake, by_month)).hashes):
        return {}
    dimensions = len(next(scan(lake, STYLE_VECTORS.name, ["vector"]))["vector"][0])
    vectors = members.sums(_vectors(lake, members), 1 + dimensions)
    traits = members.sums(_traits(lake, members), 2 * len(TRAITS)).reshape(-1, 2, len(TRAITS))

    def profile(number: int) -> Profile:
        means = (total / known if known else None for total, known in zip(*traits[number].tolist(), strict=True))
        texts, by_name = int(vectors[number, 0]), dict(zip((trait.name for trait in TRAITS), means, strict=True))
        return Profile.of_mean(texts, (vectors[number, 1:] / texts).astype(np.float32), by_name)

    return {cell: profile(number) for cell, number in members.numbers.items() if cell.name and vectors[number, 0]}


@dataclass
class _Members:
    hashes: np.ndarray
    """Of the documents' ids, in order."""
    cells: np.ndarray
    """For each of those documents, the number of its cell in each grouping."""
    numbers: dict[Cell, int]
    has_vector: np.ndarray

    def find(self, batch: pa.RecordBatch) -> tuple[np.ndarray, np.ndarray]:
        """Which rows are members, and each row's place among them."""
        hashes = _hashes(batch)
        places = self.hashes.searchsorted(hashes).clip(max=len(self.hashes) - 1)
        return self.hashes[places] == hashes, places

    def sums(self, batches: Iterable[tuple[np.ndarray, np.ndarray]], width: int) -> np.ndarray:
        """By cell, from members' places and a row of values for each."""
        totals = np.zeros((len(self.numbers), width))
        for places, values in batches:
            for cells in self.cells[places].T:
                order = cells.argsort()
                present, starts = np.unique(cells[order], return_index=True)
                totals[present] += np.add.reduceat(values[order], starts)
        return totals


def _read_members(lake: Lake, by_month: int) -> _Members:
    numbers: dict[tuple[str, str, str | None], int] = defaultdict(count().__next__)
    hashes, cells = [np.empty(0, np.int64)], [np.empty((0, len(GROUPINGS)), np.int32)]
    for batch in lake.stream(_members_query(lake, by_month)):
        hashes.append(_hashes(batch))
        keys = (zip(batch[by].to_pylist(), batch[f"{by}_month"].to_pylist(), strict=True) for by in GROUPINGS)
        found = [[numbers[by, *key] for key in own] for by, own in zip(GROUPINGS, keys, strict=True)]
        cells.append(np.array(found, np.int32).T)
    order = (ids := np.concatenate(hashes)).argsort()
    by_cell = {Cell(*cell): number for cell, number in numbers.items()}
    return _Members(ids[order], np.concatenate(cells)[order], by_cell, np.zeros(len(ids), bool))


def _members_query(lake: Lake, by_month: int) -> str:
    """Each document's group and month in each grouping. Where it belongs to none, the name is null."""
    month = f"if({IS_DATED}, strftime({DAY}, '%Y-%m'), NULL)"
    counted = f"FROM corpus WHERE NOT {is_unfit(lake, STYLE)}"

    def if_among(by: str, most: int, value: str) -> str:
        largest = f"SELECT {by} {counted} AND {by} != '' GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {most}"
        return f"if({by} IN ({largest}), {value}, NULL)"

    columns = [f"'all' AS {WHOLE_CORPUS}, {month} AS {WHOLE_CORPUS}_month"]
    for by in GROUPINGS.keys() - {WHOLE_CORPUS}:
        name = by if by == "community" else if_among(by, MOST_GROUPS, by)
        columns.append(f"{name} AS {by}, {if_among(by, by_month, month)} AS {by}_month")
    return f"SELECT doc_id, {', '.join(columns)} {counted}"


def _vectors(lake: Lake, members: _Members) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A 1 before each vector counts the texts."""
    for batch in scan(lake, STYLE_VECTORS.name, ["doc_id", "vector"]):
        found, places = members.find(batch)
        if found.any():
            members.has_vector[places[found]] = True
            yield places[found], np.insert(vector_matrix(batch["vector"])[found], 0, 1, axis=1)


def _traits(lake: Lake, members: _Members) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each trait's value, and then for each whether the text has one. It needs `_vectors` to have been read."""
    for batch in scan(lake, CORPUS.name, ["doc_id", *{trait.column for trait in TRAITS}]):
        found, places = members.find(batch)
        if (found := found & members.has_vector[places]).any():
            texts = batch.filter(found)
            openings = pc.utf8_slice_codeunits(texts["text"], 0, OPENING)
            values = np.column_stack([_values(trait, texts, openings) for trait in TRAITS])
            yield places[found], np.hstack([np.nan_to_num(values), ~np.isnan(values)])


def _values(trait: Trait, texts: pa.RecordBatch, openings: pa.Array) -> np.ndarray:
    """NaN for a text that has none."""
    if trait.column not in texts.column_names:
        return np.full(len(texts), np.nan)
    values = pc.match_substring_regex(openings, trait.pattern) if trait.pattern else texts[trait.column]
    return values.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _hashes(batch: pa.RecordBatch) -> np.ndarray:
    return np.fromiter(map(hash, batch["doc_id"].to_pylist()), np.int64)
