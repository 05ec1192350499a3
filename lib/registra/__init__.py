"""Registra: a Delta corpus in which every text is labelled by how it is written."""

import os

from registra.api import extract, load_model, open_lake

__all__ = ["extract", "load_model", "open_lake"]

# ONNX Runtime reads this when it is imported; no library may report home.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
