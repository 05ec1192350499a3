"""Formality: a scale for any language, and for French the features and classifier of Lecorvé et al. (2019)."""

from registra.learning.task import Answer, Task, Unit

FORMALITY = Task(
    "formality",
    Answer.ONE_LABEL,
    Unit.SEGMENT,
    language="fr",
    labels={"casual": "casual", "neutral": "neutral", "formal": "formal"},
    is_scale=True,
    spell=lambda label: label.strip().lower(),
    options="formality",
    stores_features=True,
    method_class="registra.formality.method:FormalityMethod",
    kinds={
        "formality": "registra.formality.model:FormalityModel",
        "formality-network": "registra.formality.network:Network",
    },
    explainers={"formality": "registra.formality.explanation:summary"},
)
