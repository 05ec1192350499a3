"""The models and derived tables that ship with the package, one folder each."""

from pathlib import Path

SHIPPED = Path(__file__).parent
