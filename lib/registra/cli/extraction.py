"""Commands: extraction."""
