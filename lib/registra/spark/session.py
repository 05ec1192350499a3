"""The Spark session: the caller's if there is one, otherwise a new, quiet one with Delta."""

import atexit
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pyspark import SparkContext
from pyspark.sql import SparkSession

from registra.errors import RegistraError, UsageError
from registra.spark.options import SparkOptions
from registra.spark.platform import check_java, delta_jar, s3_jar

TASK_GPUS = "spark.task.resource.gpu.amount"
DELTA = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}
# Rows are whole texts, so Spark's usual 10,000 rows a batch would take gigabytes.
TEXT_ROWS = {
    "spark.sql.execution.arrow.maxRecordsPerBatch": "500",
    "spark.sql.parquet.columnarReaderBatchSize": "512",
}
# Arrow and Polars read Spark's usual INT96 as nanoseconds, which end in 2262. Spark 3.5 refuses dates before 1900.
TIMES = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
}

# The optimising compiler shares the cores with the Python workers. Keeping it for really hot code takes a quarter
# off a small job.
JVM_OPTIONS = (
    "-XX:+UseParallelGC -XX:Tier4InvocationThreshold=150000 -XX:Tier4MinInvocationThreshold=20000 "
    "-XX:Tier4CompileThreshold=400000 -XX:Tier4BackEdgeThreshold=1000000"
)


def spark_session(options: SparkOptions, s3: bool = False, delta: bool = True) -> SparkSession:
    """A job that leaves its tables to delta-rs needs no `delta`, and so no jar."""
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ or SparkContext._active_spark_context is not None
    spark = SparkSession.builder.getOrCreate() if submitted else _start(options, s3, delta)
    if delta and "delta" not in (spark.conf.get("spark.sql.extensions", "") or "").lower() and not _on_databricks():
        raise RegistraError(
            f"this Spark has no Delta: submit with --properties-file conf/spark-defaults.conf, or with --packages "
            f"{delta_jar()} {' '.join(f'--conf {key}={value}' for key, value in DELTA.items())}"
        )
    given = spark.sparkContext.getConf()
    if is_local(spark) and given.contains(TASK_GPUS):
        raise UsageError(
            f"a local master gives tasks no GPUs, so with {TASK_GPUS} none would ever start: "
            "remove that property, and Registra uses the machine's GPUs by itself"
        )
    if s3 and not _on_databricks():
        _reach_s3(spark)
    for key, value in (TEXT_ROWS | TIMES | _small_commits(spark) | options.conf).items():
        if not given.contains(key) and (key not in options.conf or spark.conf.isModifiable(key)):
            spark.conf.set(key, value)
    if not given.contains("spark.log.level"):
        spark.sparkContext.setLogLevel("ERROR")
    return spark


def is_local(spark: SparkSession) -> bool:
    master = str(spark.sparkContext.master)
    return master == "local" or master.startswith("local[")


def spark_path(uri: str) -> str:
    """Hadoop's name for a location that Python and delta-rs call `uri`."""
    if "://" not in uri:  # On a cluster, a bare path would mean HDFS.
        return f"file:{uri}"
    return uri.replace("s3://", "s3a://", 1) if uri.startswith("s3://") and not _on_databricks() else uri


def _on_databricks() -> bool:
    return "DATABRICKS_RUNTIME_VERSION" in os.environ


def _small_commits(spark: SparkSession) -> dict[str, str]:
    """Delta's and Spark's defaults suit hundreds of cores; on a few they make every small commit take seconds."""
    conf = {"spark.sql.constraintPropagation.enabled": "false"}
    if is_local(spark):
        cores = str(spark.sparkContext.defaultParallelism)
        return conf | {"spark.databricks.delta.snapshotPartitions": "1", "spark.sql.shuffle.partitions": cores}
    # A cluster can grow, so there Spark keeps its shuffle partitions and merges the small ones.
    return conf | {
        "spark.databricks.delta.snapshotPartitions": "2",
        "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true",
    }


def _reach_s3(spark: SparkSession) -> None:
    """Point Hadoop at the server that Python and delta-rs use. Spark itself gives it the keys."""
    context = spark.sparkContext
    assert context._jvm
    if not context._jvm.org.apache.spark.util.Utils.classIsLoadable("org.apache.hadoop.fs.s3a.S3AFileSystem"):
        jar = s3_jar(context._jvm.org.apache.hadoop.util.VersionInfo.getVersion())
        raise RegistraError(f"this Spark cannot reach a lake on S3: submit with --packages {delta_jar()},{jar}")
    if endpoint := os.environ.get("AWS_ENDPOINT_URL"):
        for key, value in {"fs.s3a.endpoint": endpoint, "fs.s3a.path.style.access": "true"}.items():
            if not context.getConf().contains(f"spark.hadoop.{key}"):
                context._jsc.hadoopConfiguration().set(key, value)


def _start(options: SparkOptions, s3: bool, delta: bool) -> SparkSession:
    check_java()
    jars = [jar for jar in (delta and delta_jar(), s3 and s3_jar(), options.conf.get("spark.jars.packages")) if jar]
    conf = {
        "spark.app.name": "registra",
        "spark.master": options.master,
        "spark.driver.memory": options.driver_memory,
        "spark.driver.extraJavaOptions": JVM_OPTIONS,
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.parquet.compression.codec": "zstd",
        "spark.hadoop.parquet.compression.codec.zstd.level": "1",
        # A row group is the least that a task reads, and Parquet's 128 MB of text would be minutes on one core.
        "spark.hadoop.parquet.block.size": str(16 << 20),
        "spark.python.sql.dataFrameDebugging.enabled": "false",
        **(DELTA if delta else {}),
    }
    if options.master.startswith("local"):
        conf |= {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        os.environ["PYSPARK_PYTHON"] = sys.executable
    conf |= options.conf | {"spark.jars.packages": ",".join(jars)}
    with _output_to_log() as log:
        try:
            spark = SparkSession.builder.config(map=dict(conf)).getOrCreate()
        except Exception as error:
            if "unresolved dependency" in log.read_text(errors="replace"):
                raise RegistraError(
                    f"cannot download the jars {', '.join(jars)}: connect to the network once, or name a Maven "
                    f"mirror with --set spark.conf.spark.jars.repositories=URL (details in {log})"
                ) from error
            raise RegistraError(f"Spark did not start: {str(error).splitlines()[0]} (details in {log})") from error
    atexit.register(_discard_unless_errors, log)
    return spark


def _discard_unless_errors(log: Path) -> None:
    with suppress(OSError):
        if not re.search(rb"\bERROR\b.*:|\w(?:Error|Exception)\b", log.read_bytes()):
            log.unlink()


@contextmanager
def _output_to_log() -> Iterator[Path]:
    """A JVM started in here inherits a log file as its output and error, and so never prints on ours."""
    log, name = tempfile.mkstemp(prefix="registra-spark-", suffix=".log")
    sys.stdout.flush()
    sys.stderr.flush()
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        for stream in saved:
            os.dup2(log, stream)
        yield Path(name)
    finally:
        for stream, original in saved.items():
            os.dup2(original, stream)
            os.close(original)
        os.close(log)
