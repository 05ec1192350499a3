"""Segments, languages and fingerprints of plain text."""
