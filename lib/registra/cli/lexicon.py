"""Commands: lexicon."""
