"""The base of every section of the settings."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Frozen, validated settings. A docstring under a field becomes its comment in conf/defaults.yaml."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True, protected_namespaces=()
    )

    PAPER: ClassVar[Mapping[str, Any]] = {}
    """The values that `preset: paper` puts in place of this section's defaults."""
