"""Settings for reading inputs."""

from registra.section import Section


class IngestOptions(Section):
    """Settings."""


class RedditOptions(Section):
    """Settings."""
