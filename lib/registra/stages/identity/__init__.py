"""Which records are the same document, and which are versions of one another."""
