"""Settings for register models."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from registra.section import Section
from registra.text.options import Languages


def _registers(given: Any) -> tuple[str, ...]:
    from registra.register.scheme import parse_labels

    return parse_labels(given if isinstance(given, str) else ",".join(map(str, given or ())))


class RegisterOptions(Section):
    """How `train register` trains. Which model `run` applies is `models.registers`."""

    labels: Annotated[tuple[str, ...], BeforeValidator(_registers)] = ()
    """The registers to learn, each of which needs examples. Empty is all nine, and the sub-registers that occur."""
    languages: Languages = ()
    """The languages to label; any other is `undetermined`. Empty is those trained on and 43 that transfer."""
    held_out: float = Field(0.1, gt=0, le=0.5)
    """The share of the training texts on which probabilities are calibrated and thresholds chosen."""
    embeddings: str = "FacebookAI/xlm-roberta-base"
    """The encoder whose SentencePiece subwords and input embeddings the fast model starts from."""
    encoder: str = "FacebookAI/xlm-roberta-base"
    """The accurate tier's encoder: a name on the Hugging Face hub, or a folder."""
    layers: int = Field(8, ge=1)
    """How many of its layers are used, from the bottom. The middle ones carry register best."""
    tuned_layers: int = Field(0, ge=0)
    """How many of those are trained, from the top. With none, each text passes through the encoder only once."""
    tuned_epochs: int = Field(3, ge=1)
    """Passes over the training texts when layers are tuned."""
    learning_rate: float = Field(5e-5, gt=0)
    """The peak rate for tuned layers."""
    max_tokens: int | None = Field(None, ge=8)
    """The tokens of a text that an encoder reads. By default 256, and 512 for a ready classifier."""
    classifier: str = "TurkuNLP/web-register-classification-multilingual"
    """The ready tier's classifier: a name on the Hugging Face hub, or a folder."""
    tokenizer: str | None = None
    """The tokenizer of an encoder or classifier that comes without one."""
    cascade_share: float = Field(0.33, ge=0, le=1)
    """The share of texts that a cascade sends to its accurate model, on data like the fast model's training data."""
    teacher_documents: int = Field(50_000, ge=1)
    """The most documents of the lake that a teacher labels for its student."""
    device: str = "auto"
    """Where encoders run: `auto`, `cpu`, `cuda` or `cuda:N`. On a cluster, executors use the GPUs that Spark gives."""

    @model_validator(mode="after")
    def _tunes_layers_that_it_has(self) -> Self:
        if self.tuned_layers > self.layers:
            raise ValueError(f"tuned_layers is {self.tuned_layers}, but layers is only {self.layers}")
        return self
