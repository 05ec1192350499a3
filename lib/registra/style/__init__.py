"""Style embeddings (Kole 2024)."""

KINDS: dict[str, str] = {}
