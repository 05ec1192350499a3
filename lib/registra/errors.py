"""Errors that reach the user as one line, without a traceback."""

from registra.credentials import without_credentials


class RegistraError(Exception):
    """Its message names the file, the place in it, the cause and the way out. Exit status 1."""

    def __str__(self) -> str:
        return without_credentials(super().__str__())


class UsageError(RegistraError):
    """Wrong arguments or settings. Exit status 2."""
