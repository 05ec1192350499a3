"""Commands: collect."""
