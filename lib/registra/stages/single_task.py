"""Training that one core can do, as one task: on a cluster, the driver is kept for driving."""

import logging
import os
import socket
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from pyspark.sql import SparkSession

from registra.errors import RegistraError
from registra.spark.session import is_local

Trained = TypeVar("Trained")

log = logging.getLogger(__name__)


def on_executor(spark: SparkSession, fit: Callable[..., Trained]) -> Callable[..., Trained]:
    """`fit`, run by an executor. Under a local master, where that would gain nothing, it stays in this process."""
    if is_local(spark):
        return fit

    def task(arguments: tuple[Any, ...]) -> tuple[Trained | RegistraError, str]:
        place = f"process {os.getpid()} on {socket.gethostname()}"
        print(f"training in {place}", file=sys.stderr, flush=True)
        try:
            return fit(*arguments), place
        except RegistraError as refusal:  # Raised here, it would be tried four times and come wrapped in Java's.
            return refusal, place

    def remote(*arguments: Any) -> Trained:
        shared = spark.sparkContext.broadcast(arguments)
        try:
            [(trained, place)] = spark.sparkContext.parallelize([0], 1).map(lambda _: task(shared.value)).collect()
        finally:
            shared.destroy()
        if isinstance(trained, RegistraError):
            raise trained
        log.info("trained by an executor, in %s", place)
        return trained

    return remote
