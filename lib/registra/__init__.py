"""Registra: a Delta corpus in which every text is labelled by how it is written."""

import os

# ONNX Runtime reads this when it is imported; no library may report home.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
