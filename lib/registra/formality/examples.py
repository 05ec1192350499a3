"""Labelled texts: reading them from a user's file, and turning them into rows for the network."""

import hashlib
import random
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike

import numpy as np
import pyarrow as pa

from registra.errors import RegistraError
from registra.formality.inputs import Inputs, plain
from registra.learning.task import UNDETERMINED
from registra.sources.formats import split_name
from registra.sources.rows import Row, read_rows
from registra.text.language import identify_languages
from registra.text.options import LanguageOptions
from registra.text.segments import segment
from registra.text.sheets import unguarded

SPLITS = ("train", "dev", "test")
EXCERPT = "#excerpt"
"""What ends the id of an excerpt."""

COLUMNS = {"text": ["content", "texte"], "label": ["formality", "class"], "id": [], "split": []}
_SPLIT_NAMES = {"training": "train", "development": "dev", "validation": "dev", "valid": "dev", "val": "dev"}
_EXCERPT_SIZES = (50, 100, 200, 400)


@dataclass(frozen=True)
class Example:
    id: str
    text: str
    label: str
    split: str | None
    line: int


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def class_of(label: str) -> str:
    """Labels have no letter case, and `none` is the paper's name for a text that fits no class."""
    name = unicodedata.normalize("NFKC", label).lower().removesuffix(".")
    return UNDETERMINED if name == "none" else name


def is_delimited(path: str | PathLike[str]) -> bool:
    return split_name(str(path))[1] in ("csv", "tsv")


def text_of(row: Row, path: str | PathLike[str]) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return unguarded(row["text"] or "") if is_delimited(path) else row["text"] or ""


def read_examples(path: str | PathLike[str]) -> list[Example]:
    """The rows of a table with `text` and `label`, and perhaps `id` and `split`."""
    examples = []
    for row in read_rows(path, COLUMNS, required=["text", "label"]):
        text, label, split = text_of(row, path), row["label"], row["split"] and row["split"].lower()
        if not any(row.values()):
            continue
        if not text or not label:
            raise RegistraError(
                f"{path}, line {row.line}: no {'label' if text else 'text'}: fill it in or drop the row"
            )
        if split and (split := _SPLIT_NAMES.get(split, split)) not in SPLITS:
            raise RegistraError(f"{path}, line {row.line}: the split is {row['split']!r}: write train, dev or test")
        examples.append(Example(row["id"] or digest(plain(text))[:16], text, class_of(label), split, row.line))
    if not examples:
        raise RegistraError(f"{path} holds no labelled text")
    return examples


def excerpts(examples: Sequence[Example], seed: int) -> list[Example]:
    """A sentence or two from each long training text."""
    short = []
    for example in examples:
        if example.split == "train" and len(example.text) > 2 * max(_EXCERPT_SIZES):
            chance = random.Random(f"{seed} {example.text}")
            text = chance.choice(segment(example.text, chance.choice(_EXCERPT_SIZES)))
            short.append(replace(example, id=f"{example.id}{EXCERPT}", text=text))
    return short


def feature_rows(examples: Sequence[Example], inputs: Inputs) -> pa.Table:
    """What a learner takes, with each row's `id` and `split`."""
    names = {
        name: pa.array([getattr(each, name) for each in examples], pa.string()) for name in ("id", "label", "split")
    }
    features = inputs.columns([example.text for example in examples])
    return pa.table({**names, "weight": np.ones(len(examples)), "given": np.ones(len(examples), bool), **features})


def labelled_texts(examples: Sequence[Example], language: LanguageOptions) -> pa.Table:
    """What a whole model is measured on."""
    texts, labels = [example.text for example in examples], [example.label for example in examples]
    return pa.table({"text": texts, "language": identify_languages(texts, language), "label": labels})
