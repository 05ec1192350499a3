"""Any text classifier from the Hugging Face hub or a folder, as a model of any task, with its own labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
from scipy.special import expit, softmax
from transformers import AutoModelForSequenceClassification

from registra.errors import RegistraError
from registra.learning.devices import choose_device
from registra.learning.hub import LENGTH_STEP, in_batches, keep, load_network, load_tokenizer, most_tokens
from registra.learning.model import Classifier, Prediction
from registra.learning.task import Answer, Task

# Far more than any text needs, so that a huge one can be cut before it is tokenised.
_CHARACTERS_PER_TOKEN = 50


class HubClassifier(Classifier):
    """It answers as transformers' `text-classification` pipeline does, and reads the opening of a long text."""

    kind = "hub-classifier"
    reads = ("text",)

    def __init__(self, task: str, tokenizer: Any, network: Any, max_tokens: int | None = None) -> None:
        self.task, self.tokenizer, self.network = task, tokenizer, network
        self.max_tokens = min(filter(None, (max_tokens, tokenizer.model_max_length, most_tokens(network))))
        self.answer = _answer(network)
        self.classes = tuple(str(label) for _, label in sorted(network.config.id2label.items()))

    @classmethod
    def pretrained(
        cls,
        name: str,
        task: Task | str,
        device: str = "cpu",
        tokenizer: str | None = None,
        max_tokens: int | None = None,
        dtype: torch.dtype = torch.float32,
    ) -> Self:
        """`name` is a model on the hub or a folder; so is `tokenizer`, for a model that comes without one."""
        network, missing = load_network(name, dtype, AutoModelForSequenceClassification)
        labels_tokens = any("TokenClassification" in kind for kind in network.config.architectures or ())
        if missing or labels_tokens:
            raise RegistraError(
                f"{name} has no trained head that classifies texts: choose a model made for text classification"
            )
        task_name = task if isinstance(task, str) else task.name
        return cls(task_name, load_tokenizer(tokenizer or name), network.to(choose_device(device)), max_tokens)

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        characters, from_the_end = self.max_tokens * _CHARACTERS_PER_TOKEN, self.tokenizer.truncation_side == "left"
        cut = [text[-characters:] if from_the_end else text[:characters] for text in texts]
        encoded = self.tokenizer(cut, truncation=True, max_length=self.max_tokens)
        # A network that reads its answer at the last token can share a batch only if it knows the padding.
        padding = self.tokenizer.pad_token_id
        can_pad = padding is not None and padding == self.network.config.pad_token_id
        can_pad = can_pad and self.tokenizer.padding_side == "right"
        step = LENGTH_STEP if can_pad and self.max_tokens % LENGTH_STEP == 0 else None

        def compute(rows: np.ndarray) -> torch.Tensor:
            chosen = {name: [values[row] for row in rows] for name, values in encoded.items()}
            inputs = self.tokenizer.pad(chosen, padding=can_pad, pad_to_multiple_of=step, return_tensors="pt")
            return self.network(**inputs.to(self.network.device)).logits

        return in_batches(compute, list(map(len, encoded["input_ids"])), self.network.device, singly=not can_pad)

    def probabilities(self, batch: pa.Table) -> np.ndarray:
        """Where the answer is a number, the one column holds it. A blank text is not read."""
        texts = batch["text"].to_pylist()
        result = np.full((len(texts), len(self.classes)), np.nan, np.float32)
        if readable := [row for row, text in enumerate(texts) if text and not text.isspace()]:
            logits = self.logits([texts[row] for row in readable])
            if self.network.config.problem_type == "regression":
                result[readable] = logits
            else:
                result[readable] = softmax(logits, axis=1) if self.answer == Answer.ONE_LABEL else expit(logits)
        return result

    def classify(self, batch: pa.Table) -> list[Prediction]:
        predictions = super().classify(batch)
        if self.answer != Answer.NUMBER:
            return predictions
        return [_as_number(each) if each.labels else each for each in predictions]

    def write(self, folder: Path) -> Mapping[str, Any]:
        keep(folder / "classifier", self.tokenizer, self.network, torch.float32)
        return {"answer": self.answer, "classes": self.classes, "max_tokens": self.max_tokens}

    @classmethod
    def read(cls, folder: Path, manifest: Mapping[str, Any], device: str) -> Self:
        return cls.pretrained(str(folder / "classifier"), manifest["task"], device, max_tokens=manifest["max_tokens"])


def wrap(name: str, task: Task, options: object, device: str) -> HubClassifier:
    """A task's `wrapper`: the model that stands for a name on the hub, or for a folder that transformers saved."""
    return HubClassifier.pretrained(name, task, device)


def _answer(network: Any) -> Answer:
    problem, outputs = network.config.problem_type, network.config.num_labels
    if problem == "regression" and outputs > 1:
        raise RegistraError(f"{network.name_or_path} estimates {outputs} numbers: choose a model that estimates one")
    if problem == "multi_label_classification":
        return Answer.SEVERAL_LABELS
    return Answer.NUMBER if outputs == 1 else Answer.ONE_LABEL


def _as_number(prediction: Prediction) -> Prediction:
    """The network does not say how near its estimate is, so there is no confidence."""
    [score] = prediction.probabilities.values()
    return Prediction(str(score), [str(score)], None, {}, score)
