"""How a task is declared. Columns, commands, checks and the report follow from the declaration.

Every command imports this module as it starts, so it and the declarations import nothing slow."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

UNDETERMINED = "undetermined"
"""The label of a text that a model cannot read, or is unsure of."""


class Answer(StrEnum):
    """What a model gives for one text."""

    ONE_LABEL = "one label"
    SEVERAL_LABELS = "several labels"
    NUMBER = "number"
    VECTOR = "vector"


class Unit(StrEnum):
    """What a model is given in a lake. The labels of segments are summed up for their document."""

    DOCUMENT = "document"
    SEGMENT = "segment"


class TaskColumn(NamedTuple):
    """One of a task's columns in `corpus`."""

    name: str
    holds: str
    """The field of a `Prediction` that it comes from."""
    comment: str


@dataclass(frozen=True)
class Task:
    """A task of the user's has a name and an answer, and these defaults for the rest."""

    name: str
    answer: Answer
    unit: Unit = Unit.DOCUMENT
    language: str | None = None
    """The one language of its seeds, its stored features and its review sheets; None for any."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """The labels of its shipped model that can be a text's main one, in order, each with a name for readers."""
    is_scale: bool = False
    """Whether those labels run from less to more. A prediction then has a `score` too, from 0 to 1."""
    unfit: str = ""
    """The label of a text that is not worth reading: see `tasks.SCREEN`."""
    reasons: Mapping[str, str] = field(default_factory=dict)
    """The rules that can decide a label in place of its model, each with what it means."""
    spell: Callable[[str], str] = str.strip
    """From a label as someone typed it to the label as it is stored. Raises ValueError for an impossible one."""
    plural: str | None = None
    """The name of its list of labels in `corpus`, which also stands for the task in settings and in `status`."""
    options: str | None = None
    """The section of the settings that is its own."""
    wrapper: str = "registra.learning.hub_classifier:wrap"
    """The function that makes a model for it of one from the Hugging Face hub, as `module:name`."""
    stores_features: bool = False
    """Whether its models are `FeatureClassifier`s, whose inputs a lake keeps in `features`."""
    method_class: str = "registra.learning.method:Method"
    """How its examples are read, and how a model is fitted and scored. `method_of` imports it."""
    kinds: Mapping[str, str] = field(default_factory=dict)
    """Its own kinds of stored model, each with its class as `module:name`."""
    explainers: Mapping[str, str] = field(default_factory=dict)
    """For a kind that can say why it gave a label, the function that does: an `Explainer` with the model first."""

    @property
    def columns(self) -> tuple[TaskColumn, ...]:
        """Its columns in `corpus`. Vectors are too large for that table, and have their own."""
        name = self.name
        if self.answer == Answer.VECTOR:
            return ()
        if self.answer == Answer.NUMBER:
            return (
                TaskColumn(name, "score", "The model's estimate; null where it gives none."),
                TaskColumn(f"{name}_confidence", "confidence", "The probability that the estimate is near the truth."),
            )
        if self.unit == Unit.SEGMENT:
            return (
                TaskColumn(name, "label", "The label of most of `text`, by length; null if most has none."),
                TaskColumn(f"{name}_confidence", "confidence", "Its mean probability over the segments, by length."),
                *self._score_column(),
            )
        label = TaskColumn(name, "label", f"The main label, or `{UNDETERMINED}`.")
        confidence = TaskColumn(f"{name}_confidence", "confidence", f"The probability of `{name}`.")
        if self.answer == Answer.ONE_LABEL:
            return label, confidence, *self._reason_column()
        labels = TaskColumn(self.plural or f"{name}_labels", "labels", "Every label that applies, the main one first.")
        probabilities = TaskColumn(f"{name}_probabilities", "probabilities", "The probability of each label.")
        return label, labels, confidence, probabilities

    def _score_column(self) -> list[TaskColumn]:
        if not self.is_scale:
            return []
        lowest, *_, highest = self.labels
        return [TaskColumn(f"{self.name}_score", "score", f"From 0, most {lowest}, to 1, most {highest}.")]

    def _reason_column(self) -> list[TaskColumn]:
        comment = "The rule that decided the label; null where the model did."
        return [TaskColumn(f"{self.name}_reason", "reason", comment)] if self.reasons else []

    def column(self, holds: str) -> str | None:
        """The name of its column in `corpus` that holds this field of a prediction, if it has one."""
        return next((column.name for column in self.columns if column.holds == holds), None)
