"""Maps of style: a sample of the texts, and the communities, each along its two principal components."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from registra.lake.scanning import rows_by_id
from registra.lake.store import Lake
from registra.pipelines.analysis.report.legend import Legend
from registra.pipelines.analysis.samples import documents_by_id
from registra.style.comparison import Group

TEXTS_SHOWN = 1200
_EXCERPT_CHARACTERS = 120
_LEAST_POINTS = 3
_FRAME = np.array([4, 3])
_SAMPLE = f"SELECT doc_id FROM style_vectors ORDER BY hash(doc_id) LIMIT {TEXTS_SHOWN}"


@dataclass(frozen=True)
class StyleMap:
    points: list[dict[str, Any]]
    """Each has `x` and `y`, from 0 to 1, in a frame of 4 by 3."""
    variance: float
    """The share that the two axes show."""


def text_map(lake: Lake, tasks: Sequence[str]) -> StyleMap | None:
    """Each point's `colours` are the values that it can be coloured by: its source, and its label for each task."""
    ids = lake.sql(_SAMPLE)["doc_id"].to_pylist()
    columns = ["community", "domain", "dataset", *tasks]
    documents = documents_by_id(lake, ids, columns, _EXCERPT_CHARACTERS)
    vectors = {row["doc_id"]: row["vector"] for row in rows_by_id(lake, "style_vectors", list(documents), ["vector"])}
    points = []
    for doc_id, row in documents.items():
        colours = {"source": row["community"] or row["domain"] or row["dataset"]} | {task: row[task] for task in tasks}
        points.append({"text": row["text"], "vector": vectors[doc_id], "colours": colours})
    return _projected(points)


def community_map(communities: Sequence[Group]) -> StyleMap | None:
    """Without those whose place is mostly chance, which would lie furthest out."""
    placed = [one for one in communities if one.profile.distance]
    return _projected(
        [{"community": one.name, "texts": one.profile.texts, "vector": one.profile.vector} for one in placed]
    )


def source_legend(texts: StyleMap) -> Legend:
    return Legend(Counter(point["colours"]["source"] for point in texts.points))


def _projected(rows: list[dict[str, Any]]) -> StyleMap | None:
    if len(rows) < _LEAST_POINTS:
        return None
    vectors = np.array([row.pop("vector") for row in rows])
    left, strengths, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    places = left[:, :2] * strengths[:2]
    # One scale for both axes, or a slight difference along the second would look as large as any along the first.
    extent = _FRAME * max((np.ptp(places, axis=0) / _FRAME).max(), 1e-6)
    places = 0.5 + (places - (places.max(axis=0) + places.min(axis=0)) / 2) / extent
    variance = (strengths[:2] ** 2).sum() / max((strengths**2).sum(), 1e-12)
    return StyleMap([row | {"x": x, "y": y} for row, (x, y) in zip(rows, places.tolist(), strict=True)], variance)
