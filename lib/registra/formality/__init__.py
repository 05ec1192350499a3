"""French formality: lexicons, features and the classifier (Lecorvé et al. 2019)."""

KINDS = {
    "formality": "registra.formality.model:FormalityModel",
    "formality-network": "registra.formality.network:Network",
}
