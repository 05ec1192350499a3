"""Settings for the stages of the main job."""

import difflib
from collections.abc import Mapping
from typing import Any

from pydantic import ConfigDict, Field, model_validator

from registra.section import Section
from registra.tasks import BUILT_IN, task_named


class BatchOptions(Section):
    """How input is divided. Neither changes an id or a label."""

    size_mb: int = Field(20_000, ge=1)
    """The input, as stored, that is committed at once; an interruption loses at most this much work."""
    split_mb: float = Field(64, gt=0)
    """The most input, as stored, that one task reads. Smaller inputs are divided further to fill the cores."""


class SegmentOptions(Section):
    """How documents are cut. A change applies to new documents only."""

    size: int = Field(5000, ge=100)
    """The characters that a segment aims for; none has more than 1.5 times as many."""


class DuplicateOptions(Section):
    """How copies are found."""

    enabled: bool = True
    """Whether copies get a `duplicate_of` and stay out of `corpus`."""
    threshold: float = Field(0.75, ge=0.7, le=1)
    """The estimated Jaccard similarity of word 5-grams from which two texts are copies."""


class ModelOptions(Section):
    """Which model labels each task: `current` (the lake's promoted one, or else the shipped one), `shipped`, `none`,
    a version in the lake's `models` table, a folder, an MLflow `models:/` or `runs:/` URI, a classifier on the Hugging
    Face hub, or the entry point of an installed one. For `style`, `current` is first of all the encoder that the
    lake's vectors come from. Any other name adds a task of your own."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, str]

    @model_validator(mode="before")
    @classmethod
    def _one_key_a_task(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        choices = {task.plural or task.name: "current" for task in BUILT_IN.values()}
        for name, choice in given.items():
            task = task_named(name)
            # Leaving out a task that does not exist would pass unnoticed.
            near = difflib.get_close_matches(task.name, BUILT_IN.keys() - {task.name}, n=1, cutoff=0.85)
            if near and choice == "none":
                raise ValueError(f"there is no task {name}: did you mean {near[0]}?")
            choices[task.plural or task.name] = choice
        return choices

    @property
    def choices(self) -> dict[str, str]:
        """By the name of the task."""
        return {task_named(name).name: choice for name, choice in self}

    def choice(self, task: str) -> str:
        return self.choices.get(task, "current")
