"""Style embeddings (Kole 2024)."""

KINDS = {"style-encoder": "registra.style.encoder:StyleEncoder"}
