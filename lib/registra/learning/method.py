"""How a task's examples are read, and how a model of it is fitted and scored. The defaults serve a user's task."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from registra.errors import RegistraError
from registra.learning.answers import NUMBER_HEADERS, Parser, cell_parser, infer_answer, label_key
from registra.learning.examples import SPLITS, Example, File, as_table, find_files, read_examples, table_rows, without
from registra.learning.metrics import measure
from registra.learning.model import Classifier, Features, Prediction
from registra.learning.options import SelfTrainingOptions
from registra.learning.self_training import Learner
from registra.learning.splits import deal
from registra.learning.task import UNDETERMINED, Answer, Task
from registra.sources.cells import Columns, listed, match_columns
from registra.sources.rows import Row
from registra.text.plain import plain

log = logging.getLogger(__name__)

_TURNS = ("train", "train", "dev", "train", "train")
_DEV_SCORES = {Answer.ONE_LABEL: "accuracy", Answer.SEVERAL_LABELS: "f1", Answer.NUMBER: "r2"}


@dataclass(frozen=True)
class Seed:
    """What self-training starts from. Each table has `id`, `label`, `weight`, `given` and what the learner reads."""

    train: pa.Table
    dev: pa.Table
    test: pa.Table
    inputs: Features | None = None
    """Set if the learner reads these features in place of texts."""
    dev_pages: Sequence[str] = ()
    """The `source_id` of each page that a row of dev was cut from."""


class Method:
    section = "head"
    """The section of the settings that `seed` and `learner` get as their options."""
    packages = ("sklearn",)
    no_class: str | None = None
    """What people write for a text that fits no class, if models learn from such texts."""
    self_training_defaults: ClassVar[Mapping[str, Any]] = {
        "rounds": 2,
        "threshold": 0.01,
        "balanced": False,
        "own_weight": 4,
        "tolerance": 1,
    }
    """A head's n-grams learn most from the texts that it is unsure of, so it takes all, and only once."""

    def __init__(self, task: Task) -> None:
        self.task = task

    def self_training(self, given: SelfTrainingOptions) -> SelfTrainingOptions:
        """The options, with this task's defaults for those that nobody set."""
        unset = {
            name: value for name, value in self.self_training_defaults.items() if name not in given.model_fields_set
        }
        return given.model_copy(update=unset)

    @property
    def columns(self) -> Columns:
        return {
            "text": ("text", "content", "body", "texte", "sentence"),
            "label": (self.task.name, "label", "labels", "class", "category", "tags", "target", *NUMBER_HEADERS),
            "id": ("doc_id", "id"),
            "split": ("split",),
            "language": ("language", "lang"),
        }

    def rows(self, file: File) -> Iterable[Row]:
        return table_rows(file, self.columns)

    def parser(self, cells: Sequence[str], known: Sequence[str] = ()) -> Parser:
        """For these cells of a label column. `known` labels keep their spelling."""
        return cell_parser(cells, self.task.answer, known)

    def infer_answer(self, paths: Sequence[File]) -> Answer:
        rows = [row for file in find_files(paths, "train") for row in self.rows(file) if row["label"]]
        headers = {match_columns(row.cells, self.columns)["label"] for row in rows[:1]}
        return infer_answer([str(row["label"]) for row in rows], bool(match_columns(headers, {"_": NUMBER_HEADERS})))

    def read(self, paths: Sequence[File], split: str = "train") -> list[Example]:
        """The examples of files, and of the files named after `split` in folders."""
        return read_examples(find_files(paths, split), self.rows, self.parser)

    def read_seed(self, file: File, seed: int, fixed_dev: Collection[str] = ()) -> list[Example]:
        """Split for self-training, which must not learn the texts of a lake's dev set."""
        examples = self.split(self.read([file]), seed)
        free = set(without(examples, fixed_dev))
        examples = [each if each in free or each.split == "test" else replace(each, split="dev") for each in examples]
        if absent := [split for split in ("train", "dev") if all(each.split != split for each in examples)]:
            raise RegistraError(f"{file} leaves no text for {absent[0]}: add texts, three or more for each label")
        return examples

    def split(self, examples: Sequence[Example], seed: int) -> list[Example]:
        """Distinct examples, each in a split, in an order that does not depend on the file's.

        Unless the file names a dev set, that is a fifth of each label outside `test`."""
        # A text that the file puts in two splits goes to the one that is further from training.
        ranked = sorted(examples, key=lambda each: SPLITS.index(each.split or "train"))
        sides = {plain(each.text): each.split or "train" for each in ranked}
        distinct = {(plain(each.text), each.labels, each.score): each for each in reversed(examples)}
        placed = [replace(distinct[key], split=sides[key[0]]) for key in sorted(distinct)]
        if "dev" in sides.values():
            return placed
        free = [each for each in placed if each.split == "train"]
        dealt = deal([each.text for each in free], [each.label for each in free], _TURNS, seed)
        tested = [each for each in placed if each.split == "test"]
        return [replace(each, split=split) for each, split in zip(free, dealt, strict=True)] + tested

    def seed(self, examples: Sequence[Example], options: Any, seed: int, lexicon: pa.Table | None = None) -> Seed:
        """`lexicon` is a lake's own, for a model that counts listed words."""
        return Seed(*(self.table([each for each in examples if each.split == split]) for split in SPLITS))

    def table(self, examples: Sequence[Example], inputs: Features | None = None) -> pa.Table:
        """Examples as the learner takes them."""
        rows = as_table(examples).drop_columns(["source", "line"])
        rows = rows.drop_columns(["label", "labels"] if self.task.answer == Answer.NUMBER else ["score"])
        return rows.append_column("weight", [np.ones(len(rows))]).append_column("given", [np.ones(len(rows), bool)])

    def learner(self, options: Any) -> Learner:
        from registra.learning.head_training import fit_head

        return partial(fit_head, task=self.task.name, answer=self.task.answer, options=options)

    def require_packages(self) -> None:
        """Raise ModuleNotFoundError if the learner lacks one, without the time that importing it takes."""
        if absent := [name for name in self.packages if not find_spec(name)]:
            raise ModuleNotFoundError(f"No module named {absent[0]!r}")

    def whole(self, learned: Classifier, seed: Seed) -> Classifier:
        """What the learner made, as a model that reads texts."""
        return learned

    def check_labels(self, examples: Sequence[Example], classes: Sequence[str]) -> None:
        """A label that the model lacks counts as a miss, but a model that has none of them cannot be measured."""
        given = {label for each in examples for label in each.labels}
        keys = set(map(label_key, [*classes, UNDETERMINED]))
        unknown = {label for label in given if label_key(label) not in keys}
        if given and unknown == given:
            raise RegistraError(
                f"{examples[0].source} has the labels {listed(sorted(given))}, and the model has {listed(classes)}: "
                "write the labels as the model does"
            )
        if unknown:
            log.warning("%s: the model never gives %s", examples[0].source, listed(sorted(unknown)))

    def labelled_pages(self) -> list[str]:
        """The `source_id` of each web page that the shipped model has labels for."""
        return []

    def shipped_answers(self, model: Classifier) -> tuple[list[str], list[Prediction]] | None:
        """The labels of held-out examples that ship with Registra, and the model's answers, if it can read them."""
        return None

    def scores(self, model: Classifier, examples: pa.Table) -> dict[str, Any]:
        """Figures, or groups of figures, by name."""
        return measure(model, examples, self.task.answer)

    def dev_score(self, model: Classifier, examples: pa.Table) -> float:
        """The one figure that `promote` compares. Higher is better."""
        return float(self.scores(model, examples)[_DEV_SCORES[self.task.answer]])


def method_of(task: Task) -> Method:
    method_class: type[Method] = resolve_name(task.method_class)
    return method_class(task)
