"""Registra: a Delta corpus in which every text is labelled by how it is written."""
