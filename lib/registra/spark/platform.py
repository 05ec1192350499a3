"""What Spark needs from the machine: a suitable Java, and jars that match the installed packages."""

import os
import re
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path

import pyspark

from registra.errors import RegistraError

SPARK_LINE = ".".join(pyspark.__version__.split(".")[:2])
# Spark 3.5 starts on Java 21, but its Arrow then fails inside every Python task.
JAVA_VERSIONS = (17,) if SPARK_LINE == "3.5" else (17, 21)


def delta_jar() -> str:
    artifact = "delta-spark_2.12" if SPARK_LINE == "3.5" else f"delta-spark_{SPARK_LINE}_2.13"
    return f"io.delta:{artifact}:{version('delta-spark')}"


def s3_jar(hadoop: str | None = None) -> str:
    """For that version of Hadoop, or else for the one that came with the pyspark package."""
    jars = (Path(pyspark.__file__).parent / "jars").glob("hadoop-client-api-*.jar")
    return f"org.apache.hadoop:hadoop-aws:{hadoop or next(jars).stem.rpartition('-')[2]}"


def nlp_jars(neural: bool) -> dict[str, str]:
    """The properties that load Spark NLP. Its neural back ends are most of it, and a perceptron needs none."""
    scala = "2.12" if SPARK_LINE == "3.5" else "2.13"
    conf = {"spark.jars.packages": f"com.johnsnowlabs.nlp:spark-nlp_{scala}:{version('spark-nlp')}"}
    back_ends = (f"com.johnsnowlabs.nlp:{name}-cpu_{scala}" for name in ("tensorflow", "jsl-llamacpp", "jsl-openvino"))
    return conf if neural else conf | {"spark.jars.excludes": ",".join(back_ends)}


def check_java() -> None:
    home = os.environ.get("JAVA_HOME")
    java = shutil.which(f"{home}/bin/java" if home else "java")
    wanted = " or ".join(map(str, JAVA_VERSIONS))
    remedy = f"install Java {wanted} (on Debian or Ubuntu: apt install openjdk-17-jre-headless) and set JAVA_HOME to it"
    if java is None:
        raise RegistraError(f"Spark needs Java and there is none {f'in {home}' if home else 'on the PATH'}: {remedy}")
    banner = subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr
    found = re.search(r'version "(?:1\.)?(\d+)', banner)
    if not found or int(found[1]) not in JAVA_VERSIONS:
        name = f"Java {found[1]}" if found else "not a working Java"
        raise RegistraError(f"{java} is {name}, which Spark {SPARK_LINE} cannot use: {remedy}")
