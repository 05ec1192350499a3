"""Errors that reach the user as one line, without a traceback."""


class RegistraError(Exception):
    """Its message names the file, the place in it, the cause and the way out. Exit status 1."""


class UsageError(RegistraError):
    """Wrong arguments or settings. Exit status 2."""
