"""Searching and fetching web pages."""
