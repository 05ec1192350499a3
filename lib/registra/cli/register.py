"""Commands: register."""
