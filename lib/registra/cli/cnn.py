"""Commands: cnn."""
