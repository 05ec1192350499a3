"""French formality: lexicons, features and the classifier (Lecorvé et al. 2019)."""

KINDS: dict[str, str] = {}
