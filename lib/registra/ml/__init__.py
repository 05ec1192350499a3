"""Registra's stages as Spark ML Transformers and SQL functions. They need neither a lake nor Delta's jars."""

from registra.ml.transformers import (
    FormalityClassifier,
    FormalityFeatures,
    LanguageIdentifier,
    RegisterClassifier,
    Segmenter,
    StyleEmbedder,
    TextClassifier,
    register_functions,
)

__all__ = [
    "FormalityClassifier",
    "FormalityFeatures",
    "LanguageIdentifier",
    "RegisterClassifier",
    "Segmenter",
    "StyleEmbedder",
    "TextClassifier",
    "register_functions",
]
