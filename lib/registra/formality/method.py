"""How formality's seeds are read and split, and how its network is fitted."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

import pyarrow as pa
import pyarrow.compute as pc

from registra.errors import RegistraError
from registra.formality import passages
from registra.formality.features import Featurizer
from registra.formality.inputs import Inputs
from registra.formality.lexicon import Lexicon
from registra.formality.model import LANGUAGE, FormalityModel
from registra.formality.network import Network
from registra.formality.options import FormalityOptions
from registra.learning.answers import Parser
from registra.learning.examples import SPLITS, Example, File
from registra.learning.method import Method, Seed
from registra.learning.model import Classifier, Features, Prediction
from registra.learning.self_training import Learner
from registra.learning.splits import deal, lot
from registra.learning.task import UNDETERMINED
from registra.shipped import SHIPPED
from registra.sources.cells import Columns
from registra.sources.rows import Row
from registra.text.language import identify_languages
from registra.text.plain import plain

log = logging.getLogger(__name__)

# Dealt in turn, these give the paper's 40/20/40, and one text to each split from three texts on.
_TURNS = ("train", "test", "dev", "train", "test")


class FormalityMethod(Method):
    section = "formality"
    packages = ("torch",)
    no_class = "none"
    self_training_defaults: ClassVar = {}

    @property
    def columns(self) -> Columns:
        return {"text": ("content", "texte", "text"), "label": ("formality", "class", "label"), "id": (), "split": ()}

    def rows(self, file: File) -> Iterator[Row]:
        """A seed is small and made by hand, so a gap in it is a mistake."""
        for row in super().rows(file):
            if any(row.values()) and (absent := [name for name in ("text", "label") if not row[name]]):
                raise RegistraError(f"{file}, line {row.line}: no {absent[0]}: fill it in or drop the row")
            yield row

    def parser(self, cells: Sequence[str], known: Sequence[str] = ()) -> Parser:
        return lambda cell: (passages.class_of(cell),)

    def read_seed(self, file: File, seed: int, fixed_dev: Collection[str] = ()) -> list[Example]:
        """A seed is split alike in every lake."""
        return self.split(self.read([file]), seed)

    def split(self, examples: Sequence[Example], seed: int) -> list[Example]:
        """Unless the file says otherwise, each label is split 40/20/40."""
        examples, path = _distinct(examples), examples[0].source
        languages = identify_languages([example.text for example in examples])
        if sum(language not in (LANGUAGE, None) for language in languages) > len(examples) / 2:
            raise RegistraError(f"{path}: most of these texts are not in French, the only language of the features")

        by_label = defaultdict(list)
        for example in sorted(examples, key=lambda example: lot(example.text, seed)):
            by_label[example.label].append(example)
        ordered = [example for group in by_label.values() for example in group]
        classes = {label: group for label, group in by_label.items() if label != UNDETERMINED}
        if len(classes) < 2:
            raise RegistraError(f"{path} needs two labels or more besides `none`, but has: {', '.join(by_label)}")
        if any(example.split for example in examples):
            _check_splits(examples, classes)
            return ordered
        for label, group in classes.items():
            if len(group) < len(SPLITS):
                raise RegistraError(
                    f"{path}, line {min(each.line for each in group)}: the label {label!r} needs a text for each of "
                    f"train, dev and test, but has {len(group)}: correct its spelling or add texts"
                )
        splits = deal([each.text for each in ordered], [each.label for each in ordered], _TURNS, seed)
        return [replace(each, split=split) for each, split in zip(ordered, splits, strict=True)]

    def seed(
        self, examples: Sequence[Example], options: FormalityOptions, seed: int, lexicon: pa.Table | None = None
    ) -> Seed:
        """Use the shipped inputs, whose n-gram scores have seen no seed.

        A `lexicon` replaces theirs, unless the web passages join: their rows come from the shipped one."""
        inputs = Inputs.load(SHIPPED / "formality")
        if lexicon and (own := Lexicon.from_entries(lexicon)).version != inputs.featurizer.lexicon.version:
            if _is_widened(examples, options):
                log.warning("Training with the shipped lexicon; to use yours, set formality.web_passages=false")
            else:
                inputs = replace(inputs, featurizer=Featurizer(own))
        return build_seed(examples, inputs, passages.load_rows(SHIPPED / "formality"), options, seed)

    def table(self, examples: Sequence[Example], inputs: Features | None = None) -> pa.Table:
        assert inputs
        return passages.feature_rows(examples, inputs)

    def learner(self, options: FormalityOptions) -> Learner:
        from registra.formality.training import fit

        return partial(fit, options=options)

    def whole(self, learned: Classifier, seed: Seed) -> Classifier:
        assert isinstance(seed.inputs, Inputs) and isinstance(learned, Network)
        return FormalityModel(seed.inputs, learned)

    def labelled_pages(self) -> list[str]:
        return passages.pages_of(passages.load_rows(SHIPPED / "formality"))

    def shipped_answers(self, model: Classifier) -> tuple[list[str], list[Prediction]] | None:
        """The web passages ship as rows of features, which only a model with the shipped inputs can read."""
        folder = SHIPPED / "formality"
        if not isinstance(model, FormalityModel) or set(model.classes) != passages.CLASSES:
            return None
        if model.inputs.version != Inputs.load(folder).version:
            return None
        dev = passages.load_rows(folder).filter(pc.field("split") == "dev")
        return dev["label"].to_pylist(), model.network.classify(dev)

    def check_labels(self, examples: Sequence[Example], classes: Sequence[str]) -> None:
        if unknown := next((each for each in examples if each.label not in (*classes, UNDETERMINED)), None):
            raise RegistraError(
                f"{unknown.place}: the model has no label {unknown.label!r}: write {', '.join(classes)} or none"
            )


def build_seed(
    examples: Sequence[Example], inputs: Inputs, web_rows: pa.Table, options: FormalityOptions, seed: int
) -> Seed:
    rows = passages.feature_rows([*examples, *passages.excerpts(examples, seed)], inputs)
    if _is_widened(examples, options):
        rows = pa.concat_tables([rows, web_rows])
    if not options.excerpts:
        rows = rows.filter(~pc.ends_with(pc.field("id"), passages.EXCERPT))
    train, dev, test = (rows.filter(pc.field("split") == split).drop_columns("split") for split in SPLITS)
    return Seed(train, dev, test, inputs, passages.pages_of(dev))


def _is_widened(examples: Sequence[Example], options: FormalityOptions) -> bool:
    return options.web_passages and {example.label for example in examples} - {UNDETERMINED} == passages.CLASSES


def _distinct(examples: Sequence[Example]) -> list[Example]:
    """A repeated text counts once, so that it cannot be both learned and tested."""
    by_text: dict[str, Example] = {}
    by_id: dict[str, Example] = {}
    for each in examples:
        first = by_id.setdefault(each.id, each)
        if plain(first.text) != plain(each.text):
            raise RegistraError(f"{each.place}: line {first.line} has the id {each.id!r} too: give each text its own")
        first = by_text.setdefault(plain(each.text), each)
        if (first.label, first.split) != (each.label, each.split):
            raise RegistraError(f"{each.place}: line {first.line} has this text with another label or split: keep one")
    return list(by_text.values())


def _check_splits(examples: Sequence[Example], classes: dict[str, list[Example]]) -> None:
    path, way_out = examples[0].source, "or drop the split column to have the texts split 40/20/40"
    if unsplit := next((example for example in examples if not example.split), None):
        raise RegistraError(f"{unsplit.place}: no split: write train, dev or test, {way_out}")
    if absent := [split for split in SPLITS if all(example.split != split for example in examples)]:
        raise RegistraError(f"{path} has no text in {' or '.join(absent)}: move some there, {way_out}")
    for label, group in classes.items():
        if all(example.split != "train" for example in group):
            raise RegistraError(
                f"{path}, line {min(each.line for each in group)}: no text in train has the label {label!r}: "
                "correct its spelling or move a text there"
            )
