"""What widens a stereotypical seed: excerpts of its texts, and the model-labelled web passages behind the n-grams."""

import random
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from registra.errors import RegistraError
from registra.formality.features import Featurizer
from registra.formality.inputs import Inputs
from registra.formality.ngrams import SCORED, NgramScorer
from registra.formality.scale import LEVELS, Scale
from registra.learning.examples import Example
from registra.learning.model import Features
from registra.learning.task import UNDETERMINED
from registra.shipped import SHIPPED
from registra.sources.rows import read_rows
from registra.text.plain import checksum, plain
from registra.text.segments import segment

LABELS = SHIPPED / "web-passages" / "labels.csv"
CLASSES = set(LEVELS)
_SENTENCES = SHIPPED / "web-passages" / "sentences.csv"
EXCERPT = "#excerpt"
"""What ends the id of an excerpt."""

_EXCERPT_SIZES = (50, 100, 200, 400)
_ROWS = "web-passages.parquet"
_COLUMNS = ("id", "start", "end", "sha256", "label", "runner_up", "split")
_FOLDS = 10
_RUNNER_UP_SHARE = 0.35


@dataclass(frozen=True)
class Passage:
    example: Example
    page: str
    shares: list[float]
    """Its share in each label that the n-grams score. A passage between two labels has a share in both."""


def class_of(label: str) -> str:
    """Labels have no letter case, and `none` is the paper's name for a text that fits no class."""
    name = unicodedata.normalize("NFKC", label).lower().removesuffix(".")
    return UNDETERMINED if name == "none" else name


def excerpts(examples: Sequence[Example], seed: int) -> list[Example]:
    """A sentence or two from each long training text."""
    short = []
    for example in examples:
        if example.split == "train" and len(example.text) > 2 * max(_EXCERPT_SIZES):
            chance = random.Random(f"{seed} {example.text}")
            text = chance.choice(segment(example.text, chance.choice(_EXCERPT_SIZES)))
            short.append(replace(example, id=f"{example.id}{EXCERPT}", text=text))
    return short


def feature_rows(examples: Sequence[Example], inputs: Features) -> pa.Table:
    """What the learner takes, with each row's `id` and `split`."""
    names = {
        name: pa.array([getattr(each, name) for each in examples], pa.string()) for name in ("id", "label", "split")
    }
    features = inputs.columns([example.text for example in examples])
    return pa.table({**names, "weight": np.ones(len(examples)), "given": np.ones(len(examples), bool), **features})


def cut_passages(pages: Mapping[str, str], labels: Path = LABELS) -> list[Passage]:
    """The labels hold no text: find each passage in its page, by id and offsets."""
    passages = []
    for row in read_rows(labels, dict.fromkeys(_COLUMNS, ()), required=_COLUMNS):
        page, start, end, sha256, label, runner_up, split = (row[name] or "" for name in _COLUMNS)
        text = pages.get(page, "")[int(start) : int(end)]
        if checksum(text)[:8] != sha256:
            raise RegistraError(
                f"{labels}, line {row.line}: the pool does not hold this passage of {page}: "
                "give the pool that was labelled, or train on your own seed with `registra self-train`"
            )
        example = Example(f"{page}:{start}-{end}", text, (class_of(label),), split, row.line)
        passages.append(Passage(example, page, _shares(label, runner_up)))
    return passages


def written_sentences() -> list[Passage]:
    """Model-written courtesies and plain sentences in the first person, of which the web passages have too few."""
    passages = []
    for row in read_rows(_SENTENCES, {"text": (), "label": ()}):
        name, label = f"sentence-{row.line}", str(row["label"])
        passages.append(Passage(Example(name, str(row["text"]), (label,), "train", row.line), name, _shares(label)))
    return passages


def _shares(label: str, runner_up: str = "") -> list[float]:
    shares = {label: 1 - _RUNNER_UP_SHARE, runner_up: _RUNNER_UP_SHARE} if runner_up else {label: 1}
    return [shares.get(name, 0) for name in SCORED]


def folds_of(train: Sequence[Passage]) -> list[set[str]]:
    pages = sorted({passage.page for passage in train})
    return [set(pages[start::_FOLDS]) for start in range(_FOLDS)]


def learn_inputs(
    passages: list[Passage], featurizer: Featurizer, scale_without: Callable[[set[str]], Scale | None], seed: int
) -> tuple[Inputs, pa.Table]:
    """Train the n-gram scores on the training passages, and compute the feature rows of all.

    A training passage is scored by weights, and by a scale, that never saw its page. Otherwise its scores would be far
    better than a new text's, and the network would trust them too much.
    """
    train = [passage for passage in passages if passage.example.split == "train"]

    def trained_without(pages: set[str]) -> Inputs:
        chosen = [passage for passage in train if passage.page not in pages]
        texts, shares = [plain(each.example.text) for each in chosen], np.array([each.shares for each in chosen])
        return Inputs(featurizer, NgramScorer.fit(texts, shares), scale_without(pages))

    inputs = trained_without(set())
    rows = [feature_rows([passage.example for passage in passages if passage.example.split != "train"], inputs)]
    for fold in folds_of(train):
        held_out = [passage.example for passage in train if passage.page in fold]
        rows.append(feature_rows(held_out + excerpts(held_out, seed), trained_without(fold)))
    return inputs, pa.concat_tables(rows)


def save_rows(rows: pa.Table, folder: Path) -> None:
    pq.write_table(rows, folder / _ROWS, compression="zstd", use_dictionary=False)


def pages_of(rows: pa.Table) -> list[str]:
    """The ids of the pages that these rows are passages of: a passage's id is its page's, a colon and its offsets."""
    return sorted({name.rpartition(":")[0] for name in rows["id"].to_pylist()} - {""})


def load_rows(folder: Path) -> pa.Table:
    return pq.ParquetFile(folder / _ROWS).read()
