"""Commands: formality."""
