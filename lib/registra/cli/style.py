"""Commands: style."""
