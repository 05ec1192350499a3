"""A register classifier that someone else trained, such as TurkuNLP/web-register-classification-multilingual."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
from scipy.special import expit, softmax

from registra.errors import RegistraError
from registra.learning.devices import choose_device, fast_dtype
from registra.learning.hub import keep
from registra.learning.hub_classifier import HubClassifier
from registra.learning.task import Task
from registra.register.decision import RegisterModel, Rule
from registra.register.options import RegisterOptions
from registra.register.scheme import LABELS, PARENT, code_of

# Classifiers that are published without their tokenizer.
_TOKENIZERS = {"TurkuNLP/web-register-classification-multilingual": "FacebookAI/xlm-roberta-large"}


class ReadyModel(RegisterModel):
    """A hub classifier whose labels are put in the terms of the register scheme. It is large, so it runs in bf16."""

    kind = "register-ready"

    def __init__(self, classifier: HubClassifier, languages: Sequence[str] | None) -> None:
        codes = _codes(classifier)
        super().__init__(Rule([code for code in LABELS if code in codes]), languages)
        self.classifier, self.columns = classifier, [codes.index(code) for code in self.classes]

    @classmethod
    def from_hub(cls, name: str, options: RegisterOptions, device: str = "cpu") -> Self:
        """`name` may also be a folder that transformers saved."""
        tokenizer, dtype = options.tokenizer or _TOKENIZERS.get(name), fast_dtype(choose_device(device))
        classifier = HubClassifier.pretrained(name, cls.task, device, tokenizer, options.max_tokens or 512, dtype)
        return cls(classifier, options.languages or None)

    def estimate(self, batch: pa.Table) -> np.ndarray:
        logits = self.classifier.logits(batch["text"].to_pylist())
        # Several registers can apply to a text, unless the classifier says otherwise.
        exclusive = self.classifier.network.config.problem_type == "single_label_classification"
        return (softmax(logits, axis=1) if exclusive else expit(logits))[:, self.columns]

    def write(self, folder: Path) -> Mapping[str, Any]:
        keep(folder / "classifier", self.classifier.tokenizer, self.classifier.network, torch.bfloat16)
        return {"max_tokens": self.classifier.max_tokens, "rule": asdict(self.rule), "languages": self.languages}

    @classmethod
    def read(cls, folder: Path, manifest: Mapping[str, Any], device: str) -> Self:
        options = RegisterOptions(max_tokens=manifest["max_tokens"], languages=manifest["languages"] or ())
        return cls.from_hub(str(folder / "classifier"), options, device)


def wrap(name: str, task: Task, options: RegisterOptions, device: str) -> ReadyModel:
    """The register task's `wrapper`."""
    return ReadyModel.from_hub(name, options, device)


def _codes(classifier: HubClassifier) -> list[str]:
    """A label is a code or a name, or a name with its code in brackets."""
    name = classifier.network.name_or_path
    try:
        codes = [code_of(re.sub(r".*\((\w+)\)$", r"\1", label)) for label in classifier.classes]
    except ValueError as error:
        raise RegistraError(f"{name} is no register classifier: its id2label has an {error}") from None
    if orphans := [code for code in codes if PARENT.get(code, code) not in codes]:
        raise RegistraError(f"{name} has the sub-register {orphans[0]} but not its parent {PARENT[orphans[0]]}")
    return codes
