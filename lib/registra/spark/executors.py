"""What a cluster's executors need before any work: Registra, the lake's folder, and the driver's way into S3."""

import os
import socket
import tempfile
from importlib.util import find_spec
from pathlib import Path

from pyspark.sql import SparkSession

from registra.errors import RegistraError, UsageError
from registra.spark.session import is_local

# Not those that name a file or a role, which only make sense on the machine that has them.
S3_VARIABLES = (
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION"),
    *("AWS_ENDPOINT_URL", "AWS_ALLOW_HTTP", "AWS_EC2_METADATA_DISABLED"),
)


def prepare_executors(spark: SparkSession, location: str) -> None:
    """`location` is the folder or URI that they are to write to."""
    if is_local(spark):
        return
    # These travel with each Python task. As spark.executorEnv they would be settings, which Spark shows and logs.
    environment = spark.sparkContext.environment
    environment.update({name: os.environ[name] for name in S3_VARIABLES if name in os.environ} | environment)
    if "://" not in location:
        with tempfile.NamedTemporaryFile(dir=location, prefix="_probe-") as probe:
            _check(spark, probe.name)
    else:
        _check(spark, None)


def _check(spark: SparkSession, probe: str | None) -> None:
    """An executor with a disk of its own would write its rows there, and the driver would commit none."""

    # Nested, so that it travels by value to an executor that lacks this module.
    def look(_: int) -> tuple[str, bool, bool]:
        return socket.gethostname(), find_spec("registra") is not None, probe is None or Path(probe).exists()

    tasks = spark.sparkContext.defaultParallelism
    for host, installed, shared in spark.sparkContext.parallelize(range(tasks), tasks).map(look).collect():
        if not installed:
            raise RegistraError(
                f"the executors' Python on {host} lacks Registra: install the wheel there, name a Python that has it "
                "in PYSPARK_PYTHON, or submit with the archive that `make dist` builds"
            )
        if probe and not shared:
            raise UsageError(
                f"the executors on {host} cannot see {Path(probe).parent}: "
                "put the tables in a folder that every machine mounts at that path, or at an s3:// URI"
            )
