"""From a user's seed file to the train, dev and test tables that self-training starts from."""

import logging
from collections import defaultdict
from dataclasses import dataclass, replace
from os import PathLike

import pyarrow as pa
import pyarrow.compute as pc

from registra.errors import RegistraError
from registra.formality import passages
from registra.formality.examples import EXCERPT, SPLITS, Example, digest, excerpts, feature_rows, read_examples
from registra.formality.features import Featurizer
from registra.formality.inputs import Inputs, plain
from registra.formality.model import LANGUAGE
from registra.formality.options import FormalityOptions
from registra.learning.task import UNDETERMINED
from registra.shipped import SHIPPED
from registra.text.language import identify_languages

log = logging.getLogger(__name__)

# Dealt in turn, these give the paper's 40/20/40, and one text to each split from three texts on.
_DEAL = ("train", "test", "dev", "train", "test")


@dataclass(frozen=True)
class Seed:
    """Each table has `id`, `label`, `weight`, `given` and the columns of `inputs`."""

    inputs: Inputs
    train: pa.Table
    dev: pa.Table
    test: pa.Table


def prepare_seed(
    path: str | PathLike[str], options: FormalityOptions, *, featurizer: Featurizer | None = None, seed: int = 0
) -> Seed:
    """Use the shipped inputs, whose n-gram scores have seen no seed.

    A `featurizer` replaces their lexicon, unless the web passages join: their rows come from the shipped one.
    """
    examples = read_seed(path, seed)
    inputs = Inputs.load(SHIPPED / "formality")
    if featurizer and featurizer.version != inputs.featurizer.version:
        if _is_widened(examples, options):
            log.warning("Training with the shipped lexicon; to use yours, set formality.web_passages=false")
        else:
            inputs = replace(inputs, featurizer=featurizer)
    return build_seed(examples, inputs, passages.load_rows(SHIPPED / "formality"), options, seed)


def build_seed(
    examples: list[Example], inputs: Inputs, web_rows: pa.Table, options: FormalityOptions, seed: int
) -> Seed:
    rows = feature_rows(examples + excerpts(examples, seed), inputs)
    if _is_widened(examples, options):
        rows = pa.concat_tables([rows, web_rows])
    if not options.excerpts:
        rows = rows.filter(~pc.ends_with(pc.field("id"), EXCERPT))
    return Seed(inputs, *(rows.filter(pc.field("split") == split).drop_columns("split") for split in SPLITS))


def read_seed(path: str | PathLike[str], seed: int) -> list[Example]:
    """Distinct French texts, each in a split, and in an order that does not depend on the file's."""
    examples = _distinct(path, read_examples(path))
    languages = identify_languages([example.text for example in examples])
    if sum(language not in (LANGUAGE, None) for language in languages) > len(examples) / 2:
        raise RegistraError(f"{path}: most of these texts are not in French, the only language of the features")

    by_label = defaultdict(list)
    for example in sorted(examples, key=lambda example: digest(f"{seed} {plain(example.text)}")):
        by_label[example.label].append(example)
    classes = {label: group for label, group in by_label.items() if label != UNDETERMINED}
    if len(classes) < 2:
        raise RegistraError(f"{path} needs two labels or more besides `none`, but has: {', '.join(by_label)}")
    if any(example.split for example in examples):
        _check_splits(path, examples, classes)
        return [example for group in by_label.values() for example in group]
    for label, group in classes.items():
        if len(group) < len(SPLITS):
            raise RegistraError(
                f"{path}, line {min(each.line for each in group)}: the label {label!r} needs a text for each of "
                f"train, dev and test, but has {len(group)}: correct its spelling or add texts"
            )
    return [replace(each, split=_DEAL[i % len(_DEAL)]) for group in by_label.values() for i, each in enumerate(group)]


def _is_widened(examples: list[Example], options: FormalityOptions) -> bool:
    return options.web_passages and {example.label for example in examples} - {UNDETERMINED} == passages.CLASSES


def _distinct(path: str | PathLike[str], examples: list[Example]) -> list[Example]:
    """A repeated text counts once, so that it cannot be both learned and tested."""
    by_text: dict[str, Example] = {}
    by_id: dict[str, Example] = {}
    for example in examples:
        where = f"{path}, line {example.line}"
        first = by_id.setdefault(example.id, example)
        if plain(first.text) != plain(example.text):
            raise RegistraError(f"{where}: line {first.line} has the id {example.id!r} too: give each text its own")
        first = by_text.setdefault(plain(example.text), example)
        if (first.label, first.split) != (example.label, example.split):
            raise RegistraError(f"{where}: line {first.line} has this text with another label or split: keep one")
    return list(by_text.values())


def _check_splits(path: str | PathLike[str], examples: list[Example], classes: dict[str, list[Example]]) -> None:
    way_out = "or drop the split column to have the texts split 40/20/40"
    if unsplit := next((example for example in examples if not example.split), None):
        raise RegistraError(f"{path}, line {unsplit.line}: no split: write train, dev or test, {way_out}")
    if absent := [split for split in SPLITS if all(example.split != split for example in examples)]:
        raise RegistraError(f"{path} has no text in {' or '.join(absent)}: move some there, {way_out}")
    for label, group in classes.items():
        if all(example.split != "train" for example in group):
            raise RegistraError(
                f"{path}, line {min(each.line for each in group)}: no text in train has the label {label!r}: "
                "correct its spelling or move a text there"
            )
