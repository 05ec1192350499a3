"""spark-submit copies both of a job's streams to its standard output. This gives progress its own stream back."""

import io
import logging
import os
import sys
from typing import Any

from py4j.protocol import Py4JError
from pyspark import SparkContext


def separate_standard_error() -> None:
    """From here on, what Python writes to standard error comes out of spark-submit's."""
    if sys.stderr is sys.__stderr__ and os.path.sameopenfile(1, 2):
        SparkContext._ensure_initialized()
        # py4j logs a failed call to standard error, which would be another call.
        logging.getLogger().addHandler(logging.NullHandler())
        sys.stderr = io.TextIOWrapper(_ThroughJvm(), "utf-8", "backslashreplace", line_buffering=True)


class _ThroughJvm(io.RawIOBase):
    name = "<stderr>"

    def __init__(self) -> None:
        assert SparkContext._jvm
        self._stream = SparkContext._jvm.java.lang.System.err

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 2

    def write(self, data: Any) -> int:
        try:
            self._stream.write(bytearray(data), 0, len(data))
        except (Py4JError, OSError):  # The JVM has gone.
            return os.write(2, data)
        return len(data)
